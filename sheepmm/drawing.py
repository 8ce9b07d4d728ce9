"""Faces drawn on an image."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sheepmm.exif import upright
from sheepmm.faces import SEEN, Faces

Colour = tuple[int, int, int]

BOX_COLOUR: Colour = (80, 220, 60)
POINT_COLOURS: tuple[Colour, ...] = ((255, 150, 0), (40, 40, 255), (0, 230, 255), (255, 0, 255), (255, 255, 0))
"""BGR, by point: the left eye is blue, the right eye red, the nose yellow."""
_BLACK: Colour = (0, 0, 0)
_WIDE_FONTS = (  # Linux, Windows and macOS fonts for other scripts, those with Chinese first
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "msyh.ttc",
    "Arial Unicode.ttf",
    "DejaVuSans.ttf",
)


def draw_faces(
    image: np.ndarray, faces: Faces, captions: Sequence[str] | None = None, *, colour: Colour = BOX_COLOUR
) -> np.ndarray:
    """Return a copy with each face's box, seen points and caption: its score by default, nothing for ""."""
    canvas = image.copy()
    line = max(1, round(max(image.shape[:2]) / 500))
    if captions is None:
        captions = [f"{score:.2f}" for score in faces.scores]
    boxes = faces.boxes.round().astype(int).tolist()
    for (x1, y1, x2, y2), points in zip(boxes, faces.keypoints, strict=True):
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, line)
        radius = int(np.clip(max(x2 - x1, y2 - y1) / 25, max(2, line), 3 * line))
        for index, (x, y, visibility) in enumerate(points):
            if visibility >= SEEN:
                centre = (int(x), int(y))
                cv2.circle(canvas, centre, radius + 1, _BLACK, cv2.FILLED, cv2.LINE_AA)
                cv2.circle(canvas, centre, radius, POINT_COLOURS[index % len(POINT_COLOURS)], cv2.FILLED, cv2.LINE_AA)
    for box, caption in zip(boxes, captions, strict=True):
        draw_caption(canvas, caption, box[0], box[1], max(12, 8 * line), colour)
    return canvas


def draw_faces_on_picture(picture: Image.Image, faces: Faces, captions: Sequence[str] | None = None) -> Image.Image:
    """`draw_faces` for a Pillow image. The copy is RGB, and upright as a detector sees it."""
    pixels = np.asarray(upright(picture).convert("RGB"))
    return Image.fromarray(draw_faces(pixels[..., ::-1], faces, captions)[..., ::-1])


def draw_caption(canvas: np.ndarray, text: str, x: int, y: int, size: int, colour: Colour) -> None:
    """Put text on a plate whose lower left corner is at (x, y), or as near as keeps it inside the image."""
    if not text:
        return
    plate = _plate(text, size, colour)[: canvas.shape[0], : canvas.shape[1]]
    height, width = plate.shape[:2]
    x, y = max(0, min(x, canvas.shape[1] - width)), max(0, min(y, canvas.shape[0]) - height)
    canvas[y : y + height, x : x + width] = plate


@lru_cache(maxsize=256)
def _plate(text: str, size: int, colour: Colour) -> np.ndarray:
    font, margin = _font(size, text.isascii()), size // 4
    text = " ".join(text.split())
    plate = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + margin), colour)
    ImageDraw.Draw(plate).text((margin, plate.height / 2), text, _BLACK, font, anchor="lm")
    return np.asarray(plate)


@cache
def _font(size: int, ascii_only: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in () if ascii_only else _WIDE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
