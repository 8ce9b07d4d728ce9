"""How alike two photos look: by their difference hashes, or by SSIM."""

from pathlib import Path

import cv2
import numpy as np

from sheepmm.media.images import fit, read_reduced

ALIKE = 10
"""Photos whose hashes differ in fewer bits than this are look-alikes."""
HASH_SIZE = (9, 8)
"""The width and height at which a photo is hashed."""

_SIDE = 320
_STILL, _MOVED = 4, 24
"""A thumbnail's pixel is still if it changes by at most the first number of grey levels, and moved from the second."""
_STILL_SHARE = 0.75
_ONES = np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, dtype=np.uint8)
"""How many bits are set in each 16-bit number."""


def read_grey(path: Path) -> tuple[np.ndarray, tuple[int, int]]:
    """A photo in grey, at most 320 pixels long, and its full (width, height)."""
    image, size = read_reduced(path, _SIDE)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if max(grey.shape) > _SIDE:
        grey, _ = fit(grey, _SIDE, stride=1)
    return grey, size


def shrink(grey: np.ndarray, width: int, height: int) -> np.ndarray:
    """Average down to an exact size."""
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def dhash(grey: np.ndarray) -> int:
    """The 64-bit difference hash: at 9 x 8, whether each pixel is brighter than the next in its row."""
    small = shrink(grey, *HASH_SIZE)
    return int.from_bytes(np.packbits(small[:, :-1] > small[:, 1:]).tobytes(), "big")


def something_moved(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two thumbnails are from a fixed camera, and differ strongly in a small part. A hash overlooks that."""
    change = a.astype(np.int16) - b
    change = np.abs(change - np.median(change))  # without a change of exposure
    return bool((change <= _STILL).mean() >= _STILL_SHARE and (change >= _MOVED).sum() >= 2)


def ssim(a: np.ndarray, b: np.ndarray) -> float:
    """The mean structural similarity of two grey images of one size (Wang et al., 2004: 11 x 11, sigma 1.5)."""
    x, y = a.astype(np.float32), b.astype(np.float32)
    mean_x, mean_y = _local_mean(x), _local_mean(y)
    product_of_means, squared_means = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    covariance, variances = _local_mean(x * y) - product_of_means, _local_mean(x * x + y * y) - squared_means
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    luminance = (2 * product_of_means + c1) / (squared_means + c1)
    structure = (2 * covariance + c2) / (variances + c2)
    return float((luminance * structure).mean())


def _local_mean(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (11, 11), 1.5)


class HashIndex:
    """Finds the hashes that differ from a given one in fewer than `distance` bits, without comparing with all.

    Two hashes that are that close are closer still in one of their four 16-bit quarters, so only the hashes in a few
    hundred buckets are compared (Norouzi et al., "Fast search in Hamming space with multi-index hashing", 2012).
    """

    def __init__(self, hashes: np.ndarray, distance: int = ALIKE) -> None:
        hashes, self._distance = np.ascontiguousarray(hashes, np.uint64), distance
        offsets = np.arange(4) << 16  # each quarter has a bucket for each of its values
        buckets = (hashes.view(np.uint16).reshape(-1, 4) + offsets).ravel()
        self._members = np.argsort(buckets, kind="stable") // 4
        self._hashes = hashes[self._members]
        self._counts = np.bincount(buckets, minlength=4 << 16)
        self._ends = self._counts.cumsum()
        # For each quarter, every pattern of flipped bits that must be tried.
        flips = [np.flatnonzero((distance - 1 - quarter) // 4 >= _ONES) for quarter in range(4)]
        self._quarters = np.repeat(np.arange(4), [len(masks) for masks in flips])
        self._probes = np.concatenate(flips) + offsets[self._quarters]

    def near(self, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        """The indices of the near hashes, some more than once, and their distances."""
        one = np.array([wanted], np.uint64)
        buckets = one.view(np.uint16)[self._quarters] ^ self._probes
        counts = self._counts[buckets]
        # Where the members of those buckets lie: all their ranges, one after another.
        stops = counts.cumsum()
        found = np.repeat(self._ends[buckets] - stops, counts) + np.arange(counts.sum())
        ones = _ONES.take((self._hashes.take(found) ^ one).view(np.uint16))
        distances = ones[::4] + ones[1::4] + ones[2::4] + ones[3::4]
        close = distances < self._distance
        return self._members[found[close]], distances[close]
