"""Both sides of a yes/no question: the best walk for it, and the strongest evidence against."""

from typing import TypedDict

from reasoning.walk.plan import WALKS
from reasoning.walk.readout import Kind
from vqa.agent.best_walks import compared
from vqa.agent.trace import Tracer
from vqa.agent.walker import Ranking
from vqa.explain.explanation import Path, in_words, path_of
from vqa.explain.objections import Objector
from vqa.text.ontology import Ontology
from vqa.text.words import Words

NOTHING_FOR = "nothing in the scene speaks for it"
NOTHING_AGAINST = "nothing in the scene speaks against it"
_RIVAL = 4.0  # of log-weight, within which a second reading of a comparison is worth showing


class Side(TypedDict):
    text: str
    paths: list[Path]


Debate = TypedDict("Debate", {"for": Side, "against": Side})


def both_sides(ranking: Ranking, question: Words, ontology: Ontology) -> Debate | None:
    """None unless the answer is yes or no."""
    if not ranking.answers or ranking.answers[0].kind.family != Kind.HOLDS.family:
        return None
    kind, tracers = ranking.answers[0].kind, ranking.walks.tracers
    if not ranking.facts.arena.is_entity.any():
        return {"for": _side([], NOTHING_FOR), "against": _side([], "the scene has no objects")}
    if kind in (Kind.SAME, Kind.DIFFERENT):
        return _comparison(tracers, kind == Kind.SAME)

    tracers = tracers[: 1 if kind == Kind.HOLDS else WALKS]
    objections = [
        Objector(tracer, ranking.facts, ontology, question).strongest(tracer.holds)
        for tracer in tracers
    ]
    raised = [objection for objection in objections if objection]
    if kind == Kind.EITHER and len(raised) < len(objections):
        raised = []  # one of the two stands
    supports = map(_support, tracers)
    paths = [path_of(steps) for objection in raised for steps in objection.walks]
    text = "; ".join(dict.fromkeys(objection.text for objection in raised))
    return {
        "for": _side([path for path in supports if path], NOTHING_FOR),
        "against": Side(text=text or NOTHING_AGAINST, paths=paths),
    }


def _support(tracer: Tracer) -> Path | None:
    """The best walk. Where that fails on a certain graph, the part of it that was asked for."""
    steps = tracer.claim().steps
    if tracer.holds or any(step["confidence"] < 1 for step in steps):
        return path_of(steps, mark_faint=True) if steps else None
    steps = tracer.until_it_fails()
    return {**path_of(steps), "text": f"only as far as {in_words(steps)}"} if steps else None


def _comparison(tracers: list[Tracer], asks_same: bool) -> Debate:
    readings = [compared(tracers, agree) for agree in (asks_same, not asks_same)]
    scores = [
        sum(tracer.best.end_scores[end] for tracer, end in zip(tracers, ends, strict=True))
        for ends in readings
    ]
    sides = []
    for ends, score in zip(readings, scores, strict=True):
        first, second = (t.ending_on(end).steps for t, end in zip(tracers, ends, strict=True))
        is_credible = score == max(scores) or (score > max(scores) - _RIVAL and first != second)
        sides.append(
            [path_of(steps, mark_faint=True) for steps in (first, second) if is_credible and steps]
        )
    return {"for": _side(sides[0], NOTHING_FOR), "against": _side(sides[1], NOTHING_AGAINST)}


def _side(paths: list[Path], otherwise: str) -> Side:
    return Side(text="; ".join(path["text"] for path in paths) or otherwise, paths=paths)
