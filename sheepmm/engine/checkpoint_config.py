"""The config that runs a detector's checkpoint, from the checkpoint alone."""

from typing import Any

from mmengine import Config
from mmengine.runner.checkpoint import CheckpointLoader

from sheepmm.engine.plain_config import NotData, checked, checked_scope, read_settings
from sheepmm.errors import SheepError
from sheepmm.weights import find_checkpoint
from sheepmm.weights.index import config_if_shipped

_ADVICE = "Name a config that you trust: DetInferencer(CONFIG, CHECKPOINT)"


def detector_config(weights: str) -> Config:
    """A shipped model's config, or the model and test pipeline that training stored in the file, read as data.

    Build the result inside `sheepmm.engine.compat.registered_classes_only`.
    """
    trusted = None if "://" in weights else config_if_shipped(find_checkpoint(weights))
    try:
        return _for_inference(Config.fromfile(trusted).to_dict() if trusted else _stored_settings(weights))
    except NotData as problem:
        raise SheepError(f"{weights}: in its config, {problem}, which could run code. {_ADVICE}") from None
    except (AttributeError, KeyError, TypeError):
        raise SheepError(f"{weights}: its config is not a detector's, with a test pipeline. {_ADVICE}") from None


def _stored_settings(weights: str) -> dict[str, Any]:
    text = CheckpointLoader.load_checkpoint(weights, "cpu").get("meta", {}).get("cfg")
    if not text:
        raise SheepError(f"{weights}: holds weights but no config. {_ADVICE}")
    if (settings := read_settings(text)) is None:
        raise SheepError(f"{weights}: its config is more than plain settings, so it could run code. {_ADVICE}")
    return settings


def _for_inference(settings: dict[str, Any]) -> Config:
    """The stored datasets and visualiser are left out: they name paths and services on the trainer's machine."""
    scope = checked_scope(settings)
    if scope == "mmpose":
        raise SheepError("This checkpoint holds an mmpose model. Run it with MMPoseInferencer and its config.")
    dataset = settings["test_dataloader"]["dataset"]
    while "pipeline" not in dataset:
        dataset = dataset["dataset"]
    pipeline = checked(dataset["pipeline"], "pipeline")
    has_faces = any(step["type"] == "PackFaces" for step in pipeline)
    return Config(
        dict(
            default_scope=scope,
            model=checked(dict(settings["model"]), "model"),
            test_dataloader=dict(dataset=dict(type="BaseDetDataset", pipeline=pipeline)),
            visualizer=dict(type="FaceVisualizer" if has_faces else "DetLocalVisualizer", name="visualizer"),
        )
    )
