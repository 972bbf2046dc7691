"""Questions about words painted onto a photo, which no VLM can have memorised."""

import random
from collections.abc import Sequence

from PIL import Image, ImageDraw

from scene_graph.drawing import load_font
from vqa.data.generator import english
from vqa.data.generator.world import Generated, Thing

_INKS = (("white", "#b01818"), ("white", "#14602c"), ("black", "white"), ("black", "#f0d020"))
_LEAST_AREA = 0.03  # of the photo, for a thing to carry a sign
_WORDS = "[What does the {0} say|What is [written|printed] on the {0}|What [word|words|text|name] [is|are] on the {0}|What is the [name|brand|brand name] [on|of] the {0}|What does it say on the {0}]"
_NUMBER = "[What number is on the {0}|What is the number [on|of] the {0}|What is the {0} number]"
_ANYWHERE = "[What does [it|this|the sign|the sign|the label|the text] say|What is written [here|on the sign|in the picture]|Read the [text|sign]]"


def paint_text(
    image: Image.Image, things: Sequence[Thing], words: Sequence[str], rng: random.Random
) -> tuple[Image.Image, list[Generated]]:
    """A copy with a sign on one or two of the things, and questions about those."""
    names = [thing.name for thing in things]
    fitting = [t for t in things if t.area > _LEAST_AREA and names.count(t.name) == 1]
    carriers, image, questions = (
        rng.sample(fitting, min(len(fitting), rng.choice((1, 2, 2)))),
        image.copy(),
        [],
    )
    for thing in carriers:
        if is_number := rng.random() < 0.25:
            text = str(rng.randrange(10 ** rng.randint(1, 4)))
        else:
            text = " ".join(rng.sample(words, min(len(words), rng.choice((1, 1, 2, 2, 3, 4)))))
        _paint(image, rng.choice((str.upper, str.title))(text), thing, rng)
        wordings = [_NUMBER if is_number else _WORDS, *[_ANYWHERE] * (len(carriers) == 1)]
        questions += [
            Generated(english.expand(wording.format(english.literal(thing.name)), rng), text)
            for wording in wordings
        ]
    return image, questions


def _paint(image: Image.Image, text: str, thing: Thing, rng: random.Random) -> None:
    pen, (ink, paper) = ImageDraw.Draw(image), rng.choice(_INKS)
    text = text.replace(" ", "\n", rng.choice((0, 1, 3)))
    room = rng.uniform(0.4, 0.9) * (thing.box[2] - thing.box[0]) * image.width
    size = min(max(1.5 * room / max(map(len, text.split("\n"))), 11), image.height / 9)
    centre = (
        thing.x * image.width,
        (thing.y + rng.uniform(-0.2, 0.2) * (thing.box[3] - thing.box[1])) * image.height,
    )
    style: dict = {"font": load_font(max(round(size), 1)), "anchor": "mm", "align": "center"}
    left, top, right, bottom = pen.textbbox(centre, text, **style)
    pen.rectangle((left - 5, top - 5, right + 5, bottom + 5), paper)
    pen.text(centre, text, ink, **style)
