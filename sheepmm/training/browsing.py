"""Pictures of what a recipe feeds a detector."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sheepmm.errors import SheepError
from sheepmm.files import require_writable
from sheepmm.training import launch

if TYPE_CHECKING:
    from mmengine import Config


def draw_training_views(cfg: "Config", folder: Path, count: int) -> None:
    """Write `count` augmented views with their labels into `folder`, taking the recipe's datasets in turn."""
    if cfg.model.get("type") == "SheepFaceNetRec":
        raise SheepError("A recogniser's training crops have no boxes or points to draw.")
    if cfg.get("default_scope") == "mmpose":
        raise SheepError("For an mmpose config, use mmpose's script: mim run sheepmm stock mmpose browse_dataset")
    launch.require_data(cfg, "train_dataloader")
    require_writable(folder)
    launch.import_custom_modules(cfg)

    from mmengine.registry import DATASETS, init_default_scope
    from mmengine.runner import set_random_seed

    from sheepmm.datasets.loading import packed
    from sheepmm.evaluation import FaceVisualizer

    init_default_scope(cfg.get("default_scope") or "mmdet")
    set_random_seed(cfg.get("randomness", {}).get("seed"))
    datasets = [DATASETS.build(settings) for settings in _picture_datasets(cfg.train_dataloader.dataset)]
    visualizer = FaceVisualizer()
    for number in range(count):
        dataset = datasets[number % len(datasets)]
        item = packed(dataset[np.random.randint(len(dataset))])
        image = item["inputs"].permute(1, 2, 0).numpy()[..., ::-1].astype(np.uint8)
        visualizer.dataset_meta = dataset.metainfo
        visualizer.add_datasample("view", image, item["data_samples"], out_file=str(folder / f"{number:03}.jpg"))


def _picture_datasets(settings: dict) -> list[dict]:
    """A dataset's parts that give pictures: the views behind cached features, and each of several that are joined."""
    if settings["type"] == "CachedFeatureDataset":
        return _picture_datasets(settings["dataset"])
    if "datasets" in settings:
        return [part for joined in settings["datasets"] for part in _picture_datasets(joined)]
    return [{key: value for key, value in settings.items() if key != "tokens"}]  # a picture needs no teacher
