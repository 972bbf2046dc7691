"""An answer as users get it."""

from typing import NotRequired, TypedDict

from reasoning.walk.readout import Kind
from vqa.agent.steps import Step, last_box
from vqa.agent.walker import NO_ANSWER, Ranking, Support
from vqa.explain.debate import Debate
from vqa.explain.explanation import NO_OBJECTS, Path, explain, in_words
from vqa.text.whereabouts import asks_where, placing
from vqa.text.words import Words, short_answer


class Match(TypedDict):
    answer: str
    box: list[float] | None  # of the last object on the walk
    walk: str


class Answer(TypedDict):
    answer: str | None  # None only beside an error
    label: str | None  # the same as GQA words it: "table" for "on the table"
    score: float
    walk: str
    paths: list[Path]
    matches: list[Match]  # everything that answers, on the best answer only
    debate: NotRequired[Debate | None]  # if asked for, on the best answer; None unless yes or no
    image: NotRequired[str | int]  # in a batch of images: the path, or else the position
    error: NotRequired[str]  # likewise: why this image could not be read


def no_answer(text: str | None, walk: str = "") -> Answer:
    return Answer(answer=text, label=text, score=0.0, walk=walk, paths=[], matches=[])


def worded_answers(ranking: Ranking, question: Words) -> list[Answer]:
    def worded(label: str, steps: list[Step]) -> str:
        last = steps[-1]
        if asks_where(question) and last["relation"] and last["box"]:
            placed = placing(last["relation"], last["direction"] == "forward")
            return f"{placed.words} the {label}" if placed else label
        return label

    def match(steps: list[Step]) -> Match:
        return Match(
            answer=worded(short_answer(steps[-1]["label"]), steps),
            box=last_box(steps),
            walk=in_words(steps),
        )

    answers = []
    for rank, answer in enumerate(ranking.answers):
        (label, chance, kind, _), support = answer, Support([])
        if has_objects := ranking.facts.arena.is_entity.any():
            support = ranking.walks.support(answer, with_matches=not rank)
        walk, paths = explain(support, kind) if has_objects else (NO_OBJECTS, [])
        text = worded(label, paths[0]["steps"]) if kind == Kind.END and paths else label
        answers.append(
            Answer(
                answer=text, label=label, score=round(chance, 4), walk=walk, paths=paths,
                matches=list(map(match, support.matches)),
            )
        )  # fmt: skip
    return answers or [no_answer(NO_ANSWER, NO_OBJECTS)]
