"""Drawing questions: the mix of families, and the retries that keep each one fair."""

import random
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache

from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.walk.readout import Kind
from vqa.data.generator import (
    attributes,
    comparisons,
    existence,
    layout,
    naming,
    relations,
    setting,
)
from vqa.data.generator.english import expand
from vqa.data.generator.speaker import NoQuestionError, Speaker, need
from vqa.data.generator.world import Generated, Stop, Usage, list_things
from vqa.text.ontology import Ontology

Family = Callable[[Speaker], Generated]

SCENES_AT_HAND = 10_000  # held in memory; what is usual is learned from as many
FAMILIES: dict[Family, float] = {
    relations.query_related: 26,
    relations.verify_relation: 11,
    relations.relation_of_two: 5,
    relations.has_part: 1.2,
    attributes.query_attribute: 10,
    attributes.choose_attribute: 5,
    attributes.verify_attribute: 6,
    attributes.verify_two_attributes: 4,
    attributes.verify_two_things: 1,
    attributes.position: 5,
    existence.exists: 2.5,
    existence.two_exist: 4,
    existence.exists_with_attribute: 5,
    existence.count: 2.5,
    existence.count_everything: 0.3,
    naming.name_in_category: 2.5,
    naming.name_by_attribute: 5,
    naming.main_subject: 0.4,
    comparisons.same_attribute: 3,
    comparisons.in_common: 0.7,
    comparisons.name_by_likeness: 1,
    comparisons.all_alike: 1.2,
    comparisons.which_is_more: 0.9,
    layout.extreme: 2.5,
    layout.between: 2,
    layout.beside: 3,
    layout.where: 1.5,
    setting.indoors: 0.7,
    setting.weather: 0.5,
    setting.place: 1,
    setting.beyond_the_graph: 1.4,
}
_TRIES_FOR_A_FAMILY = 150
_POLITE = "[[[can|could] you|please|] tell me ...|... please|[hey|so|and|now|ok], ...|in this [photo|picture], ...]"
_NO_PREMISE = ("Is it", "Is this", "Is that", "Was", "Could")
_MISPLACED = 0.09  # the share of questions put to a scene that lacks their subject
_TWO_CLUES = 0.08  # the share in which one attribute or relation is too little to find the subject


class QuestionGenerator:
    def __init__(self, scenes: Mapping[str, Graph], ontology: Ontology) -> None:
        self._ontology = ontology
        # A little spare room, since those at hand change as they slide.
        self._world = lru_cache(SCENES_AT_HAND * 5 // 4)(lambda key: list_things(scenes[key]))
        sample = random.Random(0).sample(sorted(scenes), min(len(scenes), SCENES_AT_HAND))
        self._usage = Usage(map(self._world, sample), ontology)

    def draw(self, image_ids: list[str], rng: random.Random) -> tuple[str, Generated]:
        """A question about one of these scenes. The family comes first, so rare ones keep up."""
        for _ in range(50):
            family = rng.choices(list(FAMILIES), list(FAMILIES.values()))[0]
            is_misplaced, has_two_clues = rng.random() < _MISPLACED, rng.random() < _TWO_CLUES
            for _ in range(_TRIES_FOR_A_FAMILY):
                image_id = rng.choice(image_ids)
                with suppress(NoQuestionError):
                    generated = self._ask(family, image_id, rng, has_two_clues)
                    if is_misplaced and generated.subject:
                        return self._misplace(generated, image_id, rng.choice(image_ids), rng)
                    return image_id, generated
        raise InputError("no questions can be made from these graphs: they have too few objects")

    def _ask(
        self, family: Family, image_id: str, rng: random.Random, has_two_clues: bool = False
    ) -> Generated:
        speaker = self._speaker(image_id, rng)
        speaker.needs_two_clues = has_two_clues
        generated = family(speaker)
        text = expand(generated.question, rng).replace(" 's", "'s")
        if rng.random() < 0.4:
            text = text.replace(" is not ", " isn't ").replace(" are not ", " aren't ")
        node = next(iter(_premises(generated._replace(question=text.capitalize()))), None)
        name = next((thing.name for thing in self._world(image_id) if thing.node == node), None)
        if rng.random() < 0.02:
            text = expand(_POLITE, rng).replace("...", text)
        return generated._replace(question=f"{text.capitalize()}?", subject=name)

    def _misplace(
        self, generated: Generated, image_id: str, other_id: str, rng: random.Random
    ) -> tuple[str, Generated]:
        """Put the question to a scene without its subject, or have it name something absent."""
        question = generated.question
        if rng.random() < 0.5:
            speaker, name = self._speaker(image_id := other_id, rng), str(generated.subject)
            # It may have been called "he", or "the animal".
            nouns = [name] if name in question else self._ontology.categories.get(name, [])
            need(nouns and not any(map(speaker.named, nouns)))
            speaker.absent_name([name])
        else:
            speaker = self._speaker(image_id, rng)
            node = speaker.pick(_premises(generated))
            name, absent = (
                next(t.name for t in speaker.things if t.node == node),
                speaker.absent_name(),
            )
            question, changes = re.subn(rf"\b{re.escape(name)}\b", lambda _: absent, question)
            need(changes == 1 and name != generated.answer)
        return image_id, Generated(question, None, generated.kind)

    def _speaker(self, image_id: str, rng: random.Random) -> Speaker:
        return Speaker(self._world(image_id), self._usage, self._ontology, rng)


def _premises(generated: Generated) -> list[int]:
    """The objects on its walks that a question names and takes for granted."""
    if generated.kind == Kind.COUNT or generated.question.startswith(_NO_PREMISE):
        return []
    stops = [
        s for walk in generated.walks for s in (walk if generated.kind == Kind.EDGE else walk[:-1])
    ]
    return [s.node for s in stops if isinstance(s, Stop) and s.mismatches and s.node is not None]
