"""Transforms that move a photo together with its boxes and points. mmdet's own leave points behind."""

import math
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS
from numpy.random import Generator

from sheepmm.datasets.loading import FACE_KEYS, Results
from sheepmm.datasets.teacher_tokens import warp_tokens
from sheepmm.media import augment
from sheepmm.media.images import fit, pad_to
from sheepmm.runtime.second_look import SECOND_LOOK_CONTEXT

LEAST_SIDE = 5
"""A face whose shorter side has fewer pixels becomes an ignore region."""


def generator() -> Generator:
    """A generator that follows numpy's global seed, which mmengine sets for each run and loader worker."""
    return np.random.default_rng(np.random.randint(2**31))


def move_faces(results: Results, image: np.ndarray, matrix: np.ndarray) -> Results:
    """New results that show `image`, with the faces taken there by `matrix`. A mirror swaps left and right points."""
    moved = {**results, "img": image, "img_shape": image.shape[:2]}
    if "gt_bboxes" not in results:
        return moved
    height, width = image.shape[:2]
    boxes, points, inside = augment.warp_faces(results["gt_bboxes"], results["gt_keypoints"], matrix, (width, height))
    if matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0]:
        points = points[:, results["flip_indices"]]
    sides = boxes[:, 2:] - boxes[:, :2]
    cut = (inside < augment.LEAST_INSIDE) & (sides.prod(1) < width * height / 2)  # a close-up is still a face
    poor = cut | (sides.min(1) < LEAST_SIDE)
    moved.update(gt_bboxes=boxes, gt_keypoints=points, gt_ignore_flags=results["gt_ignore_flags"] | poor)
    return moved | {key: moved[key][inside > 0] for key in FACE_KEYS}


def warp(results: Results, matrix: np.ndarray, size: tuple[int, int]) -> Results:
    view = move_faces(results, augment.warp_image(results["img"], matrix, size), matrix)
    if "tokens" in results:
        view["tokens"] = warp_tokens(results["tokens"], results["img"].shape[1::-1], matrix, size)
    return view


@TRANSFORMS.register_module()
class FitImage(BaseTransform):
    """Scale the long side to `size` and pad to a multiple of 32, exactly as the runtime does; or pad to a square.

    The padded sides differ by a multiple of `step`. A larger one gives fewer shapes, each of which a backend compiles.
    """

    def __init__(self, size: int, square: bool = False, step: int = 32) -> None:
        if step <= 0 or step % 32:
            raise ValueError(f"FitImage's step is a multiple of 32, not {step}")
        self.size, self.square, self.step = size, square, step

    def transform(self, results: Results) -> Results:
        image, scale = fit(results["img"], self.size, step=self.step)
        if self.square:
            side = max(image.shape[:2])
            image = pad_to(image, side, side)
        return move_faces(results, image, augment.affine((0, 0), (0, 0), scale)) | {"scale_factor": scale}


@TRANSFORMS.register_module()
class RandomFaceFlip(BaseTransform):
    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: Results) -> Results:
        if np.random.random() >= self.prob:
            return results
        mirror = augment.affine((0, 0), (results["img"].shape[1], 0), (-1, 1))
        return move_faces(results, cv2.flip(results["img"], 1), mirror)


@TRANSFORMS.register_module()
class RandomFaceAffine(BaseTransform):
    """Scale, shift (by a share of the photo's size) and turn, within the same frame."""

    def __init__(
        self, scale: tuple[float, float] = (1, 1), translate: float = 0.0, degrees: float = 0.0, prob: float = 1.0
    ) -> None:
        self.scale, self.translate, self.degrees, self.prob = scale, translate, degrees, prob

    def transform(self, results: Results) -> Results:
        rng, size = generator(), results["img"].shape[1::-1]
        if rng.random() >= self.prob:
            return results
        return warp(results, augment.random_affine(size, rng, self.scale, self.translate, self.degrees), size)


