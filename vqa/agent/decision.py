"""From the walks and the other evidence to the final ranking, and to what each answer rests on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice, tee
from typing import NamedTuple, TypedDict

import numpy as np
import torch

from reasoning.walk.readout import Kind
from scene_graph.scene import setting_nodes
from vqa.agent.agent import Agent
from vqa.agent.case import Case, Premise
from vqa.agent.checkpoint import Model
from vqa.agent.features import WALKED_ANSWERS, YES_NO, Option, describe_options, gather_options
from vqa.agent.premises import PLAINLY_THERE
from vqa.agent.reranker import Batch, Reranker
from vqa.agent.walker import NO_ANSWER, Ranking
from vqa.text.matching import Matcher

LEAST_FOUND = 0.02  # below this the walks found nothing that the question speaks of
_TOGETHER = 32  # questions, which are embedded in one pass
_CORRECTED_SHARE = 0.3  # of a walk's attention, on objects that a user has corrected
_NEGLIGIBLE = 1e-3  # of the best answer's chance
_FAR_LIKELIER = 5


class Absence(NamedTuple):
    premise: Premise
    chance: float


class Disagreement(TypedDict):
    graph: str
    vlm: str


class Decision(NamedTuple):
    case: Case
    ranking: Ranking  # the walk's own
    options: list[Option]  # best first, each with its final chance
    absence: Absence | None = None  # of a thing that the question takes for granted
    is_corrected: bool = False  # whether a user's correction settled it
    disagreement: Disagreement | None = None  # each side's own answer
    is_mentioned: Callable[[str], bool] = bool  # whether the question speaks of a label

    @property
    def is_weighed(self) -> bool:
        """Whether a VLM had a say."""
        return self.case.opinion is not None and not self.is_corrected

    @property
    def is_yes_no(self) -> bool:
        return bool(self.options) and self.options[0].candidate.text in YES_NO

    @property
    def label(self) -> str:
        """The best guess, for a benchmark."""
        if self.absence and self.is_yes_no:
            return "no"
        return self.options[0].candidate.text if self.options else NO_ANSWER

    @property
    def confidence(self) -> float:
        """That the label is right."""
        chances = (o.candidate.chance for o in self.options if o.candidate.text == self.label)
        return self.absence.chance if self.absence and self.is_yes_no else next(chances, 0.0)


def decide(model: Model, cases: Iterable[Case], top_k: int = 1) -> Iterator[Decision]:
    """In order. The agent walks many cases at once, so this reads ahead."""
    for is_photo, alike in groupby(cases, lambda case: case.is_photo):
        yield from _decide_alike(model.for_photos if is_photo else model, alike, top_k)


def _decide_alike(model: Model, cases: Iterable[Case], top_k: int) -> Iterator[Decision]:
    (for_walking, kept), matcher = tee(cases), model.agent.matcher
    rankings = model.agent.walk((case[:2] for case in for_walking), max(top_k, WALKED_ANSWERS))
    walked = zip(rankings, kept, strict=True)
    while chunk := list(islice(walked, _TOGETHER)):
        if chunk[0][1].is_photo:
            model.agent.encoder.embed([" ".join(case.words) for _, case in chunk])
            said = [text for _, case in chunk if case.opinion for text in case.opinion.answers]
            model.agent.encoder.embed(
                [*said, *YES_NO, *(a.text for r, _ in chunk for a in r.answers)]
            )
        for ranking, case in chunk:
            decision = _decide(model, case, ranking)
            yield decision._replace(
                options=[
                    _with_best_walk(matcher, o, decision.options) for o in decision.options[:top_k]
                ],
                disagreement=_disagreement(matcher, decision),
                is_mentioned=partial(matcher.is_mentioned, words=case.words),
            )


def _decide(model: Model, case: Case, ranking: Ranking) -> Decision:
    reranker = model.rerankers.get("vlm" if case.opinion else "fast") if case.is_photo else None
    is_corrected = _is_corrected(model.agent, case, ranking)
    if reranker is None or is_corrected:
        answers = model.calibrator(ranking.answers) if case.facts.is_soft else ranking.answers
        options = [Option(answer, 1, 0) for answer in answers]
        return Decision(case, ranking, options, _plain_absence(case, ranking), is_corrected)
    doubted = [premise for premise in case.premises if premise.detected < PLAINLY_THERE]
    absence = max(
        (Absence(p, reranker.absence(p, len(case.words))) for p in doubted),
        key=lambda a: a.chance,
        default=None,
    )
    options = _reranked(model.agent, reranker, case, ranking)
    # A yes is itself evidence that the thing is there.
    least = max([0.5, *(o.candidate.chance for o in options[:1] if o.candidate.text == "yes")])
    if absence is None or absence.chance > least:
        return Decision(case, ranking, options, absence)
    # An answer about a thing is right only if the thing is there. Yes and no were weighed above.
    is_open = bool(options) and options[0].candidate.text not in YES_NO
    there = 1 - absence.chance * is_open
    doubtful = [
        o._replace(candidate=o.candidate._replace(chance=o.candidate.chance * there))
        for o in options
    ]
    return Decision(case, ranking, doubtful)


@torch.no_grad()
def _reranked(agent: Agent, reranker: Reranker, case: Case, ranking: Ranking) -> list[Option]:
    if not (options := gather_options(agent, case, ranking)):
        return []
    batch = Batch.of([describe_options(agent, case, ranking, options)], agent.encoder.embed)
    chances = reranker(batch)[0, :-1].exp().numpy()
    order = np.argsort(-chances, kind="stable")
    order = order[chances[order] > _NEGLIGIBLE * chances.max()]
    answers = reranker.calibrator(
        [options[row].candidate._replace(chance=float(chances[row])) for row in order]
    )
    return [options[row]._replace(candidate=a) for row, a in zip(order, answers, strict=True)]


def _with_best_walk(matcher: Matcher, option: Option, options: Sequence[Option]) -> Option:
    """A walk to a television counted toward the VLM's "tv"."""
    if option.candidate.kind != Kind.END or not option.believed:
        return option
    alike = (
        other
        for other in options
        if other.walked > _FAR_LIKELIER * option.walked
        and other.candidate.kind == Kind.END
        and matcher.covers(option.candidate.text, other.candidate.text)
    )
    best = max(alike, key=lambda other: other.walked, default=option)
    candidate = option.candidate._replace(outcome=best.candidate.outcome)
    return option._replace(candidate=candidate, walked=best.walked)


