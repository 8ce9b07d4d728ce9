"""The RetinaFace head: class, box, and points that are each seen or hidden."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmcv.cnn import DepthwiseSeparableConvModule
from mmdet.registry import MODELS as MMDET_MODELS
from mmdet.registry import TASK_UTILS
from mmdet.structures import DetDataSample
from mmengine.model import BaseModule, bias_init_with_prob
from mmengine.registry import MODELS, DefaultScope
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.functional import conv2d, one_hot

from sheepmm.errors import SheepError
from sheepmm.evaluation.predictions import in_photo
from sheepmm.faces import OTHER_SPECIES, Faces
from sheepmm.models.face_batch import FaceBatch, box_centres
from sheepmm.models.heads.species_loss import species_errors
from sheepmm.models.layers.repconv import BN
from sheepmm.runtime.decode import suppress
from sheepmm.runtime.species import with_species

ANCHORS = {
    "type": "AnchorGenerator",
    "strides": [8, 16, 32],
    "base_sizes": [16, 64, 256],
    "scales": [1, 2],
    "ratios": [1.0],
    "centers": [(4, 4), (8, 8), (16, 16)],  # mmdet's center_offset is a share of the base size, not of the cell
}
CODER = {"type": "DeltaXYWHBBoxCoder", "target_stds": [0.1, 0.1, 0.2, 0.2]}


@MODELS.register_module()
class RetinaFaceHead(BaseModule):
    """Gives one (B, A, C + 4 + 3K) tensor: class logits, box deltas, then (dx, dy, visibility logit) for each point.

    Anchors are ordered by level, row, column and size. A point is its anchor's centre plus (dx, dy) times
    `point_std` times the anchor's size. The default losses are the paper's. It gives no anchors and no assignment, so
    those are RetinaFace's. `losses` maps any of `loss_cls`, `loss_bbox`, `loss_points` and `loss_visibility` to an
    mmdet loss. `train_cfg.other_score`, 0 by default, is the score that faces of other species learn.
    `test_cfg.average_boxes=False` suppresses plainly, as the paper does.

    With `species`, each row ends in three more logits: sheep, goat and any other animal. A face's score is then scaled
    by the chance that it is one of the first two, so `other_score` should be 1. Outside training,
    `test_cfg.score_shift` is added to the class logits and `test_cfg.other_shift` to the last, to calibrate them.
    `test_cfg.height_scale` scales each box's height.
    """

    point_std = 0.1
    default_losses: dict[str, dict] = {  # noqa: RUF012
        "loss_cls": {"type": "CrossEntropyLoss", "use_sigmoid": True},
        "loss_bbox": {"type": "SmoothL1Loss", "loss_weight": 0.5},
        "loss_points": {"type": "SmoothL1Loss", "loss_weight": 0.5},
        "loss_visibility": {"type": "CrossEntropyLoss", "use_sigmoid": True, "loss_weight": 0.5},
    }
    default_train_cfg: dict = {  # noqa: RUF012
        "assigner": {
            "type": "MaxIoUAssigner",
            "pos_iou_thr": 0.35,
            "neg_iou_thr": 0.35,
            "min_pos_iou": 1e-6,
            "gt_max_assign_all": False,
        },
        "neg_pos_ratio": 7,
    }

    def __init__(
        self,
        in_channels: int,
        num_classes: int = 1,
        num_points: int = 3,
        stacked_convs: int = 0,
        anchor_generator: dict = ANCHORS,
        bbox_coder: dict = CODER,
        losses: dict[str, dict] | None = None,
        norm_cfg: dict = BN,
        train_cfg: dict | None = None,
        test_cfg: dict | None = None,
        init_cfg: dict | list[dict] | None = None,
        species: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes, self.num_points, self.species = num_classes, num_points, species
        self.train_cfg = {**self.default_train_cfg, **(train_cfg or {})}
        self.test_cfg = {
            "score_thr": 0.001,
            "nms_pre": 1000,
            "nms": {"iou_threshold": 0.45},
            "max_per_img": 300,
            "average_boxes": True,
            **(test_cfg or {}),
        }
        with DefaultScope.overwrite_default_scope("mmdet"):  # these parts are mmdet's, in any package's config
            self.prior_generator = TASK_UTILS.build(anchor_generator)
            self.bbox_coder = TASK_UTILS.build(bbox_coder)
            self.assigner = TASK_UTILS.build(self.train_cfg["assigner"])
            for name, loss in {**self.default_losses, **(losses or {})}.items():
                self.add_module(name, MMDET_MODELS.build(loss))

        face_width, species_width = num_classes + 4 + 3 * num_points, OTHER_SPECIES + 1 if species else 0
        self.widths = [num_classes, 4, 3 * num_points, species_width]
        # Species have layers of their own, so that a checkpoint with them still fits a head without, and the reverse.
        self.levels: Any = nn.ModuleList()
        self.species_layers: Any = nn.ModuleList()
        for anchors in self.prior_generator.num_base_priors:
            tower = [
                DepthwiseSeparableConvModule(in_channels, in_channels, 3, padding=1, norm_cfg=norm_cfg)
                for _ in range(stacked_convs)
            ]
            output = nn.Conv2d(in_channels, anchors * face_width, 1)
            nn.init.normal_(output.weight, std=0.01)
            bias = torch.zeros(anchors, face_width)
            bias[:, :num_classes] = bias_init_with_prob(0.01)
            output.bias = nn.Parameter(bias.flatten())
            self.levels.append(nn.Sequential(*tower, output))
            if species:
                species_output = nn.Conv2d(in_channels, anchors * species_width, 1)
                nn.init.normal_(species_output.weight, std=0.01)
                self.species_layers.append(species_output)

    def forward(self, feats: Sequence[Tensor]) -> Tensor:
        rows = []
        for index, (level, x) in enumerate(zip(self.levels, feats, strict=True)):
            output = conv2d(level[:-1](x), *self._output_weights(index)).permute(0, 2, 3, 1)
            rows.append(output.reshape(output.shape[0], -1, sum(self.widths)))
        return torch.cat(rows, dim=1)

    def _output_weights(self, level: int) -> tuple[Tensor, Tensor]:
        """The weight and bias of one convolution that gives whole rows, calibrated unless the head is training."""
        layers = [self.levels[level][-1], *self.species_layers[level : level + 1]]
        anchors, channels = self.prior_generator.num_base_priors[level], layers[0].in_channels
        weight = torch.cat([layer.weight.reshape(anchors, -1, channels) for layer in layers], dim=1)
        bias = torch.cat([layer.bias.reshape(anchors, -1) for layer in layers], dim=1)
        if not self.training:
            shifts = np.zeros(sum(self.widths), np.float32)
            shifts[: self.num_classes] = self.test_cfg.get("score_shift", 0)
            if height_scale := self.test_cfg.get("height_scale"):
                shifts[self.num_classes + 3] = np.log(height_scale) / self.bbox_coder.stds[3]
            if self.species:
                shifts[-1] = self.test_cfg.get("other_shift", 0)
            bias = bias + torch.from_numpy(shifts).to(bias)
        return weight.reshape(-1, channels, 1, 1), bias.flatten()

    def loss(self, feats: Sequence[Tensor], samples: FaceBatch | Sequence[DetDataSample]) -> dict[str, Tensor]:
        truth = samples if isinstance(samples, FaceBatch) else FaceBatch.of_samples(samples, self.num_points)
        if truth.keypoints.shape[2] != self.num_points:
            found = truth.keypoints.shape[2]
            raise SheepError(f"The labels have {found} points a face: set model.bbox_head.num_points={found}.")
        raw = self(feats).float()
        with torch.autocast(raw.device.type, enabled=False):
            logits, deltas, points, species_logits = raw.split(self.widths, dim=-1)
            anchors, strides = self._anchors(feats)
            with torch.no_grad():
                matches, quality = self._assign(logits, deltas, anchors, strides, truth)
                photo, anchor = (matches >= 0).nonzero(as_tuple=True)
                face = matches[photo, anchor]
                targets = torch.zeros_like(logits)
                classes = one_hot(truth.labels[photo, face], self.num_classes + 1)
                classes = classes[:, :-1] + classes[:, -1:] * float(self.train_cfg.get("other_score", 0))
                targets[photo, anchor] = classes * quality[photo, anchor, None]
                in_region = _inside(box_centres(anchors), truth.ignored)
                counted = (matches >= 0) | ~in_region.any(1)
                counted = self._sample(logits, matches >= 0, counted)

            weights = quality[photo, anchor]
            total = weights.sum().clamp(min=1)
            anchors, boxes, keypoints = anchors[anchor], truth.boxes[photo, face], truth.keypoints[photo, face]
            points = points[photo, anchor].unflatten(1, (self.num_points, 3))
            located = (keypoints[..., 2] > 0) * weights[:, None]
            scale = self._point_scale(anchors, boxes)[:, None]
            losses = {
                "loss_cls": self._class_loss(logits.flatten(0, 1), targets.flatten(0, 1), counted.flatten(), total),
                "loss_bbox": self._box_loss(deltas[photo, anchor], anchors, boxes, weights, total),
                "loss_points": self.loss_points(
                    self._decode_points(anchors, points) / scale,
                    keypoints[..., :2] / scale,
                    located[..., None],
                    avg_factor=total,
                ),
                "loss_visibility": self.loss_visibility(
                    points[..., 2],
                    (keypoints[..., 2] == 2).float(),
                    located.amax(1, keepdim=True).expand_as(located),  # a face without points says nothing of them
                    avg_factor=total,
                ),
            }
            if self.species:
                errors = species_errors(species_logits, logits.detach(), matches, quality, in_region, truth)
                losses["loss_species"] = self.train_cfg.get("species_weight", 0.5) * errors.sum() / total
            return losses

    def predict(
        self, feats: Sequence[Tensor], samples: Sequence[DetDataSample], rescale: bool = False
    ) -> list[InstanceData]:
        iou = self.test_cfg["nms"]["iou_threshold"]
        return [in_photo(faces, sample, rescale, iou) for faces, sample in zip(self.faces(feats), samples, strict=True)]

    def faces(self, feats: Sequence[Tensor]) -> list[Faces]:
        """Each image's faces, in the pixels of the network's input."""
        anchors, _ = self._anchors(feats)
        iou, most = self.test_cfg["nms"]["iou_threshold"], self.test_cfg["max_per_img"]
        average = self.test_cfg["average_boxes"]
        return [suppress(self._candidates(rows, anchors), iou, most, average) for rows in self(feats).float()]

    def _candidates(self, raw: Tensor, anchors: Tensor) -> Faces:
        scores = raw[:, : self.num_classes].flatten().sigmoid()
        scores, hits = scores.topk(min(self.test_cfg["nms_pre"], int((scores >= self.test_cfg["score_thr"]).sum())))
        rows, labels = hits // self.num_classes, hits % self.num_classes
        _, deltas, points, species_logits = raw[rows].split(self.widths, dim=-1)
        points = points.unflatten(1, (self.num_points, 3))
        keypoints = torch.cat([self._decode_points(anchors[rows], points), points[..., 2:].sigmoid()], dim=-1)
        boxes = self.bbox_coder.decode(anchors[rows], deltas)
        columns: list[Any] = [tensor.detach().cpu().numpy() for tensor in (boxes, scores, keypoints, labels)]
        faces = Faces(*columns)
        faces = with_species(faces, species_logits.detach().cpu().numpy())
        return faces[faces.scores >= self.test_cfg["score_thr"]]

    def _anchors(self, feats: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """(A, 4) boxes, and the (A,) stride of each."""
        levels = self.prior_generator.grid_priors([x.shape[2:] for x in feats], device=feats[0].device)
        strides = [x.new_full(x.shape[:1], s[0]) for x, s in zip(levels, self.prior_generator.strides, strict=True)]
        return torch.cat(levels), torch.cat(strides)

    def _decode_points(self, anchors: Tensor, points: Tensor) -> Tensor:
        sizes = anchors[:, 2:] - anchors[:, :2]
        return box_centres(anchors)[:, None] + points[..., :2] * self.point_std * sizes[:, None]

    def _assign(
        self, logits: Tensor, deltas: Tensor, anchors: Tensor, strides: Tensor, truth: FaceBatch
    ) -> tuple[Tensor, Tensor]:
        """For each of (B, A) anchors, its face or -1, and the score that it should give."""
        matches = []
        for boxes, labels in zip(truth.boxes, truth.labels, strict=True):
            real = (labels >= 0).nonzero()[:, 0]
            found = self.assigner.assign(
                InstanceData(priors=anchors), InstanceData(bboxes=boxes[real], labels=labels[real])
            )
            matches.append(torch.cat([real.new_full((1,), -1), real])[found.gt_inds.clamp(min=0)])
        return torch.stack(matches), torch.ones_like(logits[..., 0])

    def _sample(self, logits: Tensor, positive: Tensor, counted: Tensor) -> Tensor:
        """Keep the positives and each photo's hardest negatives. mmdet's OHEM sampler serves only RoI heads."""
        hardness = logits.amax(-1).masked_fill(positive | ~counted, -torch.inf)
        rank = hardness.argsort(1, descending=True).argsort(1)
        quota = self.train_cfg["neg_pos_ratio"] * positive.sum(1, keepdim=True).clamp(min=1)
        return positive | (counted & (rank < quota))

    def _class_loss(self, logits: Tensor, targets: Tensor, counted: Tensor, total: Tensor) -> Tensor:
        return self.loss_cls(logits, targets, counted[:, None].expand_as(logits), avg_factor=total)

    def _box_loss(self, deltas: Tensor, anchors: Tensor, boxes: Tensor, weights: Tensor, total: Tensor) -> Tensor:
        return self.loss_bbox(deltas, self.bbox_coder.encode(anchors, boxes), weights[:, None], avg_factor=total)

    def _point_scale(self, anchors: Tensor, boxes: Tensor) -> Tensor:
        """The length that point errors are measured in."""
        return self.point_std * (anchors[:, 2:] - anchors[:, :2])


def _inside(points: Tensor, regions: Tensor) -> Tensor:
    """(A, 2) and (B, R, 4) to (B, R, A): whether each point lies in each of a photo's regions."""
    return ((points > regions[:, :, None, :2]) & (points < regions[:, :, None, 2:])).all(-1)
