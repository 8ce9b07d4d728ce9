"""Between a data sample's instances and Faces."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData

from sheepmm.faces import Faces
from sheepmm.runtime.decode import within_frame


def predicted_faces(instances: Any) -> Faces:
    """Convert an InstanceData, or its dict. A detector without points, such as RetinaNet, gives K = 0."""

    def array(name: str) -> np.ndarray:
        return _array(instances.get(name))

    scores = array("scores")
    points = np.zeros((len(scores), 0, 3), np.float32)
    if "keypoints" in instances:
        points = np.concatenate([array("keypoints"), array("keypoint_scores")[..., None]], -1)
    faces = Faces(array("bboxes"), scores, points, array("labels").astype(np.int64))
    return replace(faces, species=array("species").astype(np.int64)) if "species" in instances else faces


def labelled_faces(instances: InstanceData) -> Faces:
    """Convert `gt_instances` or `ignored_instances`. Every point that has a place counts as seen."""
    if "bboxes" not in instances:
        return Faces()
    boxes = _array(instances.bboxes)
    points = np.zeros((len(boxes), 0, 3), np.float32)
    if "keypoints" in instances:
        points = np.concatenate([_array(instances.keypoints), _array(instances.keypoints_visible)[..., None] > 0], -1)
    return Faces(boxes, np.ones(len(boxes), np.float32), points, _array(instances.labels).astype(np.int64))


def _array(values: Any) -> np.ndarray:
    """From an array, a tensor or mmdet's boxes, which keep theirs in `tensor`."""
    return torch.as_tensor(getattr(values, "tensor", values)).detach().float().cpu().numpy()


def predicted_instances(faces: Faces, shape: tuple[int, int], iou: float = 1.0) -> InstanceData:
    """The way back, with the faces cut to a photo of this (height, width), as `within_frame` does."""
    faces = within_frame(faces, shape[::-1], iou)
    return InstanceData(
        bboxes=torch.from_numpy(faces.boxes),
        scores=torch.from_numpy(faces.scores),
        labels=torch.from_numpy(faces.labels),
        species=torch.from_numpy(faces.species),
        keypoints=torch.from_numpy(faces.keypoints[..., :2]),
        keypoint_scores=torch.from_numpy(faces.keypoints[..., 2]),
    )


def in_photo(faces: Faces, sample: Any, rescale: bool, iou: float) -> InstanceData:
    """The instances of faces found in a data sample's input. With `rescale`, they are in its photo's own pixels."""
    if not rescale:
        return predicted_instances(faces, sample.img_shape, iou)
    sx, sy = sample.scale_factor
    return predicted_instances(faces.mapped((1 / sx, 1 / sy)), sample.ori_shape, iou)
