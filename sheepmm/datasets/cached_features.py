"""Training views that a frozen backbone reads once, so that a head can learn from them many times over on a CPU."""

from pathlib import Path

import numpy as np
from mmengine.registry import DATASETS

from sheepmm.datasets.frozen_backbone import FrozenBackbone, cache_name
from sheepmm.datasets.loading import FACE_KEYS, Results, joined_faces, shifted_faces
from sheepmm.files import replacing


@DATASETS.register_module()
class CachedFeatureDataset:
    """`count` draws from `dataset`, each as the backbone's `features` (H, W, C) with the view's faces.

    A draw is seeded by its index, computed when first asked for, and kept in `folder` as FP16. With `tiles`, an item
    is a square of `tiles` x `tiles` draws that the backbone read separately, so that small views can share a batch
    with large ones.
    """

    def __init__(
        self, dataset: dict, backbone: dict, data_preprocessor: dict, count: int, folder: str, tiles: int = 1
    ) -> None:
        self.dataset = DATASETS.build(dataset)
        self.metainfo = self.dataset.metainfo
        self.count, self.tiles = count, tiles
        self._backbone = FrozenBackbone(backbone, data_preprocessor)
        self.folder = Path(folder, cache_name([dataset, backbone, data_preprocessor, tiles, len(self.dataset)]))

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Results:
        path = self.folder / f"{index}.npz"
        if not path.exists():
            item = self._compute(index)
            with replacing(path) as scratch:
                np.savez(scratch, **item)
        with np.load(path) as stored:
            return dict(stored)

    def full_init(self) -> None:
        """What mmengine's dataset wrappers call."""

    def _compute(self, index: int) -> Results:
        views = self._draw(index)
        images = np.stack([view["img"] for view in views])
        squares = self._backbone(images).unflatten(0, (self.tiles, self.tiles))  # (row, column, H, W, C)
        features = squares.transpose(1, 2).flatten(0, 1).flatten(1, 2)

        height, width = images.shape[1:3]
        corners = [(column * width, row * height) for row in range(self.tiles) for column in range(self.tiles)]
        faces = joined_faces([shifted_faces(view, *corner) for view, corner in zip(views, corners, strict=True)])
        return {"features": features.half().contiguous().numpy(), **{key: faces[key] for key in FACE_KEYS}}

    def _draw(self, index: int) -> list[Results]:
        state = np.random.get_state()
        np.random.seed(index)
        try:
            return [self.dataset[index % len(self.dataset)] for _ in range(self.tiles**2)]
        finally:
            np.random.set_state(state)
