"""Dropping near-duplicate and blurred frames."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from sheepmm.curation import likeness
from sheepmm.curation.sharpness import sharpness as measure_sharpness
from sheepmm.curation.sheets import DROPPED_SHEET, photos_in, read_tile, spread, write_sheet
from sheepmm.errors import SheepError
from sheepmm.files import replacing
from sheepmm.formats.destination import copy_file, filling, require_empty
from sheepmm.output.clashes import distinct_names
from sheepmm.output.overwriting import each_line_has, is_marked, require_replaceable
from sheepmm.parallel import each, progress

DUPLICATE, BLURRED, UNREADABLE = "near-duplicate", "blurred", "unreadable"
_SSIM_SIDE, _MOTION_SIDE = 128, 32


@dataclass(frozen=True, slots=True)
class Dropped:
    """A photo that was not kept. `twin` is the kept one that it resembles."""

    path: Path
    reason: str
    detail: str
    twin: Path | None = None


@dataclass(frozen=True)
class Cleaned:
    """The copies that were kept, what was dropped, and the contact sheet and full list of that."""

    kept: list[Path]
    dropped: list[Dropped]
    sheet: Path | None
    listing: Path


def clean(
    source: str | Path,
    destination: str | Path,
    *,
    distance: int = likeness.ALIKE,
    ssim: float | None = None,
    sharpness: float = 0.75,
) -> Cleaned:
    """Copy to a new folder the photos that are sharp and unlike any kept before them. The source is left as it is.

    distance:  hashes that differ in fewer bits than this mark a near-duplicate; 0 keeps them all.
    ssim:      use SSIM instead, with this similarity or more marking a near-duplicate.
    sharpness: the least that is kept, on the scale of `sharpness.sharpness`; 0 keeps them all.
    """
    if not 0 <= distance <= 32 or not 0 <= sharpness <= 2 or not (ssim is None or 0 < ssim <= 1):
        raise SheepError("--distance is from 0 to 32 bits, --sharpness from 0 to 2, and --ssim above 0 and at most 1")
    source, destination = Path(source), Path(destination)
    require_empty(destination)
    # Beside the folder, not in it, where the sheet would be taken for one more photo.
    beside = Path(os.path.normpath(destination)) if destination.name not in ("", "..") else destination.resolve()
    sheet, listing = (beside.with_name(beside.name + ending) for ending in (DROPPED_SHEET, "-dropped.txt"))
    require_replaceable(sheet, is_marked)
    require_replaceable(listing, each_line_has(f": ({DUPLICATE}|{BLURRED}|{UNREADABLE}) .*\\)$"))
    kept, dropped = _sort_out(photos_in(source), distance, ssim, sharpness)
    names = distinct_names(["/".join(path.parts[len(source.parts) :]) for path in kept])
    with filling(destination) as folder:
        for path, name in zip(kept, names, strict=True):
            copy_file(path, folder / name)
        with replacing(listing) as scratch, scratch.open("w", encoding="utf-8", errors="surrogateescape") as out:
            out.writelines(map(_listing_line, dropped))
        if dropped:
            _draw(dropped, sheet)
    return Cleaned([destination / name for name in names], dropped, sheet if dropped else None, listing)


def _listing_line(dropped: Dropped) -> str:
    reason = f"{dropped.reason} of {dropped.twin}" if dropped.twin else dropped.reason
    return f"{dropped.path}: {reason} ({dropped.detail})\n"


def _sort_out(paths: list[Path], distance: int, ssim: float | None, least: float) -> tuple[list[Path], list[Dropped]]:
    def measure(path: Path) -> tuple[int, float, np.ndarray]:
        grey, _ = likeness.read_grey(path)
        side = _SSIM_SIDE if ssim else _MOTION_SIDE
        return likeness.dhash(grey), measure_sharpness(grey), likeness.shrink(grey, side, side)

    verdicts: dict[Path, Dropped] = {}
    thumbnails, hashes = {}, []
    by_ssim = _SsimJudge(ssim or 1)
    for path, result in zip(progress(paths, "clean"), each(measure, paths), strict=True):
        if isinstance(result, SheepError):
            verdicts[path] = Dropped(path, UNREADABLE, str(result).removeprefix(f"{path}: "))
            continue
        hashed, sharpness, thumbnail = result
        if sharpness < least:
            verdicts[path] = Dropped(path, BLURRED, f"sharpness {sharpness:.2f}")
        elif not ssim:
            thumbnails[path] = thumbnail
            hashes.append(hashed)
        elif verdict := by_ssim.judge(path, hashed, thumbnail):
            verdicts[path] = verdict
    verdicts |= _without_movement(_by_hash(list(thumbnails), hashes, distance), thumbnails)
    return [path for path in paths if path not in verdicts], [verdicts[path] for path in paths if path in verdicts]


def _by_hash(paths: Sequence[Path], hashes: Sequence[int], distance: int) -> dict[Path, Dropped]:
    """Keep each photo in turn, and drop all the later ones near it. Only kept photos are searched for."""
    index = likeness.HashIndex(np.array(hashes, np.uint64), distance)
    twins, distances = np.full(len(paths), -1), np.full(len(paths), distance)
    for at, hashed in enumerate(hashes):
        if twins[at] < 0:
            near, bits = index.near(hashed)
            closer = (near > at) & (bits < distances[near])
            twins[near[closer]], distances[near[closer]] = at, bits[closer]
    return {
        paths[at]: Dropped(paths[at], DUPLICATE, f"hash distance {distances[at]}", paths[twins[at]])
        for at in np.flatnonzero(twins >= 0).tolist()
    }


def _without_movement(duplicates: dict[Path, Dropped], thumbnails: dict[Path, np.ndarray]) -> dict[Path, Dropped]:
    """The duplicates in which no animal has moved since the last photo of their kind that was kept."""
    last_kept: dict[Path | None, Path] = {}
    still = {}
    for path, dropped in duplicates.items():
        rival = last_kept.get(dropped.twin) or dropped.twin or path
        if likeness.something_moved(thumbnails[path], thumbnails[rival]):
            last_kept[dropped.twin] = path
        else:
            still[path] = dropped if rival == dropped.twin else Dropped(path, DUPLICATE, "nothing moved", rival)
    return still


def _thumbnail(grey: np.ndarray) -> np.ndarray:
    return likeness.shrink(grey, _SSIM_SIDE, _SSIM_SIDE)


class _SsimJudge:
    """Compares a photo by SSIM with the last one kept, and with the last kept that had the same hash."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._last: tuple[Path, np.ndarray] | None = None
        self._by_hash: dict[int, Path] = {}
        self._reread = lru_cache(64)(lambda path: _thumbnail(likeness.read_grey(path)[0]))

    def judge(self, path: Path, hashed: int, thumbnail: np.ndarray) -> Dropped | None:
        rivals = [self._last] if self._last else []
        if (twin := self._by_hash.get(hashed)) and twin != rivals[0][0]:
            rivals.append((twin, self._reread(twin)))
        for twin, other in rivals:
            if (similarity := likeness.ssim(thumbnail, other)) >= self._threshold - 1e-4:  # float32 falls short of 1
                return Dropped(path, DUPLICATE, f"SSIM {similarity:.2f}", twin)
        self._last, self._by_hash[hashed] = (path, thumbnail), path
        return None


def _draw(dropped: list[Dropped], sheet: Path) -> None:
    """Show a spread of each kind, each near-duplicate followed by its twin."""
    tiles: list[tuple[np.ndarray | None, str, str]] = []
    for reason, most in ((DUPLICATE, 24), (BLURRED, 24), (UNREADABLE, 6)):
        for one in spread([one for one in dropped if one.reason == reason], most):
            image = None if reason == UNREADABLE else read_tile(one.path)
            tiles.append((image, one.path.name, f"{reason}: {one.detail}"))
            if one.twin:
                tiles.append((read_tile(one.twin), one.twin.name, "kept in its place"))
    write_sheet(sheet, tiles)
