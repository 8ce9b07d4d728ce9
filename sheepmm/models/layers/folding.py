"""Turning a trained model into an equal one that runs faster."""

from typing import TypeVar

from torch import Tensor, nn

Model = TypeVar("Model", bound=nn.Module)


class Foldable(nn.Module):
    """A block with a faster form for inference."""

    def fold(self) -> None:
        """Take that form, in place. A second call changes nothing."""
        raise NotImplementedError


def fold(model: Model) -> Model:
    """Put `model` in eval mode and fold its blocks in place. Its outputs stay the same."""
    for module in list(model.eval().modules()):
        if isinstance(module, Foldable):
            module.fold()
    return model


def fixed_conv(weight: Tensor, bias: Tensor | None = None, groups: int = 1) -> nn.Conv2d:
    """The convolution that has these values and keeps a map's size."""
    width, depth, rows, columns = weight.shape
    conv = nn.Conv2d(depth * groups, width, (rows, columns), 1, (rows // 2, columns // 2), 1, groups, bias is not None)
    conv.to(weight).load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
    return conv
