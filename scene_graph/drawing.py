"""Drawing labelled boxes and arrows on a photo, under a caption."""

import io
import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageDraw, ImageFont

from reasoning.files import write_atomically
from reasoning.outputs import Kind, check_output
from scene_graph.folders import DRAWING_SUFFIX
from scene_graph.photo import Photo

Rectangle = tuple[float, float, float, float]
Point = tuple[float, float]

BLUE, GREEN, GREY = "#0072b2", "#00875f", "#6b6b6b"
_ARROW, _INK = "#c44e00", "#1a1a1a"
DRAWING_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_MARK = "scene-graph-vqa"
_SIDE = 720  # of the photo as drawn
_MIN_WIDTH = 480  # so that a caption fits under a narrow photo
_FONT_SIZE, _PADDING = 16, 4


class Box(NamedTuple):
    corners: Sequence[float]  # x0 y0 x1 y1 in pixels of the original
    label: str
    colour: str


class Arrow(NamedTuple):
    source: int  # boxes by position
    target: int
    label: str


def draw(
    photo: Photo, boxes: Sequence[Box], arrows: Sequence[Arrow], caption: Sequence[str]
) -> Image.Image:
    scale = _SIDE / max(photo.size)
    width, height = (max(1, round(side * scale)) for side in photo.size)
    font = load_font()
    page_width, photo_height = max(width, _MIN_WIDTH), max(height, 3 * _FONT_SIZE)
    lines = [line for text in caption for line in _wrap(text, font, page_width - 4 * _PADDING)]
    line_height = _FONT_SIZE + 2 * _PADDING
    page = Image.new(
        "RGB", (page_width, photo_height + line_height * len(lines) + 3 * _PADDING), "white"
    )
    page.paste(photo.image.resize((width, height), Image.Resampling.LANCZOS))
    pen = ImageDraw.Draw(page)
    for number, line in enumerate(lines):
        pen.text(
            (2 * _PADDING, photo_height + 2 * _PADDING + number * line_height), line, _INK, font
        )

    rectangles = [_on_page(box.corners, scale, width, height) for box in boxes]
    for rectangle, box in zip(rectangles, boxes, strict=True):
        pen.rectangle(rectangle, outline="white", width=5)
        pen.rectangle(rectangle, outline=box.colour, width=3)
    spans = [_span(rectangles[arrow.source], rectangles[arrow.target]) for arrow in arrows]
    for start, end in spans:
        _draw_arrow(pen, start, end)

    tags = _Tags(pen, font, page_width, photo_height)
    for (left, top, _, _), box in zip(rectangles, boxes, strict=True):
        tags.place(box.label, (left, top - line_height), box.colour)
    for (start, end), arrow in zip(spans, arrows, strict=True):
        tags.place(arrow.label, ((start[0] + end[0]) / 2 + 8, (start[1] + end[1]) / 2 + 4), _ARROW)
    return page


def save_drawing(page: Image.Image, path: Path) -> None:
    """Marked as ours, so that it is the only kind of picture that a later drawing replaces."""
    check_output(path, DRAWING)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _MARK
    page.save(content := io.BytesIO(), DRAWING_FORMATS[path.suffix.lower()], quality=88, exif=exif)
    write_atomically(path, content.getvalue())


def _is_drawing(path: Path) -> bool:
    with Image.open(path) as image:
        is_marked = image.getexif().get(ExifTags.Base.Software) == _MARK
    return is_marked or path.name.endswith(DRAWING_SUFFIX)


DRAWING = Kind("a drawing of ours", _is_drawing)


@cache
def load_font(size: int = _FONT_SIZE) -> ImageFont.FreeTypeFont:
    """Pillow's own has no accents."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(io.BytesIO(Path(str(file)).read_bytes()), size)


def tile(pages: Sequence[Image.Image]) -> Image.Image:
    """Several drawings as one, in a roughly square grid."""
    columns = math.ceil(math.sqrt(len(pages)))
    gap = 2 * _PADDING
    width, height = (max(sides) + gap for sides in zip(*(page.size for page in pages), strict=True))
    rows = math.ceil(len(pages) / columns)
    sheet = Image.new("RGB", (columns * width - gap, rows * height - gap), "white")
    for number, page in enumerate(pages):
        sheet.paste(page, (number % columns * width, number // columns * height))
    return sheet


class _Tags:
    """Labels that stay on the photo and off each other."""

    def __init__(
        self,
        pen: ImageDraw.ImageDraw,
        font: ImageFont.FreeTypeFont,
        width: int,
        height: int,
    ) -> None:
        self._pen, self._font, self._width, self._height = pen, font, width, height
        self._taken: list[Rectangle] = []

    def place(self, text: str, wanted: Point, colour: str) -> None:
        width, height = self._font.getlength(text) + 2 * _PADDING, _FONT_SIZE + 2 * _PADDING
        left = max(0, min(wanted[0], self._width - width))
        tops = [
            max(0, min(wanted[1] + rows * (height + 1), self._height - height))
            for rows in (0, 1, -1, 2, -2, 3, -3)
        ]
        spots = [(left, top, left + width, top + height) for top in tops]
        spot = next(
            (s for s in spots if not any(_overlap(s, taken) for taken in self._taken)), spots[0]
        )
        self._taken.append(spot)
        self._pen.rectangle(spot, fill=colour)
        self._pen.text((spot[0] + _PADDING, spot[1] + _PADDING - 2), text, "white", self._font)


def _on_page(corners: Sequence[float], scale: float, width: int, height: int) -> Rectangle:
    left, right = sorted(min(max(x * scale, 0), width - 1) for x in corners[::2])
    top, bottom = sorted(min(max(y * scale, 0), height - 1) for y in corners[1::2])
    return left, top, right, bottom


def _overlap(a: Rectangle, b: Rectangle) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _span(source: Rectangle, target: Rectangle) -> tuple[Point, Point]:
    """From centre to centre; where those nearly meet, from the larger box's upper part."""
    start, end = (((box[0] + box[2]) / 2, (box[1] + box[3]) / 2) for box in (source, target))
    if math.dist(start, end) > 50:
        return start, end
    if source[3] - source[1] > target[3] - target[1]:
        return (start[0], max(source[1], end[1] - 70)), end
    return start, (end[0], max(target[1], start[1] - 70))


def _draw_arrow(pen: ImageDraw.ImageDraw, start: Point, end: Point) -> None:
    angle = math.atan2(end[1] - start[1], end[0] - start[0])

    def behind(length: float, turn: float = 0) -> Point:
        return end[0] - length * math.cos(angle + turn), end[1] - length * math.sin(angle + turn)

    pen.line([start, behind(14)], "white", 7)
    pen.polygon([end, behind(22, 0.45), behind(22, -0.45)], _ARROW, "white")
    pen.line([start, behind(14)], _ARROW, 4)


def _wrap(text: str, font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and font.getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
