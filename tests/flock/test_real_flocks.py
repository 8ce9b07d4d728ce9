"""The shipped recogniser and the default rule, on real animals that it never trained on."""

import json
import shutil
from fractions import Fraction

import cv2
import numpy as np
import pytest

from sheepmm import FaceEmbedder, FaceIdentifier, enroll
from sheepmm.cli import main
from sheepmm.flock.calibration import default_rule
from sheepmm.flock.crops import only_face
from sheepmm.flock.enrolled import read_enrolled
from sheepmm.flock.gallery import Gallery
from sheepmm.flock.naming import Look, Namer
from sheepmm.media.images import read_image, write_image
from sheepmm.media.video import Video, VideoWriter
from sheepmm.runtime.animals import read_animals
from sheepmm.runtime.pipeline import detect


@pytest.fixture(scope="module")
def embedder():
    return FaceEmbedder()


@pytest.fixture(scope="module")
def sheep(shared):
    return shared / "data/identities/sheep"


@pytest.fixture(scope="module")
def score(sheep, embedder):
    """A gallery's percentages of the sheep's queries named rightly and wrongly, and of their strangers named."""
    animals = read_animals(sheep / "query") | read_animals(sheep / "strangers")
    vectors = {name: embedder([only_face(photo, None) for photo in photos]) for name, photos in animals.items()}

    def percentages(gallery, without=()):
        flock = read_enrolled(Gallery(gallery), embedder).flock
        namer = Namer(flock, default_rule(flock))
        asked = [(name, vector) for name, own in vectors.items() for vector in own if name not in without]
        given = [(name, namer.decide([Look(1, vector)]).animal) for name, vector in asked]
        known = [(name, animal) for name, animal in given if name in flock.names]
        return (
            100 * np.mean([animal == name for name, animal in known]),
            100 * np.mean([animal not in (None, name) for name, animal in known]),
            100 * np.mean([animal is not None for name, animal in given if name not in flock.names]),
        )

    return percentages


@pytest.fixture
def gallery(sheep, embedder, tmp_path):
    assert enroll(sheep / "gallery", tmp_path / "flock.db", cropped=True, embedder=embedder).misfiled == []
    return tmp_path / "flock.db"


def test_most_sheep_are_named(gallery, score):
    rightly, wrongly, strangers = score(gallery)
    assert rightly >= 52 and wrongly <= 2 and strangers <= 10


def test_a_photo_in_the_wrong_folder_is_pointed_out_and_harms_no_one(sheep, gallery, score, tmp_path, capsys):
    before, photo = score(gallery), sheep / "query/BC8/25BC8.jpg"
    (tmp_path / "more/MA2").mkdir(parents=True)
    shutil.copyfile(photo, tmp_path / "more/MA2" / photo.name)
    assert main(["enroll", str(tmp_path / "more"), "--gallery", str(gallery), "--cropped"]) == 0
    assert "25BC8.jpg is enrolled as MA2 but looks like BC8" in capsys.readouterr().err
    assert score(gallery) == before


def test_cattle_in_the_gallery_cost_the_sheep_no_names(sheep, gallery, embedder, score):
    before = score(gallery)
    enroll(sheep.with_name("cattle") / "gallery", gallery, cropped=True, embedder=embedder)
    assert score(gallery) == pytest.approx(before, abs=3)


def test_cropped_and_uncropped_enrolment_mix(sheep, gallery, embedder, score, tmp_path):
    names = sorted(read_animals(sheep / "gallery"))
    for cropped, half in ((True, names[::2]), (False, names[1::2])):
        for name in half:
            shutil.copytree(sheep / "gallery" / name, tmp_path / str(cropped) / name, copy_function=shutil.copyfile)
        enroll(tmp_path / str(cropped), tmp_path / "mixed.db", cropped=cropped, embedder=embedder)
    rightly, wrongly, strangers = score(tmp_path / "mixed.db")
    assert rightly >= 40 and wrongly <= 2 and strangers <= score(gallery)[2] + 6
    assert score(tmp_path / "mixed.db", without=names[1::2])[0] >= score(gallery, without=names[1::2])[0] - 5


def test_a_hundred_sheep_let_few_strangers_through(sheep, gallery, embedder, score):
    enroll(sheep / "train", gallery, cropped=True, embedder=embedder)
    rightly, _, strangers = score(gallery, without=["BI6"])  # it is no stranger: its spots are those of train/BG7
    assert rightly >= 40 and strangers <= 10


