"""From the detector's raw output to faces. Only anchors over the threshold are decoded, in float32."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from sheepmm.faces import Faces, box_iou
from sheepmm.runtime.species import with_species

MAX_LOG_RATIO = abs(math.log(16 / 1000))  # as mmdet's DeltaXYWHBBoxCoder
VOTER_SCORE, VOTER_IOU = 0.5, 0.6
CLOSE_UP_SHARE, CLOSE_UP_IOU = 0.4, 0.25
"""Two boxes that each fill over the first share of the frame are one face if they overlap by over the second."""


class Decoder:
    """Decodes rows of class logits, four box deltas and (dx, dy, visibility logit) a point and any species logits."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._levels = list(zip(description["strides"], description["anchors"], strict=True))
        self._classes = len(description["classes"])
        self._points = len(description["point_names"])
        self._box_stds = np.array(description["box_stds"], np.float32)
        self._point_std = description["point_std"]
        self._candidates = description["nms_pre"]
        self._anchors = lru_cache(64)(self._make_anchors)

    def __call__(self, raw: np.ndarray, height: int, width: int, score: float) -> Faces:
        """The candidates of one (A, C + 4 + 3K + S) output that reach `score`, in the input's pixels."""
        logits = raw[:, : self._classes].ravel()
        least = -math.inf if score <= 0 else math.inf if score >= 1 else math.log(score / (1 - score))
        hits = np.flatnonzero(logits >= least)
        if len(hits) > self._candidates:
            hits = hits[np.argpartition(-logits[hits], self._candidates)[: self._candidates]]
        rows, labels = np.divmod(hits, self._classes)
        anchors, values = self._anchors(height, width)[rows], raw[rows, self._classes :]
        centres, sides = anchors[:, :2], anchors[:, 2:]

        deltas = values[:, :4] * self._box_stds
        middle = centres + deltas[:, :2] * sides
        half = np.exp(deltas[:, 2:].clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)) * (sides / 2)
        points, species_logits = np.hsplit(values[:, 4:], [3 * self._points])
        points = points.reshape(len(rows), self._points, 3)
        points[..., :2] = centres[:, None] + points[..., :2] * (sides * self._point_std)[:, None]
        points[..., 2] = _sigmoid(points[..., 2])
        faces = Faces(np.concatenate([middle - half, middle + half], 1), _sigmoid(logits[hits]), points, labels)
        if not species_logits.size:
            return faces
        faces = with_species(faces, species_logits)
        return faces[faces.scores >= score]

    def _make_anchors(self, height: int, width: int) -> np.ndarray:
        """(A, 4) of centre and size, ordered by level, row, column, anchor."""
        levels = []
        for stride, first_cell in self._levels:
            x, y = np.meshgrid(np.arange(0, width, stride), np.arange(0, height, stride))
            levels.append((np.stack([x, y, x, y], -1)[:, :, None] + first_cell).reshape(-1, 4))
        near, far = np.hsplit(np.concatenate(levels), 2)
        return np.hstack([(near + far) / 2, far - near]).astype(np.float32)


def suppress(faces: Faces, iou: float, most: int, average: bool = True) -> Faces:
    """Greedy non-maximum suppression across classes: the best `most` faces, best first.

    With `average`, a face's box and points are the mean of its own and of the confident candidates that nearly coincide
    with it, which is more exact than any one of them. A face is the same under every threshold up to `VOTER_SCORE`.
    """
    ranked = faces[np.argsort(-faces.scores, kind="stable")]
    corners, sides = ranked.boxes[:, :2], ranked.boxes[:, 2:] - ranked.boxes[:, :2]
    falling = np.arange(len(ranked), 0, -1, dtype=np.float32)  # OpenCV would drop a score of 0
    survivors = cv2.dnn.NMSBoxes(np.hstack([corners, sides]).tolist(), falling.tolist(), 0, iou)
    kept = ranked[np.array(survivors[:most], int)]
    return _averaged(kept, ranked, iou) if average else kept


def _averaged(kept: Faces, candidates: Faces, iou: float) -> Faces:
    """A candidate has no vote for a face if a better face has suppressed it. Both come best first."""
    sure, voters = int((kept.scores >= VOTER_SCORE).sum()), int((candidates.scores >= VOTER_SCORE).sum())
    if sure == voters:
        return kept
    overlaps = box_iou(kept.boxes[:sure], candidates.boxes[:voters])
    suppressing = overlaps > iou
    is_free = suppressing.cumsum(axis=0) == suppressing
    votes = (is_free & (overlaps > VOTER_IOU)) * candidates.scores[:voters] ** 2
    voted = np.flatnonzero(votes.any(axis=1))  # a box without area overlaps nothing, not even itself
    weights = votes[voted] / votes[voted].sum(axis=1, keepdims=True)
    boxes, keypoints = kept.boxes.copy(), kept.keypoints.copy()
    boxes[voted] = weights @ candidates.boxes[:voters]
    keypoints[voted] = np.einsum("fv,vkc->fkc", weights, candidates.keypoints[:voters])
    return replace(kept, boxes=boxes, keypoints=keypoints)


def within_frame(faces: Faces, size: tuple[int, int], iou: float) -> Faces:
    """Cut the boxes to a frame of this (width, height). The faces come best first.

    Two boxes that survived suppression can then coincide, as around a face that fills the frame. So each confident face
    goes if a better one overlaps it by more than `iou`, or by less where both boxes fill much of the frame.
    """
    faces = replace(faces, boxes=faces.boxes.clip(0, np.array([*size, *size], np.float32)))
    confident = faces.boxes[faces.scores >= VOTER_SCORE]
    if len(confident) < 2:
        return faces
    is_close_up = (confident[:, 2:] - confident[:, :2]).prod(axis=1) > CLOSE_UP_SHARE * size[0] * size[1]
    limits = np.where(is_close_up[:, None] & is_close_up, min(iou, CLOSE_UP_IOU), iou)
    repeats = np.flatnonzero(np.tril(box_iou(confident, confident) > limits, -1).any(axis=1))
    return faces[np.delete(np.arange(len(faces)), repeats)] if len(repeats) else faces


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # cannot overflow
