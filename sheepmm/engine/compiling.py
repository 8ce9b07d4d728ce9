"""Compiling a network for training on a CPU, where its norms and activations otherwise cost as much as its layers."""

import shutil
from collections.abc import Sequence

import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch import nn

from sheepmm.engine.distributed import bare_model


@HOOKS.register_module()
class CompileHook(Hook):
    """Run `modules` through `torch.compile` while they train. Every batch must have the first one's shape.

    It pays for runs of more than a quarter of an hour. It does nothing on a GPU, or without the C++ compiler `g++`.
    mmengine's own `compile` takes the whole step, whose losses change shape with the number of faces.
    """

    def __init__(self, modules: Sequence[str] = ("backbone", "neck")) -> None:
        self.modules = modules

    def before_train(self, runner: Runner) -> None:
        model = bare_model(runner)
        if next(model.parameters()).is_cpu and shutil.which("g++"):
            for name in self.modules:
                _compile_for_training(model.get_submodule(name))


def _compile_for_training(module: nn.Module) -> None:
    plain = module.forward
    compiled = torch.compile(plain, dynamic=False)
    module.forward = lambda *inputs: (compiled if module.training else plain)(*inputs)
