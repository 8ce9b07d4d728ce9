"""Opening a photo's file with Pillow, flaws included: a photo is read as long as all its pixels are there."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageFile, UnidentifiedImageError

from sheepmm.errors import SheepError

MAX_PIXELS = 250_000_000
"""The largest photo that is read. Phones reach 200 megapixels."""

# Pillow's other formats stay closed: some of them, such as EPS, are programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "WEBP")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"MM*\0", b"II\0*")  # the last two are wrong, but occur
_FFMPEG_FORMATS = {b"\xff\xd8\xff": "jpeg_pipe", b"\x89PN": "png_pipe"}
_END_OF_IMAGE, _RESTART_INTERVAL = b"\xff\xd9", b"\xff\xdd\x00\x04"
# The header of a scan of one component, which is captured, up to coefficient 63 and down to bit 0.
_FINAL_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.).[\x01-\x3f]\x3f[\x00\x10]", re.DOTALL)
_LIMIT_LOCK = threading.Lock()


@contextmanager
def opened(path: str | Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """Open a photo by its content, whatever its suffix. Any failure in the block becomes a SheepError."""
    try:
        with Path(path).open("rb") if content is None else io.BytesIO(content) as file:
            yield _open(file)
    except Image.DecompressionBombError:
        raise SheepError(f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise SheepError(f"{path}: not a photo (JPEG, PNG, WebP, HEIC, AVIF, TIFF or BMP)") from None
    except Exception as error:  # on a damaged file, Pillow's parsers raise errors of every type
        cause = getattr(error, "strerror", None) or f"damaged photo: {' '.join(str(error).split())}"
        raise SheepError(f"{path}: {cause}") from None


def decoded(picture: Image.Image, least: tuple[int, int] | None) -> Image.Image:
    """The picture with its pixels loaded. Where its format allows, it is reduced towards `least` (width, height)."""
    file = picture.fp if isinstance(picture, ImageFile.ImageFile) else None
    try:
        return _load(picture, least)
    except OSError:
        if file is None or picture.format not in ("JPEG", "MPO"):
            raise
        file.seek(0)
        if whole := _load_without_end_marker(picture, file.read(), least):
            return whole
        raise


def _load(picture: Image.Image, least: tuple[int, int] | None) -> Image.Image:
    if least:
        picture.draft(None, least)
    picture.load()
    return picture


def _load_without_end_marker(picture: Image.Image, content: bytes, least: tuple[int, int] | None) -> Image.Image | None:
    """A JPEG that lacks only its end marker, or None if it lacks pixels too.

    The decoder reads ahead, so it needs a few more bytes. If two different fillers give one picture, it used neither.
    """
    progressive = "progressive" in picture.info
    if progressive and not _has_every_scan(content, len(picture.getbands())):
        return None
    ending = _END_OF_IMAGE if progressive else b""  # with the marker, missing rows would be filled in silently
    first, second = (
        _load(_open_with_pillow(io.BytesIO(content.rstrip(b"\xff") + filler * 16 + ending), _FORMATS), least)
        for filler in (b"\x00", b"\xaa")
    )
    return first if first.tobytes() == second.tobytes() else None


def _has_every_scan(content: bytes, components: int) -> bool:
    """Whether a progressive JPEG has, for each colour component, the scan that ends with its finest detail.

    With restart markers the decoder would skip a missing end silently, so such a file never counts as whole.
    """
    scans = _FINAL_SCAN.findall(content)
    return len(set(scans)) == components and _RESTART_INTERVAL not in content


def _open(file: BinaryIO) -> Image.Image:
    start = file.read(8)
    if start[4:] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener()
        return _open_with_pillow(file, ("AVIF", "HEIF"))
    if start.startswith(_TIFF_STARTS):
        return _open_tiff(file)
    try:
        picture = _open_with_pillow(file, _FORMATS)
        if picture.format == "PNG":
            picture.load()  # its EXIF may follow the pixels
        return picture
    except (UnidentifiedImageError, ValueError):
        if start[:3] in _FFMPEG_FORMATS and (rescued := _open_with_ffmpeg(file, _FFMPEG_FORMATS[start[:3]])):
            return rescued
        raise


def _open_with_pillow(file: BinaryIO, formats: tuple[str, ...]) -> Image.Image:
    with _our_limit():
        return _within_limit(Image.open(file, formats=formats))


def _open_tiff(file: BinaryIO) -> Image.Image:
    from sheepmm.media.tiff import make_room, open_tiff

    with _our_limit():
        picture = _within_limit(open_tiff(file))
        make_room(picture)
    return picture


@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's own limit is lower than ours and is one for the whole process, so it is raised only for the header."""
    with _LIMIT_LOCK:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = usual and max(usual, MAX_PIXELS)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _within_limit(picture: Image.Image) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return picture


def _open_with_ffmpeg(file: BinaryIO, layout: str) -> Image.Image | None:
    """Pillow refuses a whole photo for some flaws in its tags, which FFmpeg passes over. The result is upright."""
    import av

    file.seek(0)
    limit = {"max_pixels": str(MAX_PIXELS)}
    try:
        with av.open(file, "r", layout, options=limit) as container:
            container.streams.video[0].codec_context.options = {**limit, "err_detect": "explode"}
            for frame in container.decode(video=0):
                return frame.to_image().rotate(frame.rotation, expand=True)
    except av.FFmpegError:
        pass
    return None
