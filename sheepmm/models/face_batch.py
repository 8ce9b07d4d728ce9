"""A batch's labels as a few padded tensors, so that losses need no loop over photos.

Loader workers can build it (`collate_fn=dict(type="stack_faces")`). A `DetDataSample` for each photo costs the
training process about a millisecond to receive, which is more than a GPU needs to learn from that photo.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from mmdet.models.data_preprocessors import DetDataPreprocessor
from mmdet.structures import DetDataSample
from mmdet.structures.bbox import get_box_tensor
from mmengine.model import ImgDataPreprocessor
from mmengine.registry import FUNCTIONS, MODELS
from torch import Tensor

from sheepmm.faces import UNKNOWN_SPECIES


def box_centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


class CachedFeatures(NamedTuple):
    """A batch that the backbone has already read: its one (B, C, H, W) map, in place of the images."""

    map: Tensor


class FaceBatch(NamedTuple):
    """G is the most faces in any photo, and at least 1.

    boxes:     (B, G, 4) x1 y1 x2 y2.
    labels:    (B, G). -1 is padding. One past the last class is another species: it teaches boxes and points, and
               the head's `other_score`.
    keypoints: (B, G, K, 3) x y and COCO's v.
    ignored:   (B, R, 4) regions that are neither face nor background, padded with empty boxes.
    species:   (B, G) indices into `SPECIES`, `OTHER_SPECIES`, or -1 where it is not known.
    ignored_species: (B, R) the same for whatever faces each ignored region holds.
    tokens:    (B, rows, columns, C) what a teacher saw in each cell, or zeros. Most recipes have none.
    """

    boxes: Tensor
    labels: Tensor
    keypoints: Tensor
    ignored: Tensor
    species: Tensor
    ignored_species: Tensor
    tokens: Tensor | None = None

    @classmethod
    def of_samples(cls, samples: Sequence[DetDataSample], num_points: int) -> "FaceBatch":
        """Labels without keypoints, from mmdet's own loaders, count as faces without points."""
        rows = []
        for sample in samples:
            faces = sample.gt_instances
            boxes = get_box_tensor(faces.bboxes)
            if "keypoints" in faces:
                points = torch.cat([faces.keypoints, faces.keypoints_visible[..., None]], dim=-1)
            else:
                points = boxes.new_zeros(len(boxes), num_points, 3)
            ignored = sample.get("ignored_instances")
            regions = get_box_tensor(ignored.bboxes) if ignored else boxes[:0]
            species = faces.get("species", torch.full_like(faces.labels, UNKNOWN_SPECIES))
            region_species = faces.labels.new_full((len(regions),), UNKNOWN_SPECIES)
            rows.append(cls(boxes, faces.labels, points, regions, species, region_species))
        return cls.of_rows(rows)

    @classmethod
    def of_rows(cls, rows: Sequence["FaceBatch"]) -> "FaceBatch":
        """Pad and stack each photo's labels, which lack the B axis. Boxes without area become padding."""
        fills = (0, -1, 0, 0, UNKNOWN_SPECIES, UNKNOWN_SPECIES)
        *columns, tokens = zip(*rows, strict=True)
        batch = cls(*(_padded(column, fill) for column, fill in zip(columns, fills, strict=True)))
        if tokens[0] is not None:
            batch = batch._replace(tokens=torch.stack(tokens))
        has_area = (batch.boxes[..., 2:] > batch.boxes[..., :2]).all(-1)
        return batch._replace(labels=batch.labels.where(has_area, -1))


def _padded(column: Sequence[Tensor], fill: int) -> Tensor:
    longest = max(1, *map(len, column))
    padded = column[0].new_full((len(column), longest, *column[0].shape[1:]), fill)
    for target, values in zip(padded, column, strict=True):
        target[: len(values)] = values
    return padded


@FUNCTIONS.register_module()
def stack_faces(photos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Collate equally sized pipeline results that have not been through `PackFaces`, or cached `features`."""
    key = "features" if "features" in photos[0] else "img"
    inputs = torch.utils.data.default_collate([np.ascontiguousarray(photo[key]) for photo in photos])
    return {"inputs": inputs.permute(0, 3, 1, 2), "data_samples": FaceBatch.of_rows(list(map(_labels_of, photos)))}


def _labels_of(photo: dict[str, Any]) -> FaceBatch:
    keys = ("gt_bboxes", "gt_bboxes_labels", "gt_keypoints", "gt_species", "gt_ignore_flags")
    boxes, labels, keypoints, species, ignored = (torch.from_numpy(photo[key]) for key in keys)
    kept = ~ignored
    faces = FaceBatch(boxes[kept], labels[kept], keypoints[kept], boxes[ignored], species[kept], species[ignored])
    return faces._replace(tokens=torch.from_numpy(photo["tokens"])) if "tokens" in photo else faces


@MODELS.register_module()
class FaceDataPreprocessor(DetDataPreprocessor):
    """mmdet's preprocessor, which also takes what `stack_faces` gives. Half-precision inputs are features."""

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if not isinstance(data.get("data_samples"), FaceBatch):
            return super().forward(data, training)
        if data["inputs"].dtype == torch.float16:
            data = self.cast_data(data)
            return {**data, "inputs": CachedFeatures(data["inputs"].float())}
        return ImgDataPreprocessor.forward(self, data, training)
