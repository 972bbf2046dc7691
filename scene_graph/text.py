"""Text in a photo. In a graph, each piece is a node with a box, which the things around it say."""

from collections.abc import Sequence
from typing import NamedTuple

SAYS = "says"
MOST_LINES = 24
_LONGEST_BLOCK = 8  # lines
_LONGEST_TEXT = 200  # characters
_LINE_GAP = 0.9  # of the lower line's height, within which two lines read as one text

Box = tuple[float, float, float, float]  # x0 y0 x1 y1 as fractions of the photo


class Text(NamedTuple):
    text: str  # as written
    box: Box
    confidence: float
    lines: float = 1  # how many it spans; for one word of a line, its share


class Line(NamedTuple):
    whole: Text
    words: Sequence[Text]


def pieces(lines: Sequence[Line]) -> list[Text]:
    """All that a question could be after: the largest lines, their words, and blocks of lines."""
    lines = sorted(lines, key=lambda line: -_height(line.whole))[:MOST_LINES]
    wholes = [line.whole for line in lines]
    words = [
        word for line in lines[: MOST_LINES // 2] if len(line.words) > 1 for word in line.words
    ]
    blocks = [_joined(block) for block in _blocks(wholes) if 1 < len(block) <= _LONGEST_BLOCK]
    return [piece for piece in (*wholes, *blocks, *words) if len(piece.text) <= _LONGEST_TEXT]


def _blocks(lines: Sequence[Text]) -> list[list[Text]]:
    """Lines that stand one under another, from the top down."""
    blocks: list[list[Text]] = []
    for line in sorted(lines, key=lambda line: line.box[1] + line.box[3]):
        above = next((block for block in blocks if _continues(block[-1], line)), None)
        if above is None:
            blocks.append([line])
        else:
            above.append(line)
    return blocks


def _continues(upper: Text, lower: Text) -> bool:
    (left, _, right, bottom), (x0, y0, x1, _) = upper.box, lower.box
    shared = (min(right, x1) - max(left, x0)) / max(min(right - left, x1 - x0), 1e-6)
    heights = sorted(map(_height, (upper, lower)))
    return shared > 0.5 and y0 - bottom < _LINE_GAP * heights[0] and heights[1] < 2.5 * heights[0]


def _joined(lines: Sequence[Text]) -> Text:
    x0, y0, x1, y1 = zip(*(line.box for line in lines), strict=True)
    text, box = " ".join(line.text for line in lines), (min(x0), min(y0), max(x1), max(y1))
    return Text(text, box, min(line.confidence for line in lines), len(lines))


def _height(text: Text) -> float:
    return text.box[3] - text.box[1]
