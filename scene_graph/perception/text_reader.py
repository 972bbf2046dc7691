"""Reading the text in a photo, by RapidOCR. Its models come inside its package."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from reasoning.heap import tidy_heap
from scene_graph.photo import read_photo
from scene_graph.text import Line, Text, pieces

_LONGEST_SHAPE = 3  # it enlarges the shorter side to 736 px, so a strip would take gigabytes


def read_text(jpeg: bytes) -> list[Text]:
    image = read_photo(jpeg).image
    width, height = image.size
    padded = Image.new(
        "RGB", (max(width, height // _LONGEST_SHAPE), max(height, width // _LONGEST_SHAPE))
    )
    padded.paste(image)
    tidy_heap(at_once=True)  # the reader needs some 300 MB of its own for a moment
    result = _engine()(padded, return_word_box=True)

    def text(spelling: str, confidence: float, corners: Any, lines: float) -> Text:
        points = (np.array(corners) / image.size).clip(0, 1)
        x0, y0, x1, y1 = map(float, (*points.min(axis=0), *points.max(axis=0)))
        written = " ".join("".join(filter(str.isprintable, spelling)).split())
        return Text(written, (x0, y0, x1, y1), float(confidence), lines)

    if not result.txts:
        return []
    found = zip(result.txts, result.scores, result.boxes, result.word_results, strict=False)
    lines = [
        Line(
            text(spelling, score, corners, 1),
            [text(word, sure, box, 1 / len(words)) for word, sure, box in words if box is not None],
        )
        for spelling, score, corners, words in found
    ]
    return [piece for piece in pieces(lines) if any(map(str.isalnum, piece.text))]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR  # only a question about text waits for this

    return RapidOCR(params={"Global.log_level": "critical"})
