"""The config that fine-tunes a trained detector on a user's own labels. No torch here."""

import math
from copy import deepcopy
from pathlib import Path

import numpy as np
from mmengine import Config

from sheepmm.errors import SheepError
from sheepmm.formats import Labels
from sheepmm.formats.names import flip_indices
from sheepmm.training import launch
from sheepmm.training.own_species import are_sheep_or_goats

RECIPE = launch.CONFIGS / "_base_/finetune_recipe.py"
CONFIG, DATA, REPORT = "config.py", "data", "report.html"
"""What a fine-tune keeps in its folder, besides checkpoints and the export."""
_HEADS = ("RetinaFaceHead", "SoftLabelFaceHead")
_FROZEN_STAGES = {"SheepFaceNetDet": 2, "GhostNet": 2}
"""A backbone's first stages take much of a step's time, and a small set has little to teach them."""
_LOSS_OF_SEVERAL_CLASSES = {"type": "QualityFocalLoss", "loss_weight": 4.0}
"""Four times the usual weight: the model already knows boxes and points, and has the classes to learn."""


def usual_steps(photos: int) -> int:
    """Two steps for each training photo, within limits that suit a CPU."""
    return min(max(2 * photos, 300), 3000)


def require_face_detector(source: Config, name: str | Path) -> None:
    if (source.model.get("bbox_head") or {}).get("type") not in _HEADS:
        raise SheepError(f"{name}: not a detector with one of sheepmm's face heads. Train it with `mim train sheepmm`.")


def finetune_config(source: Config, checkpoint: str | Path, train: Labels, folder: Path, steps: int) -> Config:
    """Train the model of `source` from `checkpoint`, at its own input size, on the split set in `folder`/data.

    `train` is that set's training part. It decides the head's classes and points, and the sizes of the faces in crops.
    """
    cfg = launch.read_config(RECIPE, needs="train_dataloader")
    size = _fit_step(source.test_pipeline)["size"]
    for pipeline in (cfg.test_pipeline, cfg.test_dataloader.dataset.pipeline):
        _fit_step(pipeline).update(_fit_step(source.test_pipeline))
    folder = folder.absolute()
    cfg.merge_from_dict(
        {
            "model": _model_for(train, source.model),
            "load_from": str(checkpoint),
            "work_dir": str(folder),
            "data_root": str(folder / DATA),
            "train_dataloader.dataset.dataset.data_root": str(folder / DATA),
            "train_dataloader.dataset.crop": _crop_for(train, size, cfg.train_dataloader.dataset.crop.size),
            "test_dataloader.dataset.data_root": str(folder / DATA),
            "test_evaluator.report": str(folder / REPORT),
            "train_cfg.max_iters": steps,
        }
    )
    warm_up = cfg.param_scheduler[0]
    warm_up.end = max(2, min(warm_up.end, steps // 5))
    settings = cfg.to_dict()
    return Config(settings, cfg_text=repr(settings), filename=str(folder / CONFIG))


def _fit_step(pipeline: list[dict]) -> dict:
    for step in pipeline:
        if step["type"] == "FitImage":
            return step
    raise SheepError("the model's config has no FitImage in its test_pipeline, so its input size is not known")


def _model_for(labels: Labels, trained: Config) -> dict:
    model = deepcopy(trained)
    for only_for_that_training in ("distiller", "train_cfg"):
        model.pop(only_for_that_training, None)
    for calibration in ("score_shift", "other_shift", "height_scale"):
        model.get("test_cfg", {}).pop(calibration, None)
    if model.backbone.type in _FROZEN_STAGES:
        model.backbone.frozen_stages = _FROZEN_STAGES[model.backbone.type]
    model.bbox_head.update(
        num_classes=len(labels.classes),
        num_points=len(labels.point_names),
        # Species outputs would take a user's cattle for "any other animal", and suppress them.
        species=bool(model.bbox_head.get("species")) and are_sheep_or_goats(labels),
    )
    if len(labels.classes) > 1 and model.bbox_head.type == "SoftLabelFaceHead":
        model.bbox_head.losses = {**model.bbox_head.get("losses", {}), "loss_cls": _LOSS_OF_SEVERAL_CLASSES}
    return model.to_dict()


def _crop_for(labels: Labels, size: int, crop_size: int) -> dict:
    """Crops show faces at about the sizes that they have in the model's input."""
    sides = [
        math.sqrt((face.box[2] - face.box[0]) * (face.box[3] - face.box[1])) * size / max(photo.width, photo.height)
        for photo in labels.photos
        for face in photo.faces
        if not face.ignore
    ]
    small, large = np.percentile(sides, [5, 95])
    smallest = round(np.clip(0.7 * small, 12, crop_size / 6))
    largest = round(np.clip(1.4 * large, 3 * smallest, 0.8 * crop_size))
    return dict(face_sides=(smallest, largest), flip=0.5 if may_be_mirrored(labels) else 0)


def may_be_mirrored(labels: Labels) -> bool:
    """Not if two points without partners could be a left and a right one, which a mirror would then confuse."""
    partners = flip_indices(labels.point_names, labels.mirror_pairs)
    unpaired = [name for at, name in enumerate(labels.point_names) if partners[at] == at and name != "nose"]
    return bool(labels.mirror_pairs) or len(unpaired) < 2
