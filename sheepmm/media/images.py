"""Reading, writing and resizing photos. An image is an upright H x W x 3 uint8 BGR array."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from sheepmm.errors import SheepError
from sheepmm.exif import orientation, turn_to_upright, upright
from sheepmm.files import list_files, replacing
from sheepmm.media.photo_files import decoded, opened

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".pgm", ".ppm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
    | {".3gp", ".ogv", ".mxf", ".vob", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"}
)
PAD = 114
"""The grey that `fit` pads with."""

_JPEG_SUFFIXES = (".jpg", ".jpeg")
_LONGEST_SIDES = {".jpg": 65_500, ".jpeg": 65_500, ".png": 1_000_000, ".webp": 16_383}


def read_image(path: str | Path) -> np.ndarray:
    """Decode a photo, turned as its EXIF says. Alpha is dropped."""
    return read_reduced(path, None)[0]


def read_reduced(
    path: str | Path, size: int | None, *, content: bytes | None = None
) -> tuple[np.ndarray, tuple[int, int]]:
    """Return (image, the photo's full (width, height)), decoding no more than a long side of `size` needs.

    A JPEG may come at 1/2, 1/4 or 1/8 scale and a HEIC as its preview, if that leaves a long side of `size` or more.
    With `content`, those bytes are decoded, and `path` is only their name in messages.
    """
    with opened(path, content) as picture:
        full, turn = _upright_size(picture), turn_to_upright(picture)
        least = None
        if size:
            least = max(1, picture.width * size // max(full)), max(1, picture.height * size // max(full))
        picture = decoded(picture, least)
        if turn is not None:
            stored, picture = picture, picture.transpose(turn)
            stored.close()
        return _to_bgr(picture), full


def from_pillow(picture: Image.Image) -> np.ndarray:
    """The image that `read_image` would give for the picture's file. The picture is not changed."""
    return _to_bgr(upright(picture))


def image_size(path: str | Path) -> tuple[int, int]:
    """The (width, height) that `read_image` would give, from the header where the format allows."""
    with opened(path) as picture:
        return _upright_size(picture)


def encode_image(image: np.ndarray, suffix: str, quality: int = 95, comment: str = "") -> bytes:
    """A file's content. `quality` is JPEG's. JPEG and PNG keep the comment, ahead of the pixels."""
    if not cv2.haveImageWriter(f"image{suffix}"):
        raise ValueError("cannot write this kind of image; use .jpg or .png")
    height, width = image.shape[:2]
    does_not_fit = ValueError(f"a {width} x {height} image does not fit this format")
    if image.size == 0 or max(width, height) > _LONGEST_SIDES.get(suffix, np.inf):
        raise does_not_fit
    if comment and suffix in (*_JPEG_SUFFIXES, ".png"):
        return _encode_with_comment(image, suffix, quality, comment)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix in _JPEG_SUFFIXES else []
    encoded, data = cv2.imencode(suffix, image, options)
    if not encoded:
        raise does_not_fit
    return data.tobytes()


def _encode_with_comment(image: np.ndarray, suffix: str, quality: int, comment: str) -> bytes:
    """Through Pillow, because OpenCV, which is a little quicker, writes no comments."""
    content = io.BytesIO()
    if suffix == ".png":
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", comment)
        Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).save(content, "PNG", pnginfo=text, compress_level=1)
    else:
        pixels = cv2.cvtColor(image, cv2.COLOR_BGR2RGBA)  # Pillow takes four bytes a pixel without copying them
        picture = Image.frombuffer("RGBX", (image.shape[1], image.shape[0]), pixels, "raw", "RGBX", 0, 1)
        picture.save(content, "JPEG", quality=quality, comment=comment)
    return content.getvalue()


def write_image(path: str | Path, image: np.ndarray, *, quality: int = 95, comment: str = "") -> None:
    """Save in the format that the suffix names, whole or not at all."""
    try:
        content = encode_image(image, Path(path).suffix.lower(), quality, comment)
    except ValueError as error:
        raise SheepError(f"{path}: {error}") from None
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def list_images(folder: str | Path) -> list[Path]:
    return list_files(folder, IMAGE_SUFFIXES)


def halve(image: np.ndarray) -> np.ndarray:
    """Average each 2 x 2 block. An odd last row or column is dropped.

    Bilinear sampling aliases when it shrinks by 2 or more, so callers halve first. Halving costs a tenth as much as
    averaging to any other size.
    """
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    return cv2.resize(image[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def fit(
    image: np.ndarray, size: int, *, stride: int = 32, step: int | None = None
) -> tuple[np.ndarray, tuple[float, float]]:
    """Scale the long side to `size`, then pad right and bottom to a multiple of `stride`.

    With `step`, a multiple of `stride`, the padded sides differ by a multiple of that, so photos share a few shapes.
    Returns a new image and (sx, sy): a point (x, y) of the input is at (x * sx, y * sy).
    """
    width, height = scaled_size((image.shape[1], image.shape[0]), size)
    longest, step = math.ceil(size / stride) * stride, step or stride
    padded_height, padded_width = (longest - (longest - side) // step * step for side in (height, width))
    padded = np.empty((padded_height, padded_width, *image.shape[2:]), image.dtype)
    padded[height:] = padded[:, width:] = PAD
    reduction = 1
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image, reduction = halve(image), 2 * reduction
    cv2.resize(image, (width, height), dst=padded[:height, :width], interpolation=cv2.INTER_LINEAR)
    return padded, (width / (image.shape[1] * reduction), height / (image.shape[0] * reduction))


def pad_to(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Pad right and bottom, as `fit` does."""
    below, right = height - image.shape[0], width - image.shape[1]
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PAD,) * 3)


def scaled_size(full: tuple[int, int], size: int) -> tuple[int, int]:
    """The (width, height) of the same shape as `full` whose long side is `size`."""
    width, height = (max(1, round(side * size / max(full))) for side in full)
    return width, height


def _upright_size(picture: Image.Image) -> tuple[int, int]:
    sideways = orientation(picture) in (5, 6, 7, 8)
    return (picture.height, picture.width) if sideways else picture.size


def _to_bgr(picture: Image.Image) -> np.ndarray:
    """Convert in bands that fit the CPU's cache: Pillow's copies of a whole large photo cost as much as decoding it."""
    image = np.empty((picture.height, picture.width, 3), np.uint8)
    step = max(1, 200_000 // max(1, picture.width))
    for top in range(0, picture.height, step):
        rows = image[top : top + step]
        band = picture.crop((0, top, picture.width, top + len(rows)))
        band.info.pop("transparency", None)
        if band.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip
            band = Image.fromarray((np.asarray(band) >> 8).astype(np.uint8))
        data = (band if band.mode == "RGB" else band.convert("RGB")).tobytes("raw", "BGR")
        rows[:] = np.frombuffer(data, np.uint8).reshape(rows.shape)
    return image
