"""Multi-scale dilated attention."""

from collections.abc import Sequence

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from sheepmm.models.layers.folding import Foldable, fixed_conv

WIDEST_FOLDED = 64
"""Folding multiplies the convolutions' work by nine or more. In a wider layer that costs more than the slices do."""


@MODELS.register_module()
class MSDA(Foldable):
    """One head a dilation; each pixel attends to the zero-padded 3x3 dilated window around it. Keeps the shape."""

    def __init__(self, in_channels: int, dilations: Sequence[int] = (1, 2, 3, 4)) -> None:
        super().__init__()
        if in_channels % len(dilations):
            raise ValueError(f"MSDA cannot share {in_channels} channels equally among {len(dilations)} heads")
        self.dilations = tuple(dilations)
        self.head_channels = in_channels // len(dilations)
        self.qkv = nn.Conv2d(in_channels, 3 * in_channels, 1, bias=False)  # a head after another, each as q, k, v
        self.merge = nn.Conv2d(in_channels, in_channels, 1)
        self.folded: nn.Module | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.folded is not None:
            return self.folded(x)
        # Heads are a few channels wide, so whole planes vectorise better than channels-last pixels.
        heads = self.qkv(x).contiguous().split(3 * self.head_channels, dim=1)
        attended = [self._attend(head, step) for head, step in zip(heads, self.dilations, strict=True)]
        return self.merge(torch.cat(attended, dim=1))

    def _attend(self, qkv: Tensor, step: int) -> Tensor:
        query, pairs = qkv.split([self.head_channels, 2 * self.head_channels], dim=1)
        shifts = [slice(None, -2 * step), slice(step, -step), slice(2 * step, None)]
        padded = pad(pairs, [step] * 4)
        rows = torch.stack([padded[:, :, shift] for shift in shifts], dim=1)
        window = torch.cat([rows[..., shift] for shift in shifts], dim=1)  # (B, 9, 2 * head_channels, H, W)
        keys, values = window.split(self.head_channels, dim=2)
        logits = (query.unsqueeze(1) * self.head_channels**-0.5 * keys).sum(2, keepdim=True)
        return (logits.softmax(1).to(values.dtype) * values).sum(1)

    def fold(self) -> None:
        if self.merge.in_channels <= WIDEST_FOLDED:
            self.folded = _AsConvolutions(self)


class _AsConvolutions(nn.Module):
    """An MSDA in 15 operators, where its slices export as 130. Wide maps hold channels by row, column, head, width."""

    @torch.no_grad()
    def __init__(self, layer: MSDA) -> None:
        super().__init__()
        heads, width, reach = len(layer.dilations), layer.head_channels, max(layer.dilations)
        channels, like = heads * width, layer.merge.weight
        query, key, value = layer.qkv.weight.view(heads, 3, width, channels, 1, 1).transpose(0, 1).flatten(1, 2)
        steps = torch.tensor(layer.dilations).repeat_interleave(width)
        taps = one_hot(reach + torch.tensor([[-1], [0], [1]]) * steps, 2 * reach + 1).to(like)  # (3, channels, span)

        def window(weight: Tensor) -> nn.Module:
            """Nine copies of a projection, each shifted to its place by one-hot kernels."""
            return nn.Sequential(
                fixed_conv(weight.repeat(9, 1, 1, 1)),
                fixed_conv(taps.repeat(3, 1, 1).view(9 * channels, 1, 1, -1), groups=9 * channels),
                fixed_conv(taps.repeat_interleave(3, 0).view(9 * channels, 1, -1, 1), groups=9 * channels),
            )

        self.query = fixed_conv(query.repeat(9, 1, 1, 1) * width**-0.5)
        self.keys, self.values = window(key), window(value)
        own = torch.eye(9 * heads).repeat_interleave(width, 1).to(like)[:, :, None, None]
        self.add_up, self.spread = fixed_conv(own), fixed_conv(own.transpose(0, 1))
        self.merge = fixed_conv(layer.merge.weight.repeat(1, 9, 1, 1), layer.merge.bias)

    def forward(self, x: Tensor) -> Tensor:
        logits = self.add_up(self.query(x) * self.keys(x))
        count, columns = logits.shape[0], logits.shape[3]
        weights = logits.reshape(count, 9, -1, columns).softmax(1).reshape(count, self.add_up.out_channels, -1, columns)
        return self.merge(self.spread(weights) * self.values(x))
