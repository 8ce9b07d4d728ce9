import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from sheepmm.errors import SheepError
from sheepmm.faces import Faces
from sheepmm.media.images import image_size, read_image, read_reduced

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

NOISE = np.random.default_rng(0).integers(0, 255, (5, 9, 3), np.uint8)
PICTURE = Image.fromarray(NOISE).resize((40, 24))
ORIENTATION, RESOLUTION, UNIT, XMP, EXIF_GROUP, GPS_GROUP, INTEROP_GROUP = 274, 282, 296, 700, 34665, 34853, 40965
SHORT = 3
ODD_VALUES = [(kind, count, b"7") for kind in range(14) for count in (0, 1, 2)]


def saved(kind, **options):
    content = io.BytesIO()
    PICTURE.save(content, kind, **options)
    return content.getvalue()


def decode(content, size=None):
    return read_reduced("photo", size, content=content)[0]


def entry(tag, kind, count, value):
    return struct.pack("<HHI4s", tag, kind, count, value)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("tag", [RESOLUTION, UNIT, EXIF_GROUP, GPS_GROUP])
def test_an_exif_tag_of_any_type_leaves_the_photo_readable_and_upright(kind, tag):
    upright = np.rot90(decode(saved(kind)), -1).astype(int)
    for odd in ODD_VALUES:
        tags = {ORIENTATION: (SHORT, 1, b"\6"), UNIT: (SHORT, 1, b"\2"), tag: odd}
        entries = b"".join(entry(number, *tags[number]) for number in sorted(tags))
        exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(60)
        assert np.abs(decode(saved(kind, exif=exif)) - upright).mean() < 12, odd
        if kind != "JPEG":  # an older Pillow does not open all of those
            assert Faces().draw(Image.open(io.BytesIO(saved(kind, exif=exif)))).size == (24, 40), odd


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_unreadable_exif_is_passed_over(kind):
    assert (decode(saved(kind, exif=b"Exif\0\0not what it says")) == decode(saved(kind))).all()


@pytest.mark.parametrize("tag", [XMP, EXIF_GROUP, GPS_GROUP, INTEROP_GROUP])
def test_a_tiff_tag_of_any_type_is_passed_over(tag):
    content, placeholder = saved("TIFF", tiffinfo={65000: 1}), entry(65000, SHORT, 1, b"\1")
    assert placeholder in content
    for odd in [*ODD_VALUES, (9, 1, b"\xff" * 4)]:
        assert (decode(content.replace(placeholder, entry(tag, *odd))) == decode(content)).all(), odd


@pytest.mark.parametrize(
    ("chunk", "checksum"),
    [(b"tEXta\0b", 1), (b"pHYs12", None), (b"zTXta\0\0" + zlib.compress(bytes(3_000_000)), None)],
    ids=["checksum", "short", "large"],
)
def test_a_flawed_png_chunk_is_passed_over_unless_pixels_are_missing(chunk, checksum):
    good = saved("PNG")
    flawed = good[:33] + struct.pack(f">I{len(chunk)}sI", len(chunk) - 4, chunk, checksum or zlib.crc32(chunk))
    assert (decode(flawed + good[33:]) == decode(good)).all()
    with pytest.raises(SheepError):
        decode(flawed + good[33:-200])


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(options):
    content = saved("JPEG", **options)
    for size in (None, 10):
        assert (decode(content[:-2], size) == decode(content, size)).all()
    for length in range(len(content) - 400, len(content) - 2):
        with pytest.raises(SheepError):
            decode(content[:length])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "bmp"])
def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.new("RGB", (1000, 600), "white").save(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 250_000)
    assert read_image(path).shape == (600, 1000, 3)
    assert Image.MAX_IMAGE_PIXELS == 250_000


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo(tmp_path):
    Image.new("L", (16320, 12240)).save(tmp_path / "a.jpg")
    assert image_size(tmp_path / "a.jpg") == (16320, 12240)
    assert read_reduced(tmp_path / "a.jpg", 640)[0].shape == (1530, 2040, 3)


def test_importing_changes_neither_pillows_limit_nor_the_warning_filters():
    program = """
import warnings, cv2, numpy
from PIL import Image
before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
import sheepmm.cli, sheepmm.media.capture
assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