@TRANSFORMS.register_module()
class RandomFaceCrop(BaseTransform):
    """Cut a turned, stretched and perhaps mirrored `size` x `size` view, resampling once.

    A share `on_face` of views hold a chosen face, whose side is drawn from `face_sides` (pixels, log-uniform).
    A share `close_up` of those are filled by it: its box is then `fill` times the size that just fits.
    The others show any place, at a long side drawn from `photo_sides`.
    """

    def __init__(
        self,
        size: int,
        face_sides: tuple[float, float] = (16, 200),
        photo_sides: tuple[float, float] = (250, 700),
        on_face: float = 0.85,
        close_up: float = 0.0,
        fill: tuple[float, float] = (0.7, 1.7),
        degrees: float = 25.0,
        stretch: float = 0.15,
        flip: float = 0.5,
    ) -> None:
        self.size, self.face_sides, self.photo_sides, self.fill = size, face_sides, photo_sides, fill
        self.on_face, self.close_up, self.degrees, self.stretch, self.flip = on_face, close_up, degrees, stretch, flip

    def transform(self, results: Results) -> Results:
        return self.view(results, (self.size, self.size), generator())

    def view(self, results: Results, size: tuple[int, int], rng: Generator) -> Results:
        """The same for a (width, height) frame."""
        frame, photo = np.array(size), np.array(results["img"].shape[1::-1])
        faces = np.flatnonzero(~results["gt_ignore_flags"])
        if len(faces) and rng.random() < self.on_face:
            face = faces[rng.integers(len(faces))]
            box, points = results["gt_bboxes"][face], results["gt_keypoints"][face]
            source, sides = (box[:2] + box[2:]) / 2, np.maximum(box[2:] - box[:2], 1)
            side = math.sqrt(sides.prod())
            if side >= 48 and rng.random() < self.close_up:
                scale = rng.uniform(*self.fill) * (frame / sides).min()
                target = frame * rng.uniform(0.42, 0.58, 2)
                if len(located := points[points[:, 2] > 0, :2]) > 1:  # a tight crop loses the ears first
                    source = (located.min(0) + located.max(0)) / 2
            else:
                # A face is not blown up to a blur, nor shrunk until its photo is a stamp on grey.
                largest = min(self.face_sides[1], 0.9 * frame.min(), 3.5 * side)
                smallest = min(largest, max(self.face_sides[0], 0.6 * side * frame.min() / photo.max()))
                scale = _log_uniform(rng, smallest, largest) / side
                margin = np.minimum(0.3 * scale * sides, frame / 2)
                low, high = _covering(source * scale, photo * scale, frame)
                target = rng.uniform(*np.clip([low - 0.1 * frame, high + 0.1 * frame], margin, frame - margin))
        else:
            scale, source = _log_uniform(rng, *self.photo_sides) / photo.max(), photo / 2
            target = rng.uniform(*_covering(source * scale, photo * scale, frame))
        return self._turned_view(results, source, target, scale, size, rng)

    def _turned_view(
        self,
        results: Results,
        source: np.ndarray,
        target: np.ndarray,
        scale: float,
        size: tuple[int, int],
        rng: Generator,
    ) -> Results:
        """The view that has the photo's point `source` at `target`."""
        stretch = math.exp(rng.uniform(-0.5, 0.5) * self.stretch)
        scales = (scale * stretch * (-1 if rng.random() < self.flip else 1), scale / stretch)
        if scales[0] < 0:
            target = np.array([size[0] - target[0], target[1]])
        degrees = self.degrees * rng.uniform(-1, 1) * rng.random()  # mostly upright, as animals are
        return warp(results, augment.affine(source, target, scales, degrees), size)


@TRANSFORMS.register_module()
class RandomSecondLook(RandomFaceCrop):
    """The view that a detector's second look takes of a face, from a box that is a little wrong.

    A share `beside` of views are centred next to the face instead, where ears and fleece raise false alarms.
    """

    def __init__(self, size: int, beside: float = 0.12, **settings: Any) -> None:
        super().__init__(size, **settings)
        self.beside = beside

    def view(self, results: Results, size: tuple[int, int], rng: Generator) -> Results:
        faces = np.flatnonzero(~results["gt_ignore_flags"])
        if not len(faces):
            return super().view(results, size, rng)
        box = results["gt_bboxes"][rng.choice(faces)]
        side = math.sqrt(np.maximum(box[2:] - box[:2], 1).prod())
        error = 0.9 if rng.random() < self.beside else 0.08
        source = (box[:2] + box[2:]) / 2 + rng.normal(0, error, 2) * side
        scale = min(size) / (SECOND_LOOK_CONTEXT * side) * math.exp(rng.normal(0, 0.17))
        return self._turned_view(results, source, np.array(size) / 2, scale, size, rng)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _covering(point: np.ndarray, photo: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The lowest and highest place for a photo's `point` at which the photo covers the most of the frame."""
    return np.sort([point, point + frame - photo], axis=0)
