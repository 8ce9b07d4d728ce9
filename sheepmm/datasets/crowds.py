"""Making a crowd of a photo, by pasting other animals' heads, ears and fleece over it."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from sheepmm.datasets.loading import FACE_KEYS, Results, joined_faces, shifted_faces

CLEAR, HIDDEN = 0.6, 0.15
"""A face with less than the first share of its box in sight becomes an ignore region; under the second, it goes."""


def crowded(
    scene: Results,
    draw_patch: Callable[[int], Results],
    rng: Generator,
    count: tuple[int, int] = (2, 7),
    sides: tuple[int, int] = (36, 150),
) -> Results:
    """The scene with between `count` patches pasted on, most of them against a face and of about its size.

    `draw_patch(side)` gives a square view with its faces. Patches without a face teach that a pasted edge is none.
    """
    scene = {**scene, "img": scene["img"].copy()}
    frame = np.array(scene["img"].shape[1::-1])
    for _ in range(rng.integers(*count, endpoint=True)):
        side, middle = np.exp(rng.uniform(*np.log(sides))), rng.uniform(0, frame)
        boxes = scene["gt_bboxes"][~scene["gt_ignore_flags"]]
        if len(boxes) and rng.random() < 0.7:
            near, far = rng.choice(boxes).reshape(2, 2)
            side = np.clip((far - near).max() * rng.uniform(1.1, 2), *sides)
            angle = rng.uniform(0, 2 * np.pi)
            reach = (far - near) / 2 + side * rng.uniform(0.1, 0.45)
            middle = (near + far) / 2 + reach * (np.cos(angle), np.sin(angle))
        side = int(min(side, frame.min()))
        x, y = np.clip(middle - side / 2, 0, frame - side).astype(int).tolist()
        scene = _pasted(scene, draw_patch(side), _blob(side, rng), x, y)
    return scene


def _blob(side: int, rng: Generator) -> np.ndarray:
    """(side, side) opacities in 0..1: an uneven disc with a soft edge."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    radii = side * rng.uniform(0.38, 0.48, len(angles))
    outline = side / 2 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    mask = cv2.fillPoly(np.zeros((side, side), np.float32), [outline.round().astype(np.int32)], 1)
    return cv2.GaussianBlur(mask, (0, 0), side * rng.uniform(0.005, 0.025))


def _pasted(scene: Results, patch: Results, opacity: np.ndarray, x: int, y: int) -> Results:
    """Draws on the scene's image."""
    area = np.s_[y : y + len(opacity), x : x + len(opacity)]
    scene["img"][area] = cv2.blendLinear(patch["img"], scene["img"][area], opacity, 1 - opacity)
    uncovered = np.ones(scene["img"].shape[:2], np.float32)
    uncovered[area] -= opacity
    if "tokens" in scene:  # the teacher did not see the patch, so it says nothing of what that covers
        in_sight = cv2.resize(uncovered, scene["tokens"].shape[1::-1], interpolation=cv2.INTER_AREA)
        scene = {**scene, "tokens": scene["tokens"] * (in_sight > CLEAR)[..., None]}
    return joined_faces([_seen_through(scene, uncovered), shifted_faces(_seen_through(patch, opacity), x, y)])


def _seen_through(results: Results, in_sight: np.ndarray) -> Results:
    """The faces, where `in_sight` tells how much of each pixel still shows."""
    boxes = results["gt_bboxes"].astype(int)
    shares = np.array([cv2.mean(in_sight[y1 : y2 + 1, x1 : x2 + 1])[0] for x1, y1, x2, y2 in boxes])
    points = results["gt_keypoints"].copy()
    places = points[..., :2].astype(int).clip(0, np.array(in_sight.shape[::-1]) - 1)
    covered = in_sight[places[..., 1], places[..., 0]] < 0.5
    points[..., 2] = np.where(covered, np.minimum(points[..., 2], 1), points[..., 2])
    faces = {**results, "gt_keypoints": points, "gt_ignore_flags": results["gt_ignore_flags"] | (shares < CLEAR)}
    return faces | {key: faces[key][shares >= HIDDEN] for key in FACE_KEYS}
