"""Finding faces in a photo."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, overload

import numpy as np

from sheepmm.errors import SheepError
from sheepmm.faces import Faces
from sheepmm.media.capture import Frame
from sheepmm.media.images import fit, pad_to
from sheepmm.parallel import in_order
from sheepmm.runtime import tiles
from sheepmm.runtime.backends import Session
from sheepmm.runtime.decode import Decoder, suppress, within_frame
from sheepmm.runtime.default_form import load_for
from sheepmm.runtime.given_images import GivenImage, as_frame
from sheepmm.runtime.model_file import ModelFile
from sheepmm.runtime.second_look import WORTH_A_LOOK, look_again
from sheepmm.weights import DETECTOR

SMALLEST_TILE = 128
SMALLEST_SIZE, LARGEST_SIZE = 64, 4096


class FaceDetector:
    """Call it with an image, for the faces in that image's own pixels, best first.

    An image is a BGR array, a Pillow image, a photo file's bytes or its path.

    model:   a shipped model's name, an exported model, or a training run's folder.
    score:   the least score of a face, 0 to 1.
    backend: "auto" (the fastest present), "tensorrt", "openvino" or "onnxruntime".
    size:    scale each image's long side to this, and look no closer. By default the model's own size is used, and a
             large frame is searched more closely wherever that view has a hint of a small face.
    tile:    also search all overlapping squares of this many pixels, hint or no hint.
    workers: how many threads will call it at once. Each call then takes its share of the cores.
    """

    def __init__(
        self,
        model: str | Path | ModelFile = DETECTOR,
        score: float = 0.5,
        backend: str = "auto",
        *,
        size: int | None = None,
        tile: int | None = None,
        workers: int = 1,
    ) -> None:
        self.score = _checked_score(score)
        if tile is not None and tile < SMALLEST_TILE:
            raise SheepError(f"a tile is {SMALLEST_TILE} pixels or more, not {tile}")
        self.model = load_for(backend, model, "detect")
        if size is not None:
            self.model = _at_size(self.model, size)
        self.tile, self.workers = tile, workers
        self._follows_hints = size is None
        about = self.model.description
        self.size: int = about["size"]
        self.classes: tuple[str, ...] = tuple(about["classes"])
        self.point_names: tuple[str, ...] = tuple(about["point_names"])
        self._iou, self._most, self._crop_size = about["nms_iou"], about["max_faces"], about.get("second_look")
        self._averages = about.get("average_boxes", True)
        self._decode = Decoder(about)
        self.session = Session(self.model, backend, workers)
        self.backend = self.session.backend

    @overload
    def __call__(self, image: GivenImage, score: float | None = None) -> Faces: ...
    @overload
    def __call__(self, image: list[Any] | tuple[GivenImage, ...], score: float | None = None) -> list[Faces]: ...
    def __call__(
        self, image: GivenImage | list[Any] | tuple[GivenImage, ...], score: float | None = None
    ) -> Faces | list[Faces]:
        """One image's faces, or a list with those of each image. `score` replaces the detector's for this call."""
        least = self.score if score is None else _checked_score(score)
        if isinstance(image, list | tuple):
            return list(in_order(lambda one: self.search(as_frame(one), least), image, self.workers, 2 * self.workers))
        return self.search(as_frame(image), least)

    def search(self, frame: Frame, least: float | None = None) -> Faces:
        """A frame's faces that score `least` or more. It is decoded whole only if something needs a closer look."""
        least = self.score if least is None else least
        faces = self._first_look(frame, min(least, WORTH_A_LOOK) if self._crop_size else least)
        if self._crop_size and len(faces):
            in_crop = partial(self._faces_in, size=self._crop_size, least=0.01)
            faces = look_again(frame.image(), faces, self._crop_size, in_crop, self._iou)
            faces = faces[faces.scores >= least]
        return within_frame(replace(faces, classes=self.classes), frame.size, self._iou)

    def _first_look(self, frame: Frame, least: float) -> Faces:
        """The faces of the whole view, and of any squares."""
        view = frame.image(None if self.tile else self.size)
        scale = (frame.size[0] / view.shape[1], frame.size[1] / view.shape[0])
        in_square = partial(self._faces_in, least=least)
        if self.tile and max(frame.size) > self.tile:
            squares = tiles.Tiles(view, self.tile, in_square).search_all()
            return tiles.merged([in_square(view), *squares], self._iou, 10 * self._most)

        tile = tiles.usual_tile(frame.size, self.size)
        if not (tile and self._follows_hints):
            return in_square(view).mapped(scale)
        whole = self._faces_in(view, min(least, tiles.HINT)).mapped(scale)
        hints, whole = tiles.hints(whole, frame.size, self.size), whole[whole.scores >= least]
        if not len(hints):
            return whole
        return tiles.merged([whole, *self._closer_looks(frame, tile, hints, in_square)], self._iou, 10 * self._most)

    def _closer_looks(self, frame: Frame, tile: int, hints: Faces, in_square: tiles.Search) -> list[Faces]:
        """The faces of the squares around the hints. The frame is decoded no larger than the network sees those."""
        view = frame.image(math.ceil(max(frame.size) * self.size / tile))
        sx, sy = view.shape[1] / frame.size[0], view.shape[0] / frame.size[1]
        squares = tiles.Tiles(view, round(tile * max(view.shape[:2]) / max(frame.size)), in_square)
        return [faces.mapped((1 / sx, 1 / sy)) for faces in squares.search_around(hints.mapped((sx, sy)), self.size)]

    def _faces_in(self, image: np.ndarray, least: float, size: int | None = None) -> Faces:
        """One run of the network: the faces that score `least` or more."""
        fitted, (sx, sy) = network_input(image, self.model.description, size)
        candidates = self._decode(self.session(fitted[None])[0], fitted.shape[0], fitted.shape[1], least)
        return suppress(candidates, self._iou, self._most, self._averages).mapped((1 / sx, 1 / sy))


def _checked_score(score: float) -> float:
    if not 0 <= score <= 1:
        raise SheepError(f"the score must be between 0 and 1, not {score}")
    return score


def _at_size(model: ModelFile, size: int) -> ModelFile:
    if not SMALLEST_SIZE <= size <= LARGEST_SIZE:
        raise SheepError(f"the size is between {SMALLEST_SIZE} and {LARGEST_SIZE} pixels, not {size}")
    _, height, width = model.description["shape"]
    if height and width:
        raise SheepError(f"{model.path}: it was exported for {width} x {height} pixels, and takes no other size")
    return replace(model, description={**model.description, "size": size})


def network_input(
    image: np.ndarray, description: dict[str, Any], size: int | None = None
) -> tuple[np.ndarray, tuple[float, float]]:
    """`fit` to `size`, by default the model's own, or inside the model's fixed height and width."""
    _, height, width = description["shape"]
    if not (height and width):
        return fit(image, size or description["size"], step=description.get("step"))
    rows, columns = image.shape[:2]
    largest = min(height * max(rows, columns) // rows, width * max(rows, columns) // columns)
    fitted, scale = fit(image, min(size or largest, largest), stride=1)
    return pad_to(fitted, height, width), scale
