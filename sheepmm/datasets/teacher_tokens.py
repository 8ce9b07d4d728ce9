"""What a frozen backbone sees in each training photo, read once and then moved along with every crop of that photo."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from sheepmm.datasets.frozen_backbone import FrozenBackbone, cache_name
from sheepmm.files import replacing
from sheepmm.media.images import read_reduced

CELL = 16
"""A view has one token for each square of this many pixels."""
SAMPLE = 100
"""This many photos choose the directions that are kept."""


class TeacherTokens:
    """Gives a photo's (rows, columns, `channels`) tokens, which span it exactly, and keeps them in `folder`.

    The backbone reads a photo at twice its size, or at a long side of `longest` if that is less. Its features are
    reduced to their main directions among `photos`.
    """

    def __init__(
        self,
        photos: Sequence[str],
        backbone: dict,
        data_preprocessor: dict,
        folder: str,
        channels: int = 96,
        longest: int = 512,
    ) -> None:
        self.channels, self.longest = channels, longest
        self._sample = photos[:: max(1, len(photos) // SAMPLE)]
        self._backbone = FrozenBackbone(backbone, data_preprocessor)
        self.folder = Path(folder, cache_name([backbone, data_preprocessor, channels, longest]))

    def __call__(self, photo: str) -> np.ndarray:
        stamp = Path(photo).stat()
        path = self.folder / f"{cache_name([str(Path(photo).resolve()), stamp.st_size, stamp.st_mtime_ns])}.npy"
        if not path.exists():
            mean, directions = self._reduction
            with replacing(path) as scratch:
                np.save(scratch, ((self._features(photo) - mean) @ directions).astype(np.float16))
        return np.load(path)

    @cached_property
    def _reduction(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and directions that are half whitened, so that fine distinctions count beside coarse ones."""
        path = self.folder / "reduction.npz"
        if not path.exists():
            tokens = np.concatenate([np.concatenate(self._features(photo)) for photo in self._sample])
            variances, vectors = np.linalg.eigh(np.cov(tokens, rowvar=False))
            directions = vectors[:, -self.channels :] / variances[-self.channels :] ** 0.25
            with replacing(path) as scratch:
                np.savez(scratch, mean=tokens.mean(0), directions=directions.astype(np.float32))
        with np.load(path) as stored:
            return stored["mean"], stored["directions"]

    def _features(self, photo: str) -> np.ndarray:
        image, full = read_reduced(photo, self.longest)
        scale = min(2, self.longest / max(full))
        size = [max(1, round(side * scale / CELL)) * CELL for side in full]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        return self._backbone(image[None])[0].float().numpy()


def warp_tokens(tokens: np.ndarray, photo: tuple[int, int], matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The tokens of the view of `size` that `matrix` takes of a photo of the size `photo`. Outside it they are zero."""
    pixels_a_token = np.divide(photo, tokens.shape[1::-1])
    linear = matrix[:, :2] * pixels_a_token / CELL
    shift = matrix[:, 2] / CELL + linear.sum(1) / 2 - 0.5  # OpenCV counts from the middle of the first cell
    cells = size[0] // CELL, size[1] // CELL
    return cv2.warpAffine(tokens.astype(np.float32), np.column_stack([linear, shift]), cells)
