"""Building an optimiser with two parameter groups, and timm's Muon."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIMIZERS
from torch import nn
from torch.optim import Optimizer


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class WeightDecayConstructor(DefaultOptimWrapperConstructor):
    """No weight decay on norms and biases.

    mmengine's `paramwise_cfg` does this with a group for every parameter, which undoes a fused optimiser's gain.
    """

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        if paramwise_cfg:
            raise ValueError("To use paramwise_cfg, set optim_wrapper.constructor='DefaultOptimWrapperConstructor'")
        super().__init__(optim_wrapper_cfg, {"bypass_duplicate": True})  # any setting makes it call add_params

    def add_params(self, params: list[dict], module: nn.Module, *_: object) -> None:  # type: ignore[override]
        trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        params.append({"params": [parameter for parameter in trained if parameter.dim() > 1]})
        params.append({"params": [parameter for parameter in trained if parameter.dim() <= 1], "weight_decay": 0.0})


@OPTIMIZERS.register_module("TimmMuon")
def timm_muon(params: Any, **settings: Any) -> Optimizer:
    """timm's Muon, which unlike torch's own takes convolutions, and uses AdamW for norms and biases."""
    from timm.optim import Muon

    return Muon(params, **settings)