def test_pixels_that_are_not_square_give_the_same_names(sheep, gallery, embedder, tmp_path):
    identifier, path, on_screen = FaceIdentifier(gallery, embedder=embedder), tmp_path / "recorder.mp4", []
    with VideoWriter(path, path, (960, 1080), stretch=Fraction(2)) as video:
        for index, photos in enumerate(list(read_animals(sheep / "gallery").values())[::2]):
            screen = np.full((1080, 1920, 3), 114, np.uint8)
            screen[200:924, 600:1224] = cv2.resize(read_image(photos[0]), (624, 724))
            on_screen.append(identifier(screen).matches[0])
            video.write(cv2.resize(screen, (960, 1080), interpolation=cv2.INTER_AREA), index)
    filmed = [next(identifier.name([result])).fields for result in detect(path, identifier.detector)]
    assert sum(fields["animal"][0] is not None for fields in filmed) >= 3
    assert [fields["similarity"][0] for fields in filmed] == pytest.approx([m.similarity for m in on_screen], abs=0.04)


@pytest.fixture(scope="module")
def pen(shared):
    with Video(shared / "data/videos/sheep_pen.mp4") as video:
        return {frame.index: frame.image() for frame in video if frame.index % 6 == 0}


def test_the_crops_of_detect_can_be_enrolled(pen, embedder, tmp_path):
    for index in list(pen)[::3]:
        write_image(tmp_path / f"frames/{index}.png", pen[index])
    assert main(["detect", str(tmp_path / "frames"), "--crops", str(tmp_path / "flock/any"), "--quiet"]) == 0
    done = enroll(tmp_path / "flock", tmp_path / "flock.db", embedder=embedder)
    assert done.added >= 4 * len(done.problems)  # the rest are heads that are turned away, and show no eye


# Model-labelled: frames of the pen video, and where each sheep's face is in them.
FIRST_HALF = {
    "black": {96: (369, 129, 554, 270), 120: (505, 151, 713, 317), 144: (635, 210, 840, 379)},
    "brown": {126: (687, 13, 757, 81), 138: (734, 29, 812, 103), 144: (763, 47, 829, 111)},
    "white": {144: (82, 58, 209, 128), 168: (196, 98, 294, 151), 192: (435, 56, 549, 121), 216: (518, 5, 639, 75)},
    "woolly": {138: (34, 0, 103, 43)},
    "green": {174: (27, 172, 153, 231), 210: (360, 93, 456, 149), 228: (368, 55, 465, 113)},
    "shorn": {228: (183, 352, 336, 478), 234: (158, 336, 335, 478)},
}
SECOND_HALF = [
    ("shorn", 240, (240, 400)),
    ("white", 312, (170, 180)),
    ("green", 288, (130, 200)),
    ("woolly", 312, (176, 104)),
    ("brown", 456, (658, 155)),
    (None, 312, (660, 240)),
    (None, 360, (122, 216)),
    (None, 432, (428, 367)),
]


def test_sheep_from_the_first_half_of_a_video_are_named_in_the_second(pen, embedder, tmp_path):
    for name, boxes in FIRST_HALF.items():
        for index, (x1, y1, x2, y2) in boxes.items():
            write_image(tmp_path / f"flock/{name}/{index}.png", pen[index][y1:y2, x1:x2])
    enroll(tmp_path / "flock", tmp_path / "flock.db", embedder=embedder)
    path, out, indices = tmp_path / "late.mp4", tmp_path / "out.jsonl", [index for index in pen if index >= 240]
    with VideoWriter(path, path, (848, 478)) as video:
        for index in indices:
            video.write(pen[index], index / 30)
    assert main(["identify", str(path), "--gallery", str(tmp_path / "flock.db"), "--json", str(out)]) == 0

    frames = dict(zip(indices, (json.loads(line)["faces"] for line in out.read_text().splitlines()), strict=True))
    given = []
    for truth, index, (x, y) in SECOND_HALF:
        there = [f for f in frames[index] if f["box"][0] < x < f["box"][2] and f["box"][1] < y < f["box"][3]]
        given += [(truth, face["animal"]) for face in there if face["animal"]]
    assert len(given) >= 2 and all(truth == animal for truth, animal in given)
