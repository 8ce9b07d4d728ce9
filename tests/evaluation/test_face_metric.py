from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.dataset import BaseDataset
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData
from PIL import Image

from sheepmm.errors import SheepError
from sheepmm.evaluation import FaceMetric, FaceNME, FaceVisualizer
from sheepmm.evaluation.predictions import in_photo
from sheepmm.evaluation.visualizer import FaceVisualizationHook
from sheepmm.faces import Faces
from sheepmm.media.images import read_image

BOX, POINTS = [20, 30, 50, 70], [[30, 40, 2], [0, 0, 0], [35, 60, 2]]


def sample(points=True, dtype=torch.float32):
    """One face, found with its points 5 pixels off, and a weak false alarm."""
    found = InstanceData(
        bboxes=torch.tensor([BOX, [70, 70, 90, 90]], dtype=dtype),
        scores=torch.tensor([0.9, 0.2], dtype=dtype),
        labels=torch.zeros(2, dtype=torch.long),
    )
    if points:
        found.keypoints = torch.tensor([[[33, 44], [45, 40], [35, 65]]] * 2, dtype=dtype)
        found.keypoint_scores = torch.tensor([[0.9, 0.1, 0.9]] * 2, dtype=dtype)
    return DetDataSample(metainfo=dict(instances=[dict(bbox=BOX, keypoints=POINTS)]), pred_instances=found)


def evaluate(one, **settings):
    return Evaluator([FaceMetric(**settings)]).offline_evaluate([one])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_keys_and_units(dtype):
    perfect = {f"face/{name}": 100 for name in ("AP50", "AP50_95", "precision", "recall", "F1", "visibility")}
    by_points = {"face/NME": 10, "face/OKS_AP50": 100, "face/OKS_AP50_95": 100}
    assert evaluate(sample(dtype=dtype)) == pytest.approx(perfect | by_points)
    assert evaluate(sample(), oks_sigmas=[0.1] * 3)["face/OKS_AP50_95"] == pytest.approx(60)  # an OKS of 0.77
    assert evaluate(sample(), threshold=0.1)["face/precision"] == 50


def test_a_detector_without_points_has_ap_and_no_nme():
    figures = evaluate(sample(points=False))
    assert figures["face/AP50"] == 100
    assert np.isnan([figures["face/NME"], figures["face/OKS_AP50"]]).all()


def test_a_pipeline_that_drops_the_labels_is_named():
    with pytest.raises(SheepError, match="meta_keys"):
        evaluate(DetDataSample(pred_instances=sample().pred_instances))


def test_the_report_cannot_take_the_place_of_labels():
    with pytest.raises(SheepError, match=r"ends in \.html"):
        FaceMetric(report="val.json")


def test_top_down_nme_equals_the_detectors_and_prefers_points_by_people():
    def crop(labelled_by, shift):
        label = dict(bbox=[20, 30, 30, 40], keypoints=np.ravel(POINTS), labelled_by=labelled_by)
        return dict(
            raw_ann_info=label, pred_instances=dict(keypoints=sample().pred_instances.keypoints.numpy() + shift)
        )

    metric = FaceNME()
    metric.process(None, [crop("people", 0), crop("model", 9)])
    assert metric.evaluate(2) == {"face/NME": pytest.approx(evaluate(sample())["face/NME"])}


def test_the_visualiser_keeps_colours_and_draws_only_confident_faces_and_seen_points(tmp_path):
    red = np.full((100, 100, 3), (200, 0, 0), np.uint8)
    FaceVisualizer("drawing").add_datasample("x", red, data_sample=sample(), out_file=str(tmp_path / "x.png"))
    changed = (read_image(tmp_path / "x.png") != (0, 0, 200)).any(-1)
    assert changed[50, 20] and changed[44, 33]
    assert not changed[40, 45] and not changed[75:, 60:].any()


def test_show_dir_keeps_namesakes_apart_reads_avif_and_never_replaces_a_photo(tmp_path):
    paths = [tmp_path / name for name in ("photos/a/1.jpg", "photos/b/1.jpg", "photos/c.avif")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (100, 100)).save(path)
    dataset = BaseDataset(lazy_init=True, serialize_data=False)
    dataset.load_data_list = lambda: [dict(img_path=str(path)) for path in paths]
    runner = SimpleNamespace(test_dataloader=SimpleNamespace(dataset=dataset), work_dir=tmp_path, timestamp="")
    samples = [sample().new(metainfo=dict(img_path=str(path))) for path in paths]
    FaceVisualizer.get_instance("show_dir")

    def show(folder):
        hook = FaceVisualizationHook(draw=True, test_out_dir=folder)
        hook.before_test_epoch(runner)
        hook.after_test_iter(runner, 0, {}, samples)

    show("out"), show("out")
    assert all(read_image(tmp_path / "out" / name).any() for name in ("a/1.jpg", "b/1.jpg", "c.jpg"))
    with pytest.raises(SheepError, match="not an earlier output"):
        show("photos")
    assert not read_image(paths[0]).any()


def test_two_boxes_that_coincide_inside_the_photo_are_one_face():
    boxes = np.float32([[-100, 0, 100, 100], [0, -100, 100, 200]])
    faces = Faces(boxes, np.float32([0.9, 0.8]), np.zeros((2, 3, 3), np.float32), np.zeros(2, np.int64))
    assert in_photo(faces, SimpleNamespace(img_shape=(100, 100)), False, 0.45).bboxes.tolist() == [[0, 0, 100, 100]]