def _disagreement(matcher: Matcher, decision: Decision) -> Disagreement | None:
    opinion, ranking = decision.case.opinion, decision.ranking
    if not opinion or not opinion.best or not ranking.answers:
        return None
    read = decision.options[0].read
    graph = read.text.text if read else ranking.best_text
    if ranking.found < LEAST_FOUND and not read:
        return None
    if matcher.covers(opinion.best, graph) or matcher.covers(graph, opinion.best):
        return None
    return Disagreement(graph=graph, vlm=opinion.best)


def _plain_absence(case: Case, ranking: Ranking) -> Absence | None:
    """Where the graph is taken at its word. Its "no" to a claim already says enough."""
    is_open = not ranking.answers or ranking.answers[0].kind <= Kind.EDGE
    least = 0.01 * (case.corrected is not None)
    missing = [premise for premise in case.premises if premise.detected <= least]
    if is_open and missing and ranking.found < 0.5:
        return Absence(missing[0], 1 - ranking.found)
    return None


def _is_corrected(agent: Agent, case: Case, ranking: Ranking) -> bool:
    """Whether the question, the walk or the VLM's answer has to do with what a user corrected."""
    if not case.corrected:
        return False
    is_certain = case.facts.arena.presence == 1
    is_certain[setting_nodes(case.facts.scene)] = False
    said = [
        case.words,
        *(tuple(text.split()) for text in (case.opinion.answers if case.opinion else ())),
    ]
    return float(ranking.attention[is_certain].sum()) > _CORRECTED_SHARE or any(
        agent.matcher.is_mentioned(label, words) for label in case.corrected for words in said
    )
