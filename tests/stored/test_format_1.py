"""What users stored with a release opens in every later one. Release 0.1.0 wrote format_1/: never write it again.

It holds a two-step run of a tiny detector on the drawn flock, its export, and a gallery of two drawn faces.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sheepmm import FaceDetector, FaceIdentifier, Gallery
from sheepmm.cli import main
from sheepmm.deploy.benchmark import pattern
from sheepmm.engine.checkpoints import read_checkpoint
from sheepmm.training.jobs import train
from sheepmm.training.launch import read_config


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    Path("run/saved_config.txt").rename("run/tiny.py")


@pytest.mark.parametrize("model", ["run/end2end.onnx", "run"])
def test_a_model_finds_the_same_faces(model, capsys):
    if model == "run":  # nothing says that its export is of its checkpoint
        assert main(["benchmark", "--model", "run"]) == 1
        assert capsys.readouterr().err.endswith("Run: sheepmm export run --out run\n")
        assert main(["export", "run", "--out", "run"]) == 0
    faces = FaceDetector(model, 0.001)(pattern(96, 64))[:2]
    np.testing.assert_allclose(faces.boxes, [[31.41, 60.44, 42.28, 64], [27.13, 60.83, 37.2, 64]], atol=0.05)
    np.testing.assert_allclose(faces.scores, [0.02872, 0.02384], atol=1e-4)


def test_a_run_resumes():
    cfg = read_config(Path("run/tiny.py"), ["train_cfg.max_iters=3", "resume=True", "load_from=run/iter_2.pth"])
    train(cfg)
    steps = {int(state["step"]) for state in read_checkpoint("run/iter_3.pth")["optimizer"]["state"].values()}
    assert steps == {3}


def test_a_gallery_names_its_animals():
    assert Gallery("run/flock.db").animals() == {"007": 1, "羊 12": 1}
    face = np.full((112, 112, 3), (200, 60, 60), np.uint8)
    face[20:40, 10:50] = 255
    (match,) = FaceIdentifier("run/flock.db", cropped=True)(face).matches
    assert match.animal == "007" and match.similarity > 0.99
