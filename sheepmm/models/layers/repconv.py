"""Structural reparameterisation: train as parallel branches, run as one convolution."""

import torch
from mmcv.cnn import ConvModule, build_norm_layer
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.modules.batchnorm import _BatchNorm

from sheepmm.models.layers.folding import Foldable, fixed_conv

BN = {"type": "BN"}
RELU = {"type": "ReLU"}
SILU = {"type": "SiLU"}


class RepConv(Foldable):
    """The sum of a 3x3 branch, a 1x1 branch and optionally the input, each with its own norm. No activation."""

    def __init__(self, channels: int, groups: int = 1, identity: bool = False, norm_cfg: dict = BN) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            ConvModule(channels, channels, size, padding=size // 2, groups=groups, norm_cfg=norm_cfg, act_cfg=None)
            for size in (3, 1)
        )
        if identity:
            self.branches.append(build_norm_layer(norm_cfg, channels)[1])

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (branch(x) for branch in self.branches)
        return sum(others, first)

    @torch.no_grad()
    def fold(self) -> None:
        """Merge the branches. Norms without running statistics (GN, say) are not linear, so those stay apart."""
        dense: ConvModule = self.branches[0]
        if not isinstance(getattr(dense, "norm", None), _BatchNorm):
            return
        weight, bias, groups = torch.zeros_like(dense.conv.weight), torch.zeros_like(dense.norm.bias), dense.groups
        for branch in self.branches:
            if isinstance(branch, ConvModule):
                kernel, norm = pad(branch.conv.weight, [1 - branch.padding] * 4), branch.norm
            else:
                kernel, norm = nn.init.dirac_(torch.empty_like(weight), groups), branch
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            weight += kernel * gain[:, None, None, None]
            bias += norm.bias - norm.running_mean * gain
        self.branches = nn.ModuleList([fixed_conv(weight, bias, groups)])
