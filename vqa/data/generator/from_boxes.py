"""Questions about photos whose boxes list every instance of a few classes, as COCO's do."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping

from PIL import Image

from vqa.data.generator import english
from vqa.data.generator.existence import HERE
from vqa.data.generator.painted_text import paint_text
from vqa.data.generator.speaker import PICTURE
from vqa.data.generator.world import Generated, Thing, yes_no
from vqa.text.ontology import Ontology

_MOST_COUNTED, _CROWDED = 9, 6  # the latter is a number of classes
_PLAIN = 0.01  # of the photo, which a thing covers that anyone would notice
_ABOUT_A_THING = "[What color is|Where is|What is next to] the {}"


class BoxQuestions:
    def __init__(self, things: Mapping[str, list[Thing]], ontology: Ontology) -> None:
        self._things, self._words = things, [w for w in ontology.counts if w.isalpha()] or ["exit"]
        self._counts = {key: Counter(t.name for t in listed) for key, listed in things.items()}
        self._ontology = ontology
        self._company: dict[str, Counter[str]] = defaultdict(Counter)
        for counts in self._counts.values():
            for name in counts:
                self._company[name].update(counts.keys())

    def questions(self, image_id: str, rng: random.Random) -> list[Generated]:
        """Whether one thing that is there and one that is not are there, and perhaps a count."""
        counts, questions = self._counts.get(image_id), []
        if not counts:
            return []
        pair = self._pair(counts, rng, rng.random() < 0.6, list(counts))
        # A photo's one subject is too easy a question to be asked as often as a crowded photo's.
        for name in pair if rng.random() < len(counts) / _CROWDED else ():
            phrase = english.indefinite(english.literal(name), self._ontology.number.get(name))
            wording = f"[Is there|Is there|Do you see|Can you see|Does the {PICTURE} show] {phrase} {HERE}"
            questions.append(Generated(english.expand(wording, rng), yes_no(name in counts)))
        name = rng.choices(list(counts), [n**0.5 for n in counts.values()])[0]
        if (
            counts[name] <= _MOST_COUNTED
            and name not in self._ontology.number
            and rng.random() < 0.5
        ):
            wording = f"How many {english.literal(english.plural(name))} [are there|can you see|are] {HERE}"
            questions.append(
                Generated(english.expand(wording, rng).removesuffix(" are"), str(counts[name]))
            )
        return questions

    def premises(self, image_id: str, rng: random.Random) -> list[tuple[str, bool]]:
        """Questions that take a thing for granted, and whether it is there."""
        counts = self._counts.get(image_id)
        plain = [t.name for t in self._things.get(image_id, ()) if t.area > _PLAIN]
        names = self._pair(counts, rng, False, plain) if counts and plain else []
        wordings = (_ABOUT_A_THING.format(english.literal(name)) for name in names)
        return [
            (english.expand(wording, rng), name in (counts or ()))
            for wording, name in zip(wordings, names, strict=True)
        ]

    def painted(
        self, image_id: str, image: Image.Image, rng: random.Random
    ) -> tuple[Image.Image, list[Generated]]:
        return paint_text(image, self._things.get(image_id, []), self._words, rng)

    def _pair(
        self, counts: Counter[str], rng: random.Random, is_hard: bool, among: list[str]
    ) -> list[str]:
        """A name that is there, and one that is not. A hard one is often seen with the first."""
        present = rng.choice(sorted(set(among)))
        absent = [name for name in self._company if name not in counts]
        weights = [self._company[present][name] + 0.1 if is_hard else 1 for name in absent]
        return [present, *(rng.choices(absent, weights) if absent else ())]
