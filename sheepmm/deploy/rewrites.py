"""What mmdeploy's exporter must do differently. Both hold only inside its RewriterContext."""

from typing import Any

from mmdeploy.core import FUNCTION_REWRITER, SYMBOLIC_REWRITER
from mmdeploy.utils import IR

from sheepmm.deploy.export import TORCHSCRIPT


@FUNCTION_REWRITER.register_rewriter("torch.onnx.export")
def export__torchscript(*args: Any, **kwargs: Any) -> Any:
    """mmdeploy's rewriters need the TorchScript exporter, which is no longer torch's default."""
    return FUNCTION_REWRITER.get_context().origin_func(*args, **kwargs | TORCHSCRIPT)


@SYMBOLIC_REWRITER.register_symbolic(
    "grid_sampler", is_pytorch=True, ir=IR.ONNX, arg_descriptors=["v", "v", "i", "i", "i"]
)
def grid_sampler__standard(g: Any, x: Any, grid: Any, mode: int, padding: int, align_corners: int) -> Any:
    """ONNX's own GridSample, in place of a private operator that needs mmdeploy's compiled plugins."""
    return g.op(
        "GridSample",
        x,
        grid,
        mode_s=("bilinear", "nearest", "bicubic")[mode],
        padding_mode_s=("zeros", "border", "reflection")[padding],
        align_corners_i=align_corners,
    )
