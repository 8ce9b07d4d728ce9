"""Several processes, on CPUs as well as GPUs, with the metrics of one."""

from typing import Any

import torch
from mmengine import Config, dist
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.registry import HOOKS
from mmengine.runner import Runner


@HOOKS.register_module()
class BroadcastBuffersHook(Hook):
    """Validates with the first process's BatchNorm statistics: those are the ones that the checkpoint holds."""

    priority = "LOWEST"  # after EMAHook has swapped its weights in

    def before_val_epoch(self, runner: Runner) -> None:
        for buffer in runner.model.buffers():
            dist.broadcast(buffer)


def bare_model(runner: Runner) -> Any:
    """The model, without the wrapper that several processes put around it."""
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def distribute(cfg: Config) -> None:
    """Prepare a config that has a launcher. mmengine takes a GPU for granted, so CPUs join their group here."""
    cfg.default_hooks.broadcast_buffers = dict(type="BroadcastBuffersHook")
    if cfg.launcher == "pytorch" and not torch.cuda.is_available():
        torch.distributed.init_process_group("gloo")
        unused = cfg.get("find_unused_parameters", False)
        cfg.model_wrapper_cfg = dict(device_ids=None, broadcast_buffers=False, find_unused_parameters=unused)
