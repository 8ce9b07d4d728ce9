"""The detector that holds a backbone, a neck and a face head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.models.detectors import SingleStageDetector
from mmdet.structures import DetDataSample
from mmengine.registry import MODELS
from torch import Tensor

from sheepmm.evaluation.predictions import in_photo
from sheepmm.faces import Faces
from sheepmm.models.face_batch import CachedFeatures, FaceBatch
from sheepmm.runtime.second_look import look_again


@MODELS.register_module()
class SingleStageFaceDetector(SingleStageDetector):
    """mmdet's single-stage detector, run channels-last (much faster for depthwise layers), with an optional teacher."""

    training_only = ("distiller.",)
    """A checkpoint needs these weights only to resume."""

    def __init__(self, *args: Any, distiller: dict | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.distiller = MODELS.build(distiller) if distiller else None
        self.to(memory_format=torch.channels_last)

    def loss(self, images: Tensor | CachedFeatures, samples: FaceBatch | Sequence[DetDataSample]) -> dict[str, Tensor]:
        if isinstance(images, CachedFeatures):
            return self.bbox_head.loss(self.neck(images), samples)
        images = images.contiguous(memory_format=torch.channels_last)
        stages = self.backbone(images)
        pyramid = self.neck(stages) if self.with_neck else stages
        tokens = samples.tokens if isinstance(samples, FaceBatch) else None
        # The teacher goes first: a GPU works through it while the CPU queues the head's many small operations.
        taught = {"loss_distill": self.distiller(images, (*stages, *pyramid), tokens)} if self.distiller else {}
        return {**self.bbox_head.loss(pyramid, samples), **taught}

    def predict(self, images: Tensor, samples: list[DetDataSample], rescale: bool = True) -> list[DetDataSample]:
        """With `test_cfg.second_look`, each face's crop is searched again at that many pixels, as the runtime does."""
        if not (self.test_cfg or {}).get("second_look"):
            return super().predict(images, samples, rescale)
        iou = self.bbox_head.test_cfg["nms"]["iou_threshold"]
        first_looks = self.bbox_head.faces(self.extract_feat(images))
        for image, faces, sample in zip(images, first_looks, samples, strict=True):
            sample.pred_instances = in_photo(self._look_again(image, faces), sample, rescale, iou)
        return samples

    def _look_again(self, image: Tensor, faces: Faces) -> Faces:
        settings, mean, std = self.bbox_head.test_cfg, self.data_preprocessor.mean, self.data_preprocessor.std

        def search(crop: np.ndarray) -> Faces:
            normalised = (torch.from_numpy(crop).to(image.device).permute(2, 0, 1) - mean) / std
            return self.bbox_head.faces(self.extract_feat(normalised[None]))[0]

        pixels = (image * std + mean).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()
        return look_again(pixels, faces, settings["second_look"], search, settings["nms"]["iou_threshold"])
