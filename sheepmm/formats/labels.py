"""The one in-memory type that every label format is read into and written from."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sheepmm.errors import SheepError
from sheepmm.exif import orientation
from sheepmm.faces import POINT_NAMES, Faces
from sheepmm.formats.names import flip_indices
from sheepmm.media.images import image_size
from sheepmm.media.photo_files import opened

Box = tuple[float, float, float, float]
Point = tuple[float, float, int]

ABSENT, HIDDEN, VISIBLE = 0, 1, 2
"""A point's state, numbered as in COCO. A hidden point still has a position."""

NO_POINT: Point = (0.0, 0.0, ABSENT)
FARTHEST = 1e6
"""A coordinate this large can only come from a damaged file."""
_FLATTEST = 0.15
"""Eyes and nose count as lying on a line if their triangle's height is less than this share of its longest side."""


@dataclass(slots=True)
class Face:
    """A labelled face, in the pixels of the EXIF-rotated photo.

    box:    x1 y1 x2 y2.
    points: by name, without the absent ones. Left is the animal's.
    ignore: the box is a region that counts neither as a face nor as background.
    """

    box: Box
    points: dict[str, Point] = field(default_factory=dict)
    label: str = "face"
    ignore: bool = False
    attributes: dict[str, Any] = field(default_factory=dict)

    def ordered(self, names: Iterable[str]) -> list[Point]:
        """Return one point for each of `names`."""
        return [self.points.get(name, NO_POINT) for name in names]

    def instance(self, index: int | None, point_names: Iterable[str]) -> dict[str, Any]:
        """The face as training and scoring take it. Without a class `index`, or an area, it is an ignore region."""
        x1, y1, x2, y2 = self.box
        return {
            "bbox": [x1, y1, x2, y2],
            "bbox_label": index or 0,
            "ignore_flag": int(self.ignore or index is None or x2 <= x1 or y2 <= y1),
            "keypoints": [list(point) for point in self.ordered(point_names)],
            "attributes": self.attributes,
        }


@dataclass(slots=True)
class LabelledPhoto:
    """A photo and its faces.

    name:     a relative POSIX path that stays inside its folder: what writers call the photo.
    path:     where the photo is, or should be.
    size:     width and height, if the labels state them. `width` and `height` fall back on the photo itself.
    split:    the part of the set that it is in, such as "train" or "val"; "" if the set is not split.
    embedded: the Labelme file that holds the only copy of the photo.
    """

    name: str
    path: Path
    size: tuple[int, int] | None = None
    faces: list[Face] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    split: str = ""
    id: int | None = None
    embedded: Path | None = None

    @property
    def width(self) -> int:
        return self._measured()[0]

    @property
    def height(self) -> int:
        return self._measured()[1]

    def _measured(self) -> tuple[int, int]:
        self.size = self.size or image_size(self.path)
        return self.size

    def has_size_before_rotation(self, actual: tuple[int, int]) -> bool:
        """Whether the labels state the size of the stored pixels, where EXIF turns the photo on its side."""
        if self.size == actual or self.size != actual[::-1]:
            return False
        with opened(self.path) as picture:
            return orientation(picture) in (5, 6, 7, 8)

    def size_problem(self, actual: tuple[int, int]) -> str | None:
        """Return a message if the labels state another size than the `actual` one."""
        if self.size in (None, actual):
            return None
        mismatch = f"{self.path}: it is {actual[0]} x {actual[1]}, but its labels are for {self.width} x {self.height}"
        if self.has_size_before_rotation(actual):
            return (
                f"{mismatch}, its size before EXIF rotation. If it was upright while you labelled it, as in Label "
                "Studio, swap its width and height in the label file. If it lay on its side, remove its EXIF "
                "orientation, as with `exiftool -Orientation= PHOTO`"
            )
        return f"{mismatch}; was it resized or turned after labelling?"


