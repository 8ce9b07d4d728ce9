"""A trained model as the exporter sees it, and an exported model as mmengine's test loop sees it."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from mmengine import Config
from mmengine.model import BaseModel, revert_sync_batchnorm
from mmengine.registry import MODELS, init_default_scope
from torch import Tensor

import sheepmm.plugins  # noqa: F401
from sheepmm.deploy import stock_heads
from sheepmm.engine.checkpoints import read_checkpoint, require_fit
from sheepmm.errors import SheepError
from sheepmm.evaluation.predictions import predicted_instances
from sheepmm.faces import POINT_NAMES, SPECIES_AND_OTHER
from sheepmm.models.heads.retina_face_head import RetinaFaceHead
from sheepmm.runtime.backends import Session
from sheepmm.runtime.detector import FaceDetector
from sheepmm.runtime.model_file import ModelFile
from sheepmm.training.launch import import_custom_modules
from sheepmm.training.tracebacks import wrong_setting


class Exportable(BaseModel):
    """(N, H, W, 3) uint8 BGR to the model's raw output. `test_step` is the model's own."""

    def __init__(self, model: BaseModel, cfg: Config, dataset_meta: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        self.description = _describe(model, cfg, dataset_meta)
        steps = model.data_preprocessor
        normalises = getattr(steps, "_enable_normalize", False)
        self.mean = steps.mean.flatten() if normalises else torch.zeros(3)
        self.std = steps.std.flatten() if normalises else torch.ones(3)
        self.rgb = bool(getattr(steps, "_channel_conversion", False))
        self.description["normalisation"] = dict(mean=self.mean.tolist(), std=self.std.tolist(), rgb=self.rgb)

    def forward(self, image: Tensor, data_samples: Any = None, mode: str = "tensor") -> Tensor:
        # TensorRT can do nothing with 8 bits but cast them. Subtracting before the transposition lets a backend
        # that works channels-last skip that step, and `graph.fold_normalisation` removes the two after it.
        x = (image.float() - (self.mean.flip(0) if self.rgb else self.mean)).permute(0, 3, 1, 2)
        channel_order = [2, 1, 0] if self.rgb else [0, 1, 2]
        return self._network(x[:, channel_order] / self.std[:, None, None])

    @torch.no_grad()
    def reference(self, images: np.ndarray) -> np.ndarray:
        """The same output by way of the model's own preprocessor, so that the graph's normalisation is checked too."""
        data = dict(inputs=torch.from_numpy(images).permute(0, 3, 1, 2), data_samples={})
        return self._network(self.model.data_preprocessor(data, False)["inputs"]).numpy()

    def _network(self, x: Tensor) -> Tensor:
        # Once mmdeploy has loaded its rewriters for mmdet or mmpose, their `forward` ignores the mode.
        output = self.model._forward(x) if hasattr(self.model, "_forward") else self.model(x, None, mode="tensor")
        head = getattr(self.model, "bbox_head", None)
        return stock_heads.rows(head, output) if stock_heads.is_known(head) else output

    def test_step(self, data: Any) -> list:
        return self.model.test_step(data)


def build_model(cfg: Config) -> BaseModel:
    """The config's model, with random weights."""
    init_default_scope(cfg.get("default_scope") or "mmdet")
    import_custom_modules(cfg)
    try:
        return revert_sync_batchnorm(MODELS.build(deepcopy(cfg.model)))
    except Exception as error:
        if problem := wrong_setting(error):
            raise SheepError(problem) from error
        raise


def load_trained(cfg: Config, checkpoint: str | None) -> Exportable:
    """The config's model as it trained, not folded. Without a checkpoint, its weights are random."""
    model = build_model(cfg)
    meta = (cfg.get("test_dataloader") or {}).get("dataset", {}).get("metainfo", {})
    if checkpoint is not None:
        stored = read_checkpoint(checkpoint)
        require_fit(model, stored, checkpoint)
        spare = tuple(getattr(model, "training_only", ()))
        weights = {key.removeprefix("module."): value for key, value in stored.get("state_dict", stored).items()}
        model.load_state_dict({key: value for key, value in weights.items() if not key.startswith(spare)}, False)
        meta = stored.get("meta", {}).get("dataset_meta") or meta
    return Exportable(model, cfg, meta).eval()


