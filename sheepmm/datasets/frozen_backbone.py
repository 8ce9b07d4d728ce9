"""Running a frozen backbone inside a dataset, whose results are kept on the disk."""

import hashlib
import json
from functools import cached_property
from typing import Any

import numpy as np
import torch
from mmengine.registry import MODELS

from sheepmm.engine.precision import cpu_has_bfloat16


class FrozenBackbone:
    """(N, H, W, 3) BGR images to their (N, rows, columns, C) features. It is built only if the cache lacks some."""

    def __init__(self, backbone: dict, data_preprocessor: dict) -> None:
        self._settings = data_preprocessor, backbone

    def __call__(self, images: np.ndarray) -> torch.Tensor:
        preprocessor, backbone = self._network
        batch = preprocessor({"inputs": torch.from_numpy(images).permute(0, 3, 1, 2), "data_samples": None})
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bfloat16()):
            (maps,) = backbone(batch["inputs"])
        return maps.permute(0, 2, 3, 1)

    @cached_property
    def _network(self) -> tuple[Any, Any]:
        preprocessor, backbone = self._settings
        return MODELS.build(preprocessor), MODELS.build(backbone)


def cache_name(settings: list) -> str:
    """A file or folder name that changes with the settings."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]
