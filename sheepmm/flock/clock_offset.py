"""Finding by how much a tag reader's clock differs from a camera's, from the times of reads and of visits alone."""

from typing import NamedTuple

import numpy as np

from sheepmm.flock.intervals import merged

REACH = 25 * 3600
"""Seconds by which the clocks may differ: any time zone, with summer time on top."""
STEP = 0.25
TOLERANCE = 1.0
"""Seconds by which a read may lie outside its visit. Most logs give whole seconds."""
MOST_READS = 1500
"""Of a longer log, this many are used, spread evenly."""
SHUFFLES, FEW_READS = 50, 200
"""The best offset of a log with few reads must fit more of them than that of any of this many shuffled logs."""
TOGETHER = 5.0
"""Reads that are this few seconds apart are most often of one visit, so a shuffle moves them together."""
WIDEST = 60.0
"""Seconds of doubt up to which an offset is still of use."""
AROUND = 120.0
"""Seconds to either side of an offset, over which the reads that fit by chance are counted."""
FEW_MISSES = 3


class Offset(NamedTuple):
    """The reader's clock is ahead of the camera's by `seconds`, give or take `doubt`."""

    seconds: float
    doubt: float = 0.0


def estimate_offset(reads: np.ndarray, visits: np.ndarray, *, may_assume_none: bool = True) -> Offset | None:
    """The offset that puts the most of the (N,) `reads` inside the (M, 2) `visits`; None if no one offset stands out.

    With `may_assume_none`, the clocks are taken to agree unless another offset fits clearly better.
    """
    present = merged(visits + np.array([-TOLERANCE, TOLERANCE]), gap=2 * STEP)
    reads = reads[(reads > present[0, 0] - REACH) & (reads < present[-1, 1] + REACH)]
    reads = reads[:: len(reads) // MOST_READS + 1]
    offsets = np.arange(-REACH, REACH + STEP, STEP)
    fits = _fits_by_offset(reads, present)
    best = int(fits.argmax())
    if not fits[best]:
        return None

    # A rival that fits reads which the best offset misses is only ruled out by a lead that chance would not give.
    missed = reads[~_inside(reads - offsets[best], present)]
    lead = fits[best] - fits
    plausible = (lead == 0) | (lead <= 2 * np.sqrt(_fits_by_offset(missed, present)) - 1)

    none = len(offsets) // 2
    if may_assume_none and plausible[none] and not _is_chance(fits, none, len(reads)):
        low, high = offsets[_run_around(plausible, none)]
        return Offset(0.0, 0.0 if high - low <= WIDEST else min(-low, high, WIDEST))
    candidates = np.flatnonzero(plausible)
    low, high = offsets[candidates[[0, -1]]]
    is_one_run = len(candidates) == candidates[-1] - candidates[0] + 1
    if high - low > WIDEST and not is_one_run:
        return None
    if len(reads) < FEW_READS and _shuffled_reads_fit(reads, present, fits[best]):
        return None
    return Offset(float(low + high) / 2, max(0.0, float(high - low) / 2 - TOLERANCE))


def _is_chance(fits: np.ndarray, index: int, reads: int) -> bool:
    """Whether an offset misses many reads, and yet fits hardly more of them than the offsets around it do."""
    around = round(AROUND / STEP)
    usual = fits[index - around : index + around].mean()
    many_missed = reads - fits[index] > max(FEW_MISSES, reads / 10)
    return bool(not fits[index] or (many_missed and fits[index] < usual + 3 * np.sqrt(usual * (1 - usual / reads))))


def _shuffled_reads_fit(reads: np.ndarray, present: np.ndarray, count: int) -> bool:
    """Whether some offset also fits `count` reads once they have been moved at random, and so go with no visit."""
    rng = np.random.default_rng(0)
    groups = np.cumsum(np.diff(reads, prepend=reads[0]) > TOGETHER)
    shifts = rng.uniform(-AROUND, AROUND, (SHUFFLES, groups[-1] + 1))
    return any(_fits_by_offset(reads + shift[groups], present).max() >= count for shift in shifts)


def _fits_by_offset(reads: np.ndarray, present: np.ndarray) -> np.ndarray:
    """For each offset from -REACH to REACH, how many reads it puts inside the disjoint intervals `present`."""
    count = round(2 * REACH / STEP) + 1
    changes = np.zeros(count + 1, np.int32)
    starts, finishes = np.ascontiguousarray(present.T)
    for read in reads:
        near = slice(np.searchsorted(finishes, read - REACH), np.searchsorted(starts, read + REACH))
        changes[np.ceil((read - finishes[near] + REACH) / STEP).clip(0, count).astype(int)] += 1
        changes[np.floor((read - starts[near] + REACH) / STEP + 1).clip(0, count).astype(int)] -= 1
    return np.cumsum(changes[:-1])


def _inside(times: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.searchsorted(present[:, 0], times, "right") > np.searchsorted(present[:, 1], times)


def _run_around(mask: np.ndarray, index: int) -> list[int]:
    """The first and last index of the run of true values that holds `index`."""
    gaps = np.concatenate([[-1], np.flatnonzero(~mask), [len(mask)]])
    after = np.searchsorted(gaps, index)
    return [gaps[after - 1] + 1, gaps[after] - 1]
