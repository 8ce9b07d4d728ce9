"""With `compat_apis`, the only changes that sheepmm makes to other packages. Import this before `mmdet.models`."""

import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import torch
import torchvision
from mmengine.registry import registry as mmengine_registry
from mmengine.runner import checkpoint as mmengine_checkpoint
from torch import Tensor

from sheepmm.engine.checkpoints import read_checkpoint
from sheepmm.errors import SheepError


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
    return torchvision.ops.nms(boxes, scores.float(), iou_threshold)


def _focal_loss(logits: Tensor, target: Tensor, weight: Tensor, gamma: float, alpha: float) -> Tensor:
    """(N, C) losses. A target of C is the background; `weight` is per class, or empty."""
    one_hot = target[:, None] == torch.arange(logits.size(1), device=target.device)
    loss = torchvision.ops.sigmoid_focal_loss(logits.float(), one_hot.float(), alpha, gamma)
    return loss * weight[target, None] if weight.numel() else loss


def sigmoid_focal_loss_forward(logits: Tensor, target: Tensor, weight: Tensor, out: Tensor, **shape: float) -> None:
    out.copy_(_focal_loss(logits, target, weight, **shape))


def sigmoid_focal_loss_backward(logits: Tensor, target: Tensor, weight: Tensor, out: Tensor, **shape: float) -> None:
    with torch.enable_grad():
        logits = logits.detach().requires_grad_()
        out.copy_(torch.autograd.grad(_focal_loss(logits, target, weight, **shape).sum(), logits)[0])


def _missing_op(name: str) -> Callable[..., None]:
    if name.startswith("__"):
        raise AttributeError(name)

    def refuse(*args: object, **kwargs: object) -> None:
        raise SheepError(f"This model needs mmcv's compiled op {name}. Replace mmcv-lite with the full mmcv.")

    return refuse


def _stand_in_for_compiled_ops() -> None:
    """`mmdet.models` imports every op of `mmcv._ext`, which mmcv-lite lacks; one-stage detectors call three."""
    if find_spec("mmcv._ext") is None:
        ops = module_from_spec(ModuleSpec("mmcv._ext", None))
        served = (nms, sigmoid_focal_loss_forward, sigmoid_focal_loss_backward)
        vars(ops).update({op.__name__: op for op in served}, __getattr__=_missing_op)
        sys.modules["mmcv._ext"] = ops


def _read_url(url: str, model_dir: str | None = None, map_location: Any = None, progress: bool = True) -> dict:
    path = Path(model_dir or Path(torch.hub.get_dir(), "checkpoints"), Path(urlparse(url).path).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), progress=progress)
    return read_checkpoint(path, map_location)


def _read_checkpoints_safely() -> None:
    """mmengine calls a bare `torch.load`: from torch 2.6 that refuses mmengine's own files; before, it runs code."""

    def load_from_local(filename: str, map_location: Any) -> dict:  # mmengine logs the loader's name
        return read_checkpoint(filename, map_location)

    mmengine_checkpoint.CheckpointLoader.register_scheme("", load_from_local, force=True)
    mmengine_checkpoint.load_url = _read_url


@contextmanager
def registered_classes_only() -> Iterator[None]:
    """A registry imports any name that it does not hold, such as `builtins.open`. In this block it finds nothing."""
    import_by_name = mmengine_registry.get_object_from_string
    mmengine_registry.get_object_from_string = lambda obj_name: None
    try:
        yield
    finally:
        mmengine_registry.get_object_from_string = import_by_name


vars(pkgutil).setdefault("find_loader", find_spec)  # gone from Python 3.14; mmengine looks for mmcv's ops with it
warnings.filterwarnings("ignore", "Multi-processing start method `fork` is different")  # from 3.14's default
_stand_in_for_compiled_ops()
_read_checkpoints_safely()
