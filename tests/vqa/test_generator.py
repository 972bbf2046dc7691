import random
import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoning.walk.readout import Kind
from scene_graph.gqa import parse_graph
from vqa.agent.checkpoint import SHIPPED, load_ontology
from vqa.agent.facts import gather_facts
from vqa.data.generator import QuestionGenerator, english


@pytest.fixture(scope="module")
def draw(toy_records):
    ontology = load_ontology(SHIPPED)
    scenes = {image_id: parse_graph(record) for image_id, record in toy_records.items()}
    generator = QuestionGenerator(scenes, ontology)

    def draw(seed):
        image_id, generated = generator.draw(sorted(scenes), random.Random(seed))
        return gather_facts(scenes[image_id], ontology), generated

    return draw


@given(st.integers())
def test_answers_are_reachable_and_known_walks_follow_edges(draw, seed):
    facts, generated = draw(seed)
    assert generated == draw(seed)[1]
    assert re.fullmatch(r"[A-Z][a-z ,'-]+\?", generated.question)
    assert generated.answer in (None, *facts.outcome_texts)
    edges = set(zip(*facts.arena.actions[:2].tolist(), strict=True))
    for walk in generated.walks:
        nodes = [
            facts.values[stop] if isinstance(stop, str) else stop and stop.node for stop in walk
        ]
        assert all(step in edges for step in pairwise(nodes) if None not in step)
    if generated.kind == Kind.END and generated.answer:
        assert generated.walks[0][-1] == generated.answer


def test_yes_and_no_are_balanced(draw):
    answers = Counter(draw(seed)[1].answer for seed in range(600))
    assert 0.4 < answers["yes"] / (answers["yes"] + answers["no"]) < 0.6


def test_grammar():
    assert [*map(english.plural, ["knife", "bench", "puppy", "man"])] == [
        "knives",
        "benches",
        "puppies",
        "men",
    ]
    assert [*map(english.bare_verb, ["sitting on", "riding", "pulling", "on"])] == [
        "sit on",
        "ride",
        "pull",
        None,
    ]