@dataclass
class Labels:
    """A labelled set. `problems` names what a reader could not take in; `notes`, what it passed over on purpose.

    `mirror_pairs` holds the points that a mirror swaps although their names do not say so, as horn_a and horn_b.
    """

    photos: list[LabelledPhoto] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    point_names: tuple[str, ...] = ()
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    mirror_pairs: list[tuple[str, str]] = field(default_factory=list)

    def declare(self, classes: Iterable[str] = (), point_names: Iterable[str] = ()) -> None:
        """Add names after those that the set has already."""
        self.classes = tuple(dict.fromkeys((*self.classes, *classes)))
        self.point_names = tuple(dict.fromkeys((*self.point_names, *point_names)))

    def declare_mirror_pairs(self, pairs: Iterable[Sequence[str]]) -> None:
        """Add pairs of declared points. Raises ValueError if a point then has two partners."""
        for first, second in pairs:
            known = {first, second} <= set(self.point_names) - {""}
            if not known or flip_indices((first, second)) == [1, 0]:
                continue
            earlier = [{*pair} for pair in self.mirror_pairs if first in pair or second in pair]
            if not earlier:
                self.mirror_pairs.append((first, second))
            elif earlier != [{first, second}]:
                others = " and ".join(sorted(earlier[0]))
                raise ValueError(f"{first} and {second} mirror each other, but so do {others}")

    def faces(self) -> Iterator[Face]:
        """Every face of every photo."""
        return (face for photo in self.photos for face in photo.faces)

    def ids(self) -> list[int]:
        """A number for each photo: its own, if all have distinct ones."""
        own = [photo.id for photo in self.photos if photo.id is not None]
        if len(set(own)) == len(self.photos):
            return own
        return list(range(1, len(self.photos) + 1))

    def by_split(self) -> dict[str, "Labels"]:
        """Divide the set by its photos' splits."""
        parts: dict[str, list[LabelledPhoto]] = {}
        for photo in self.photos:
            parts.setdefault(photo.split, []).append(photo)
        return {
            split: Labels(photos, self.classes, self.point_names, mirror_pairs=self.mirror_pairs)
            for split, photos in parts.items()
        }

    def to_faces(self, photo: LabelledPhoto) -> Faces:
        """Return a photo's faces, ignore regions included, as arrays."""
        count = len(photo.faces)
        points = np.array([face.ordered(self.point_names) for face in photo.faces], np.float32)
        points = points.reshape(count, len(self.point_names), 3)
        points[..., 2] = points[..., 2] == VISIBLE
        return Faces(
            np.array([face.box for face in photo.faces], np.float32).reshape(count, 4),
            np.ones(count, np.float32),
            points,
            np.array([self.classes.index(face.label) for face in photo.faces], np.int64),
        )


def handedness(face: Face) -> int:
    """1 if the eyes and nose lie as on a face seen from the front, however turned; -1 if mirrored; 0 if unclear."""
    if not face.points.keys() >= set(POINT_NAMES):
        return 0
    left, right, nose = (point[:2] for point in face.ordered(POINT_NAMES))
    across = left[0] - right[0], left[1] - right[1]
    down = nose[0] - right[0], nose[1] - right[1]
    twice_the_area = across[0] * down[1] - across[1] * down[0]
    longest_side = max(math.dist(left, right), math.dist(right, nose), math.dist(left, nose))
    if abs(twice_the_area) <= _FLATTEST * longest_side**2:
        return 0
    return 1 if twice_the_area > 0 else -1


def tidy(value: float) -> float:
    """Round away the noise that corner arithmetic leaves, before writing."""
    return round(value, 6)


def numbers(values: Iterable[Any]) -> list[float]:
    """Convert coordinates, raising ValueError on one that no photo has."""
    result = [float(value) for value in values]
    if not math.hypot(*result) < FARTHEST:  # also true for NaN
        raise ValueError(f"{result} are not coordinates")
    return result


def corners(x1: float, y1: float, x2: float, y2: float) -> Box:
    """Return the box that has these two opposite corners."""
    return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def require_upright(degrees: Any) -> None:
    """Raise ValueError for a box that its tool has rotated."""
    if float(degrees or 0) % 180:
        raise ValueError("a face's box must be upright, and this one is rotated")


def pairs_as_triples(pairs: Sequence[float]) -> list[float]:
    """Give `x y` pairs a state. Files without states write a negative value, or 0 0, for an absent point."""
    triples: list[float] = []
    for x, y in zip(pairs[::2], pairs[1::2], strict=True):
        absent = x < 0 or y < 0 or x == y == 0
        triples += x, y, ABSENT if absent else VISIBLE
    return triples


def named_points(names: Sequence[str], flat: Sequence[float]) -> dict[str, Point]:
    """Read COCO's `x y v` triples."""
    if len(flat) != 3 * len(names):
        raise ValueError(f"{len(flat)} keypoint values, where {len(names)} points need {3 * len(names)}")
    if not set(flat[2::3]) <= {ABSENT, HIDDEN, VISIBLE}:
        raise ValueError(f"a point's visibility is 0, 1 or 2, not {list(flat[2::3])}")
    triples = zip(names, flat[::3], flat[1::3], flat[2::3], strict=True)
    return {name: (x, y, int(state)) for name, x, y, state in triples if state != ABSENT}


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists every problem, if there is any."""
    if len(problems) > 1:
        raise SheepError("\n  ".join([f"{len(problems)} problems:", *problems]))
    if problems:
        raise SheepError(problems[0])
