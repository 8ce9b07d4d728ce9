import shutil

import cv2
import numpy as np
import pytest

from sheepmm.curation import likeness
from sheepmm.curation.clean import clean
from sheepmm.curation.sharpness import sharpness
from sheepmm.errors import SheepError
from sheepmm.media.images import list_images, read_image, write_image


@pytest.mark.parametrize("distance", [0, 1, 4, 7, 10, 13])
def test_the_index_finds_exactly_what_comparing_with_all_finds(distance):
    random = np.random.default_rng(distance)
    bits = random.random(64) < 0.5
    hashes = np.packbits(bits ^ (random.random((3000, 64)) < random.random((3000, 1)) / 4), axis=1).view(np.uint64)[
        :, 0
    ]
    index = likeness.HashIndex(hashes, distance)
    for wanted in hashes[:20].tolist():
        every = {at: (wanted ^ other).bit_count() for at, other in enumerate(hashes.tolist())}
        assert dict(zip(*index.near(wanted), strict=True)) == {at: d for at, d in every.items() if d < distance}


def test_dhash_marks_a_pixel_brighter_than_the_next():
    falling = np.tile(np.arange(90, 0, -1, dtype=np.uint8), (80, 1))
    assert (likeness.dhash(falling), likeness.dhash(falling[:, ::-1])) == (2**64 - 1, 0)


def test_ssim_of_flat_images_is_their_luminance_term():
    a, b = np.full((32, 32), 100, np.uint8), np.full((32, 32), 50, np.uint8)
    assert likeness.ssim(a, b) == pytest.approx((2 * 5000 + 6.5025) / (12500 + 6.5025), abs=1e-3)


def test_sharpness_parts_real_photos_from_blurred_ones_even_in_the_dark(shared):
    greys = [likeness.read_grey(path)[0] for path in list_images(shared / "data/faces/val")[::2]]

    def kept(change):
        return np.mean([sharpness(change(grey)) >= 0.75 for grey in greys])

    assert min(kept(lambda g: g), kept(lambda g: g // 6)) > 0.97
    assert max(kept(lambda g, s=sigma: cv2.GaussianBlur(g, (0, 0), s)) for sigma in (2, 10)) < 0.03
    assert kept(lambda g: cv2.blur(g, (15, 1))) < 0.2


@pytest.mark.parametrize("options", [{}, {"ssim": 0.8}])
def test_clean_keeps_one_of_each_scene_and_says_why(tmp_path, scene, options):
    blurred = cv2.GaussianBlur(scene(1), (0, 0), 4)
    images = [scene(0), cv2.add(scene(0), (3, 3, 3, 0)), blurred, scene(1), scene(0), np.zeros_like(blurred)]
    for number, image in enumerate(images):
        write_image(tmp_path / f"in/cam/{number}.png", image)
    (tmp_path / "in/cam/6.png").write_text("cut off")
    result = clean(tmp_path / "in", tmp_path / "out", **options)
    assert result.kept == list_images(tmp_path / "out") == [tmp_path / "out/cam/0.png", tmp_path / "out/cam/3.png"]
    assert [(d.path.stem, d.reason, d.twin and d.twin.stem) for d in result.dropped] == [
        ("1", "near-duplicate", "0"),
        ("2", "blurred", None),
        ("4", "near-duplicate", "0"),
        ("5", "blurred", None),
        ("6", "unreadable", None),
    ]
    assert len(list_images(tmp_path / "in")) == 7
    assert read_image(result.sheet).any() and len(result.listing.read_text().splitlines()) == 5
    with pytest.raises(SheepError, match="exists already"):
        clean(tmp_path / "in", tmp_path / "in")


def test_a_slow_drift_is_measured_from_the_last_kept_frame(tmp_path, scene):
    for number in range(21):
        write_image(tmp_path / f"in/{number}.png", cv2.addWeighted(scene(0), 1 - number / 20, scene(1), number / 20, 0))
    hashes = [likeness.dhash(likeness.read_grey(path)[0]) for path in clean(tmp_path / "in", tmp_path / "out").kept]
    assert len(hashes) > 2
    assert min((a ^ b).bit_count() for at, a in enumerate(hashes) for b in hashes[:at]) >= 10


def test_a_photo_with_a_sheets_name_is_kept_and_never_replaced(scene, tmp_path):
    write_image(tmp_path / "lamb-dropped.jpg", scene(0))
    for name in ("a.jpg", "b.jpg"):
        write_image(tmp_path / name, scene(1))
    with pytest.raises(SheepError, match=r"lamb-dropped\.jpg: exists"):
        clean(tmp_path, tmp_path / "lamb")
    for _ in range(2):  # the second run meets the first's sheet and list
        assert [path.name for path in clean(tmp_path, tmp_path / "kept").kept] == ["a.jpg", "lamb-dropped.jpg"]
        shutil.rmtree(tmp_path / "kept")


def test_a_fixed_cameras_frame_is_kept_when_a_small_animal_has_moved(tmp_path, scene):
    barn = scene(0) // 2
    for number, left in enumerate([10, 10, 60, 60, 110]):
        frame = barn + number  # the exposure drifts
        frame[50:60, left : left + 10] = 255
        write_image(tmp_path / f"in/{number}.png", frame)
    result = clean(tmp_path / "in", tmp_path / "out")
    assert [path.stem for path in result.kept] == ["0", "2", "4"]
    assert [dropped.twin.stem for dropped in result.dropped] == ["0", "2"]
