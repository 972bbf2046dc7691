"""A scene in a few sentences, each of which says only what the graph is sure of."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from reasoning.graph import NO_LABEL, Graph
from reasoning.walk.environment import Move
from scene_graph.boxes import box_iou
from scene_graph.export import sure_statements
from scene_graph.opinion import Opinion
from scene_graph.scene import LOCATIONS, SIDEWAYS, WHOLE_SCENE, relative_boxes, setting_nodes
from vqa.agent.facts import Facts, gather_facts
from vqa.agent.steps import Step, add_step
from vqa.explain.answers import Answer, plain_answer
from vqa.explain.explanation import path_of
from vqa.explain.statements import Stater
from vqa.text.ontology import GENDERS, Ontology
from vqa.text.premises import whether_there_is
from vqa.text.words import Words, stems

Ask = Callable[[Sequence[str]], list[Opinion]]

_CANDIDATES, _MOST_THINGS, _MOST_RELATIONS = 14, 5, 2
_NAMES_TRIED, _FAINTEST = 3, 0.04  # of each object
_SAME_THING = 0.6  # an IoU
_COVERINGS = ("hair", "fur", "skin", "ground")
_CONFIRMED, _CONFIRMED_COLOUR = 0.8, 0.45  # by the VLM
_SURE_NAME, _SURE_STATEMENT = 0.2, 0.7  # without one


class _Claim(NamedTuple):
    source: int
    text: str  # a name, a colour, a relation or a location
    target: int | None  # a relation's
    confidence: float


def describe(scene: Graph, ontology: Ontology, ask: Ask | None = None) -> Answer:
    """With `ask`, a VLM must confirm each claim."""
    things = _main_things(scene, ontology, ask)
    if not things:
        return plain_answer("Nothing in it is clear enough to name.", "no object is sure enough")
    facts = gather_facts(scene := _named_as(scene, things), ontology)
    say = Stater(facts, ontology)
    stated = [
        _Claim(source, text, target, confidence)
        for confidence, source, text, target in sorted(
            sure_statements(scene, [thing.source for thing in things]), key=lambda s: -s.confidence
        )
    ]
    # A colour on a person would read as their skin.
    coloured = [
        c
        for c in stated
        if "color" in ontology.kinds(c.text) and not ontology.is_person(scene.name(c.source))
    ]
    colours = {
        claim.source: claim
        for claim in reversed(
            _confirmed(
                coloured, lambda c: f"what color is the {scene.name(c.source)}?", ask, is_open=True
            )
        )
    }
    pairs = {
        frozenset((c.source, c.target)): c
        for c in reversed(stated)
        if c.target is not None and c.text not in (*SIDEWAYS, "of")
    }
    relations = _confirmed(
        list(reversed(pairs.values())),
        lambda c: f"is the {scene.name(c.source)} {c.text} the {scene.name(c.target)}?",
        ask,
    )[:_MOST_RELATIONS]
    whole = sure_statements(scene, setting_nodes(scene))
    located = [_Claim(s.source, s.text, None, s.confidence) for s in whole if s.text in LOCATIONS]
    located = _confirmed(located, lambda c: f"is this {c.text}?", ask)

    phrases = [_noun_phrase(thing.text, colours.get(thing.source), ontology) for thing in things]
    verb = "are" if ontology.number.get(things[0].text) == "plural" else "is"
    sentences = [
        f"there {verb} {' and '.join(filter(None, [', '.join(phrases[:-1]), phrases[-1]]))}",
        *(say.relation(c.source, c.text, c.target) for c in relations if c.target is not None),
        *(f"the scene is {claim.text}" for claim in located),
    ]
    shown = [*(colours.get(thing.source, thing) for thing in things), *relations, *located]
    paths = [path_of(_walk(facts, claim, claim in things)) for claim in shown]
    text = " ".join(f"{sentence.capitalize()}." for sentence in sentences)
    walk, score = "; ".join(path["text"] for path in paths), fmean(c.confidence for c in shown)
    return {**plain_answer(text, walk, score, "walk"), "paths": paths}


def _main_things(scene: Graph, ontology: Ontology, ask: Ask | None) -> list[_Claim]:
    """Sure and sizeable ones, each under one of its likelier names."""
    boxes, worths = relative_boxes(scene), {}
    sizes = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) ** 0.25
    weights = scene.label_weight[: len(boxes), :_NAMES_TRIED]
    dull = {*ontology.minor, *_COVERINGS, WHOLE_SCENE}
    for node, column in zip(*(weights >= _FAINTEST).nonzero(), strict=True):
        name, weight = scene.node_vocabulary[scene.node_label[node, column]], weights[node, column]
        if name not in dull and not ontology.is_a(name, "body part"):
            interest = 2.0 if ontology.is_person(name) or ontology.is_a(name, "animal") else 1
            interest = 0.4 if ontology.is_a(name, "clothing") else interest
            worths[_Claim(int(node), name, None, float(weight))] = weight * sizes[node] * interest
    names: dict[Words, _Claim] = {}
    for claim in sorted(worths, key=lambda claim: -worths[claim]):
        names.setdefault(stems(claim.text), claim)
    confirmed = _confirmed(
        list(names.values())[:_CANDIDATES],
        lambda c: whether_there_is(c.text, ontology.number.get(c.text) == "plural"),
        ask,
        _SURE_NAME,
    )
    things: list[_Claim] = []
    overlap = box_iou(*[torch.from_numpy(boxes)] * 2)
    for claim in confirmed:
        # The VLM confirms that there is a "driver" or a "person" on seeing anyone at all.
        is_anyone = ontology.is_person(claim.text) and claim.text not in GENDERS
        if is_anyone and any(ontology.is_person(thing.text) for thing in things):
            continue
        if all(overlap[claim.source, thing.source] < _SAME_THING for thing in things):
            things.append(claim)
    return things[:_MOST_THINGS]


def _named_as(scene: Graph, things: Sequence[_Claim]) -> Graph:
    """With the chosen name as each thing's only one."""
    if scene.node_confidence is None:
        return scene
    labels, confidence = scene.node_label.copy(), scene.node_confidence.copy()
    for node, name, *_ in things:
        column = labels[node].tolist().index(scene.node_vocabulary.ids[name])
        chosen = labels[node, column], confidence[node, column]
        labels[node], confidence[node] = NO_LABEL, 0
        labels[node, 0], confidence[node, 0] = chosen
    return replace(scene, node_label=labels, node_confidence=confidence)


