"""The teacher's cached tokens, with a stand-in teacher whose token is its cell's mean colour."""

import cv2
import numpy as np
import pytest
import torch
from mmengine.registry import DATASETS, MODELS, init_default_scope

import sheepmm.plugins  # noqa: F401
from sheepmm.datasets.photometric import RandomFeatureless
from sheepmm.media.images import write_image
from sheepmm.models.distiller import FeatureDistiller
from sheepmm.models.face_batch import stack_faces


@MODELS.register_module(force=True)
class MeanColours(torch.nn.Module):
    def forward(self, images):
        return (torch.nn.functional.avg_pool2d(images, 16),)


@pytest.fixture
def build(tmp_path):
    init_default_scope("mmdet")
    for seed in range(3):
        colours = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
        write_image(tmp_path / f"photos/{seed}.png", cv2.resize(colours, (200, 150 - 20 * seed)))
    tokens = dict(
        backbone=dict(type="MeanColours"),
        data_preprocessor=dict(type="FaceDataPreprocessor"),
        folder=str(tmp_path / "tokens"),
        channels=3,
    )
    photos = dict(type="PhotoFolderDataset", folders=[str(tmp_path / "photos")], one_face=True)
    crop = dict(size=160, on_face=0, photo_sides=(250, 500), degrees=30, stretch=0.2)
    return lambda **more: DATASETS.build(
        dict(type="FaceMosaicDataset", dataset=photos, crop=crop, tokens=tokens, **more)
    )


@pytest.mark.parametrize("settings", [dict(mosaic=0), dict(mosaic=1), dict(crowd=1)])
def test_each_cell_of_a_view_has_the_token_of_what_it_shows(build, settings):
    np.random.seed(0)
    dataset = build(**settings)
    mean, directions = dataset.tokens._reduction
    errors = []
    for item in (dataset[0] for _ in range(20)):
        colours = cv2.resize(item["img"], (10, 10), interpolation=cv2.INTER_AREA)
        taught = item["tokens"] @ np.linalg.inv(directions) + mean
        errors += np.abs(taught - colours)[item["tokens"].any(-1)].max(-1).tolist()
    assert len(errors) > 500 and np.median(errors) < 3 and np.percentile(errors, 90) < 30


def test_the_teacher_reads_a_photo_once_and_again_when_it_changes(build, tmp_path):
    photo = tmp_path / "photos/0.png"
    first, again = build().tokens(str(photo)), build().tokens
    again._features = None
    assert (again(str(photo)) == first).all()
    write_image(photo, np.zeros((64, 64, 3), np.uint8))
    assert build().tokens(str(photo)).shape == (8, 8, 3)


def test_the_distiller_learns_only_where_the_teacher_has_a_token(build):
    np.random.seed(0)
    view = build()[0]
    blank = RandomFeatureless(prob=1)(view)
    assert not len(blank["gt_bboxes"]) and np.abs(np.diff(blank["img"].astype(int), axis=0)).max() < 20
    batch, maps = stack_faces([view, blank]), torch.randn(2, 8, 10, 10, requires_grad=True)
    FeatureDistiller(8, teacher_channels=3)(batch["inputs"], [maps], batch["data_samples"].tokens).backward()
    assert maps.grad[0].any() and not maps.grad[1].any()