def _describe(model: BaseModel, cfg: Config, dataset_meta: dict[str, Any]) -> dict[str, Any]:
    """The input's size, and all that the runtime needs to read the output. It does not read an mmpose head's."""
    if hasattr(model, "describe"):
        about = model.describe()
        return dict(about, shape=[None, about["size"], about["size"]])
    steps = {step["type"].rpartition(".")[2]: step for step in cfg.get("test_pipeline", [])}
    if "TopdownAffine" in steps:
        width, height = steps["TopdownAffine"]["input_size"]
        return dict(task="raw", size=max(width, height), shape=[None, height, width])
    head = _decodable_head(model)
    is_ours = isinstance(head, RetinaFaceHead)

    def names(key: str, count: int, usual: tuple[str, ...], stem: str) -> list[str]:
        """The dataset's names, else the usual ones, else numbered ones: the first set of the right length."""
        for known in (dataset_meta.get(key, ()), usual):
            if len(known) == count:
                return list(known)
        return [f"{stem}_{index}" for index in range(count)]

    return dict(
        **_input_size(steps),
        shape=[None, None, None],
        task="detect",
        classes=names("classes", head.num_classes, ("face",), "class"),
        point_names=names("point_names", head.num_points, POINT_NAMES, "point") if is_ours else [],
        **(stock_heads.cell_anchors(head) if stock_heads.is_anchor_free(head) else _anchors(head)),
        point_std=head.point_std if is_ours else 1,
        least_score=head.test_cfg.get("score_thr", 0),
        nms_pre=head.test_cfg["nms_pre"] if head.test_cfg.get("nms_pre", -1) > 0 else 1000,
        nms_iou=head.test_cfg["nms"]["iou_threshold"],
        max_faces=head.test_cfg.get("max_per_img", 300),
        species=list(SPECIES_AND_OTHER) if is_ours and head.species else [],
        second_look=head.test_cfg.get("second_look"),
        **({} if head.test_cfg.get("average_boxes", True) else {"average_boxes": False}),
    )


def _decodable_head(model: BaseModel) -> Any:
    head = getattr(model, "bbox_head", None)
    if isinstance(head, RetinaFaceHead) or stock_heads.is_known(head):
        return head
    raise SheepError(
        f"the runtime decodes RetinaFaceHead and the sigmoid heads of {stock_heads.FAMILIES}, but not "
        f"{type(head or model).__name__}. To export that with mmdeploy's own decoding, run: "
        "mim run sheepmm deploy detection_onnxruntime_dynamic.py CONFIG CHECKPOINT PHOTO"
    )


def _input_size(steps: dict[str, Any]) -> dict[str, Any]:
    if "FitImage" in steps:
        return dict(size=steps["FitImage"]["size"], step=steps["FitImage"].get("step"))
    resize = steps.get("Resize", {})
    if resize.get("keep_ratio") and isinstance(resize.get("scale"), list | tuple):
        short, long = sorted(resize["scale"])
        return dict(size=long if short == long else min(long, round(short * 4 / 3)))  # as a 4:3 photo comes out
    raise SheepError(
        'the config needs a top-level test_pipeline with dict(type="FitImage", size=N), or a Resize with keep_ratio'
    )


def _anchors(head: Any) -> dict[str, Any]:
    grid, coder = head.prior_generator, head.bbox_coder
    if type(coder).__name__ != "DeltaXYWHBBoxCoder" or any(coder.means):
        raise SheepError("the runtime decodes boxes as DeltaXYWHBBoxCoder does, with means of 0, and in no other way")
    return dict(
        strides=[stride for stride, _ in grid.strides],
        anchors=[level.tolist() for level in grid.base_anchors],
        box_stds=list(coder.stds),
    )


class ExportedDetector(BaseModel):
    def __init__(self, model: ModelFile, backend: str) -> None:
        super().__init__()
        self.detect = FaceDetector(model, model.description["least_score"], backend)

    def forward(self, inputs: list[Tensor], data_samples: Any = None, mode: str = "predict") -> list:
        for image, sample in zip(inputs, data_samples, strict=True):
            (sx, sy), (height, width) = sample.scale_factor, sample.ori_shape
            faces = self.detect(image.permute(1, 2, 0).cpu().numpy()).mapped((1 / sx, 1 / sy))
            sample.pred_instances = predicted_instances(faces, (height, width))
        return data_samples


class ExportedRecognizer(BaseModel):
    def __init__(self, model: ModelFile, backend: str) -> None:
        super().__init__()
        self.embed = Session(model, backend)

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "predict") -> list:
        columns = {"embedding": self.embed(inputs.permute(0, 2, 3, 1).cpu().numpy()), **data_samples}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