def _confirmed(
    claims: list[_Claim],
    question: Callable[..., str],
    ask: Ask | None,
    sure: float = _SURE_STATEMENT,
    is_open: bool = False,
) -> list[_Claim]:
    if ask is None:
        return [claim for claim in claims if claim.confidence >= sure]
    checked = [
        claim._replace(confidence=opinion.chance(claim.text) if is_open else opinion.yes)
        for claim, opinion in zip(claims, ask(list(map(question, claims))), strict=True)
    ]
    return [c for c in checked if c.confidence >= (_CONFIRMED_COLOUR if is_open else _CONFIRMED)]


def _noun_phrase(name: str, colour: _Claim | None, ontology: Ontology) -> str:
    phrase = f"{colour.text} {name}" if colour else name
    return (
        phrase if name in ontology.number else f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"
    )


def _walk(facts: Facts, claim: _Claim, is_name: bool) -> list[Step]:
    arena, steps = facts.arena, list[Step]()
    source, target, label, move = arena.actions
    add_step(steps, facts, np.flatnonzero((move == Move.ENTER) & (target == claim.source))[0])
    if not is_name:
        is_edge = (source == claim.source) & (move == Move.FORWARD)
        if claim.target is None:
            is_edge &= target == facts.values[claim.text]
        else:
            is_edge &= (target == claim.target) & (np.array(arena.labels)[label] == claim.text)
        add_step(steps, facts, np.flatnonzero(is_edge)[0])
    return steps
