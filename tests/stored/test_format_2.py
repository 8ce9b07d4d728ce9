"""Release 0.3.0 wrote format_2/: never write it again.

It holds a tiny detector with species and a second look, published and exported, and the gallery of a watched recording
of two drawn sheep, each enrolled by a tag.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sheepmm import FaceDetector, Gallery
from sheepmm.cli import main
from sheepmm.deploy.benchmark import pattern

ANIMALS = ("982000123456781", "羊 12")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("model", ["end2end.onnx", "exported"])
def test_a_model_finds_the_same_faces(model):
    if model == "exported":
        pytest.importorskip("torch")
        shutil.copy("saved_config.txt", "tiny.py")
        assert main(["export", "tiny.py", "published.pth", "--out", "exported"]) == 0
    faces = FaceDetector(model, 0.001)(pattern(96, 64))[:2]
    np.testing.assert_allclose(faces.boxes, [[31.38, 60.41, 42.28, 64], [27.13, 60.82, 37.19, 64]], atol=0.05)
    np.testing.assert_allclose(faces.scores, [0.02041, 0.01526], atol=2e-4)
    assert faces.species_names == ["sheep", "sheep"]


def test_a_gallery_keeps_its_photos_and_visits():
    assert Gallery("flock.db").animals() == dict(zip(ANIMALS, (2, 3), strict=True))
    assert main(["report", "--gallery", "flock.db", "--json", "days.json"]) == 0
    (day,) = json.loads(Path("days.json").read_bytes())["days"]
    assert {row["animal"]: row["visits"] for row in day["animals"]} == dict(zip(ANIMALS, (3, 4), strict=True))
    assert main(["gallery", "check", "--gallery", "flock.db"]) == 0


def test_a_tag_stays_with_its_renamed_animal():
    Path("eid.csv").write_text("982000123456780,2027-01-03T06:30:29+00:00\n")
    assert main(["enroll", "--tags", "eid.csv", "--gallery", "flock.db"]) == 0
    photos = Gallery("flock.db").animals()
    assert set(photos) == set(ANIMALS) and photos["羊 12"] > 3
