"""Turning a Pillow image upright. Its own `exif_transpose` rewrites every tag, and fails on an odd one."""

from PIL import ExifTags, Image

_TO_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation(picture: Image.Image) -> object:
    """The EXIF orientation that is still to be applied, from 1 to 8 if the tag is sound."""
    if picture.format == "TIFF":  # Pillow turns these itself
        return 1
    try:
        return picture.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:  # a photo with unreadable EXIF is shown as it is stored
        return 1


def turn_to_upright(picture: Image.Image) -> Image.Transpose | None:
    return _TO_UPRIGHT.get(orientation(picture))


def upright(picture: Image.Image) -> Image.Image:
    """A turned copy, or the picture itself if it needs no turn."""
    turn = turn_to_upright(picture)
    return picture if turn is None else picture.transpose(turn)
