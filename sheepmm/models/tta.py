"""Test-time augmentation that keeps the points."""

from dataclasses import replace
from typing import Any

from mmdet.models.test_time_augs import DetTTAModel
from mmdet.structures import DetDataSample
from mmengine import ConfigDict
from mmengine.registry import MODELS

from sheepmm.errors import SheepError
from sheepmm.evaluation.predictions import predicted_faces, predicted_instances
from sheepmm.faces import Faces
from sheepmm.runtime.decode import suppress


@MODELS.register_module()
class FaceTTAModel(DetTTAModel):
    """Merges the faces of a photo's views as the runtime merges candidates. A detector without points is mmdet's case.

    A mirrored view must have been flipped before it was padded, and needs `flip_indices` in its meta.
    """

    def __init__(self, tta_cfg: dict | None = None, **kwargs: Any) -> None:
        usual = dict(nms=dict(type="nms", iou_threshold=0.45), max_per_img=300)
        super().__init__(ConfigDict(usual | (tta_cfg or {})), **kwargs)

    def _merge_single_sample(self, data_samples: list[DetDataSample]) -> DetDataSample:
        merged = data_samples[0]
        if "keypoints" not in merged.pred_instances:
            return super()._merge_single_sample(data_samples)
        candidates = Faces.joined([_unmirrored_faces(view) for view in data_samples])
        faces = suppress(candidates, self.tta_cfg.nms.iou_threshold, self.tta_cfg.max_per_img)
        merged.pred_instances = predicted_instances(faces, merged.ori_shape, self.tta_cfg.nms.iou_threshold)
        return merged


def _unmirrored_faces(view: DetDataSample) -> Faces:
    """A view's faces in its photo. What looked like the left eye in a mirror is the right one."""
    faces = predicted_faces(view.pred_instances)
    if not view.get("flip"):
        return faces
    if view.flip_direction != "horizontal" or "flip_indices" not in view:
        raise SheepError('Points need a horizontal flip, and "flip_indices" among the meta_keys of tta_pipeline.')
    faces = faces.mapped((-1, 1), (view.ori_shape[1], 0))
    return replace(faces, boxes=faces.boxes[:, [2, 1, 0, 3]], keypoints=faces.keypoints[:, list(view.flip_indices)])
