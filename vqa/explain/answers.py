"""An answer as users get it, with what it rests on."""

import math
from typing import Literal, NotRequired, TypedDict

from reasoning.walk.readout import Kind
from vqa.agent.decision import LEAST_FOUND, Absence, Decision, Disagreement
from vqa.agent.features import Option
from vqa.agent.steps import Step, last_box
from vqa.agent.walker import NO_ANSWER, Support
from vqa.explain.debate import Debate
from vqa.explain.explanation import NO_OBJECTS, Path, explain, in_words, path_of
from vqa.text.whereabouts import asks_where, landmark, placing
from vqa.text.words import Words, short_answer, stems

Basis = Literal["walk", "picture", "absence", "guess"]

WHOLE_PICTURE = "from the whole picture, with no walk"
# The least chance that the walks must give an answer to have counted toward it, by `Kind.family`.
_COUNTED = (0.001, 0.1, 0.05)
# A walk whose end is less sure of its label than the first shows nothing that was seen, unless
# the walks gave it the second chance or more.
_SEEN, _FAVOURED = 0.005, 0.05


class Match(TypedDict):
    answer: str
    box: list[float] | None  # of the last object on the walk
    walk: str


class Answer(TypedDict):
    answer: str | None  # None only beside an error
    label: str | None  # the same as GQA words it: "table" for "on the table"
    score: float
    basis: Basis
    walk: str
    paths: list[Path]
    matches: list[Match]  # everything that answers, on the best answer only
    disagreement: Disagreement | None  # each side's own answer, on the best answer only
    debate: NotRequired[Debate | None]  # if asked for, on the best answer; None unless yes or no
    image: NotRequired[str | int]  # in a batch of images: the path, or else the position
    error: NotRequired[str]  # likewise: why this image could not be read


def plain_answer(
    text: str | None, walk: str = "", score: float = 0, basis: Basis = "guess"
) -> Answer:
    """One without paths."""
    return Answer(
        answer=text, label=text, score=round(float(score), 4), basis=basis, walk=walk, paths=[],
        matches=[], disagreement=None,
    )  # fmt: skip


def worded_answers(decision: Decision) -> list[Answer]:
    if decision.absence:
        return [_denial(decision, decision.absence)]
    answers = [_answer(decision, option, not rank) for rank, option in enumerate(decision.options)]
    if answers and (disagreement := decision.disagreement):
        answers[0]["disagreement"] = disagreement
        answers[0]["walk"] += _dissent(disagreement, decision)
    return answers or [plain_answer(NO_ANSWER, NO_OBJECTS)]


def _answer(decision: Decision, option: Option, is_best: bool) -> Answer:
    (label, chance, kind, _), words = option.candidate, decision.case.words
    if option.read:
        path, written = path_of(option.read.steps), option.read.text.text
        return {
            **plain_answer(label, path["text"], chance, "walk"),
            "answer": written if written.lower() == label else label,
            "paths": [path],
        }
    support = _support(decision, option, is_best)
    if support is None:
        if option.believed:
            return plain_answer(label, WHOLE_PICTURE, chance, "picture")
        return plain_answer(label, NO_OBJECTS, chance)
    walk, paths = explain(support, kind, is_weighed=decision.is_weighed)
    is_guess = support.is_guess and not decision.is_weighed
    return {
        **plain_answer(label, walk, chance, "guess" if is_guess else "walk"),
        "answer": _worded(label, paths[0]["steps"], words) if kind == Kind.END and paths else label,
        "paths": paths,
        "matches": [
            Match(
                answer=_worded(short_answer(steps[-1]["label"]), steps, words),
                box=last_box(steps),
                walk=in_words(steps),
            )
            for steps in support.matches
        ],
    }


def _support(decision: Decision, option: Option, is_best: bool) -> Support | None:
    """The walks that counted toward the answer, if any did."""
    ranking, candidate = decision.ranking, option.candidate
    if candidate.outcome is None or not ranking.facts.arena.is_entity.any():
        return None
    support = ranking.walks.support(candidate, with_matches=is_best)
    rests_on_vlm = decision.is_weighed and option.believed > option.walked * ranking.found
    if rests_on_vlm and not _counted(decision, option, support):
        return None
    # A claim's score takes in the other evidence, so that it passes when the answer is yes.
    gain = _other_evidence(decision)
    traces = [t if t.score is None else t._replace(score=t.score + gain) for t in support.traces]
    return support._replace(traces=traces)


def _counted(decision: Decision, option: Option, support: Support) -> bool:
    """Whether walks added anything to an answer that rests mostly on the VLM."""
    (text, _, kind, _), found = option.candidate, decision.ranking.found
    if option.walked < _COUNTED[kind.family]:
        return False
    if text in ("no", "0"):  # to which finding nothing does count
        return True
    if found < LEAST_FOUND:
        return False
    if kind in (Kind.HOLDS, Kind.BOTH, Kind.EITHER):
        steps = [step for trace in support.traces if trace.ends_as_claimed for step in trace.steps]
        labels = (label for step in steps for label in (step["label"], *step["checks"]))
        return any(map(decision.is_mentioned, labels))
    ends = [trace.steps[-1]["confidence"] for trace in support.traces if trace.steps]
    return kind != Kind.END or max(ends, default=0) >= _SEEN or option.walked * found >= _FAVOURED


def _other_evidence(decision: Decision) -> float:
    """What weighing added to the log-odds of yes."""
    best = decision.options[0]
    if not decision.is_yes_no or not best.walked:
        return 0
    after = max(best.candidate.chance, 0.501)
    gain = _logit(after) - _logit(best.walked) if best.walked < 0.5 else 0
    return gain if best.candidate.text == "yes" else -gain


def _denial(decision: Decision, absence: Absence) -> Answer:
    noun, _, affirmed = absence.premise
    walk = f"the graph has no {noun.text}"
    if affirmed is not None and affirmed < 0.5 and decision.is_weighed:
        walk += ", and the VLM sees none in the whole picture"
    text = "no" if decision.is_yes_no else noun.denial
    lead = f"{noun.denial}: " * decision.is_yes_no
    return {**plain_answer(text, lead + walk, absence.chance, "absence"), "label": decision.label}


def _dissent(disagreement: Disagreement, decision: Decision) -> str:
    sides = {"the graph alone": disagreement["graph"], "the VLM": disagreement["vlm"]}
    others = [
        f"{side} says {text}"
        for side, text in sides.items()
        if stems(text) != stems(decision.label)
    ]
    return f" ({'as corrected; ' * decision.is_corrected}{', and '.join(others)})"


def _worded(label: str, steps: list[Step], question: Words) -> str:
    last = steps[-1]
    if (place := landmark(label)) != label:  # the VLM's own wording, which has no articles
        return (
            f"{label.removesuffix(place).removesuffix('the ')}the {place}" if last["box"] else label
        )
    if asks_where(question) and last["relation"] and last["box"]:
        placed = placing(last["relation"], last["direction"] == "forward")
        return f"{placed.words} the {label}" if placed else label
    return label


def _logit(chance: float) -> float:
    return math.log(chance) - math.log1p(-min(chance, 1 - 1e-9))
