"""Putting loose boxes and points together into faces, as Labelme and CVAT need."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sheepmm.formats.labels import Face, Point
from sheepmm.formats.names import IGNORE
from sheepmm.formats.source import LabelSource

MOST_SHAPES = 20_000
"""Shapes on one photo. WIDER FACE's most crowded would take 12,000."""


@dataclass
class Shapes:
    """The shapes of one photo. `classes` and `point_names` are those its file declares; a group of None is no group."""

    source: LabelSource
    classes: Collection[str] = ()
    point_names: Collection[str] = ()
    _boxes: list[tuple[str, Face, object]] = field(default_factory=list)
    _points: list[tuple[str, dict[str, Point], object]] = field(default_factory=list)

    def add_box(self, shape: str, face: Face, group: object) -> None:
        """Add a face whose label is still as typed. `shape` is how messages call it."""
        self._boxes.append((shape, face, group))  # first, so that a wrong label does not orphan its points too
        face.label = self.source.names.typed(face.label, self.classes, point=False)
        face.ignore |= face.label == IGNORE

    def add_points(self, shape: str, points: list[tuple[str, Point]], group: object) -> None:
        """Add points that are known to be on one face."""
        named = [(self.source.names.typed(label, self.point_names, point=True), point) for label, point in points]
        if kept := {name: point for name, point in named if name}:
            self._points.append((shape, kept, group))

    def faces(self, where: object) -> list[Face]:
        """Give each point to the box of its group or, without one, to the only box around it."""
        if len(self._boxes) + len(self._points) > MOST_SHAPES:
            raise ValueError(f"more than {MOST_SHAPES} shapes on one photo")
        groups: dict[object, list[tuple[str, Face]]] = {}
        for shape, face, group in self._boxes:
            groups.setdefault(group, []).append((shape, face))
        every = [(shape, face) for shape, face, _ in self._boxes if face.label]
        ungrouped = [(shape, face) for shape, face in groups.get(None, ()) if face.label]
        for shape, points, group in self._points:
            with self.source.entry(f"{where}: {shape}"):
                owners = groups.get(group, []) if group is not None else []
                owners = [owner for owner in owners if owner[1].label] or owners[:1]  # unless the user left them out
                if len(owners) != 1:
                    owners = _around(points, owners or (every if group is None else ungrouped))
                if not owners:
                    raise ValueError("it is in no face's box; move it, or give it and its box the same group")
                if len(owners) > 1:
                    which = " or ".join(name for name, _ in owners[:3])
                    raise ValueError(f"it could belong to {which}; give it and its box the same group")
                owner, face = owners[0]
                if twice := face.points.keys() & points.keys():
                    raise ValueError(f"{owner} has a {min(twice)} already")
                face.points |= points
        return [face for _, face in every]


def _around(points: dict[str, Point], boxes: list[tuple[str, Face]]) -> list[tuple[str, Face]]:
    """The boxes that hold all the points. An ignore region counts only where no face does."""
    xs, ys, _ = zip(*points.values(), strict=True)
    left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    around = [
        (shape, face)
        for shape, face in boxes
        if face.box[0] <= left and face.box[1] <= top and right <= face.box[2] and bottom <= face.box[3]
    ]
    return [(shape, face) for shape, face in around if not face.ignore] or around
