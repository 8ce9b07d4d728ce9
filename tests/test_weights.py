import json
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest

from sheepmm import FaceDetector
from sheepmm.cli import main
from sheepmm.media.images import list_images
from sheepmm.media.video import Video
from sheepmm.runtime.openvino_model import gains_from_int8
from sheepmm.weights import shipped

DETECTORS = ["fast", "retina_ghost"]
BEST_PEER = dict(AP50=90.1, AP50_95=59.5, F1=87.5)


@pytest.mark.parametrize("suffix", [".onnx", ".pth"])
def test_every_model_ships_in_under_10_mb(suffix):
    files = shipped(suffix)
    assert set(files) == {*DETECTORS, "accurate", "sheepfacenet_rec"}
    assert all(path.stat().st_size < 10e6 for path in files.values())


def independent_scores(shared, out, name, labels, *options):
    """What the scorer beside the data says of `sheepmm detect` on the photos of this label file."""
    labels = shared / "data" / labels
    assert main(["detect", str(labels.with_suffix("")), "--model", name, "--score", "0.001", "--json", str(out)]) == 0
    return json.loads(subprocess.check_output([sys.executable, shared / "tools/score.py", labels, out, *options]))


@pytest.mark.parametrize("name", DETECTORS)
def test_the_independent_scorer_puts_the_detectors_above_the_peers(shared, tmp_path, name):
    figures = independent_scores(shared, tmp_path / "faces.jsonl", name, "faces/val.json")
    assert all(figures[metric] > peer + 2 for metric, peer in BEST_PEER.items()), figures
    assert figures["NME"] < 3.8 and figures["visibility"] > 94


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize(("photos", "least_f1"), [("pens", 87), ("goats", 85)])
def test_the_default_score_suits_a_farm(shared, tmp_path, name, photos, least_f1):
    assert independent_scores(shared, tmp_path / "faces.jsonl", name, f"farm/{photos}.json", "--loose")["F1"] > least_f1


@pytest.mark.parametrize("name", [*DETECTORS, "accurate"])
def test_sheep_and_goats_are_told_apart(shared, name):
    detect = FaceDetector(name)
    for species, clip in dict(sheep="sheep_pen.mp4", goat="goat_closeup.mp4").items():
        with Video(shared / "data/videos" / clip) as video:
            called = [detect(frame.image(), score=0.3).species_names[0] for frame in islice(video, 0, 100, 20)]
        assert called.count(species) >= 3, called


@pytest.mark.parametrize("name", DETECTORS)
def test_a_blank_frame_has_no_face(name):
    frames = [np.full((*size, 3), grey, np.uint8) for size in ((240, 320), (1080, 1920)) for grey in (0, 60, 255)]
    assert not any(map(len, FaceDetector(name, 0.35)(frames)))


def test_only_a_backend_that_gains_from_int8_gets_it():
    assert FaceDetector("fast", backend="onnxruntime").model.description["precision"] == "fp16"
    default = FaceDetector("fast")
    gains = default.backend == "openvino" and gains_from_int8()
    assert default.model.description["precision"] == ("int8" if gains else "fp16")


@pytest.mark.parametrize("name", DETECTORS)
def test_a_face_that_fills_the_photo_is_found(shared, name):
    detect, photos = FaceDetector(name), list_images(shared / "data/identities/sheep/query")
    assert sum(len(detect(photo)) == 1 for photo in photos) >= 0.95 * len(photos)
