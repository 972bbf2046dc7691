"""The look-ahead walker: an answer is as likely as all the walks that give it, summed exactly."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from reasoning.devices import fast_dtype
from reasoning.walk.environment import Arenas
from reasoning.walk.estimators import exact_loss, sampled_loss
from reasoning.walk.expectation import expectation_loss
from reasoning.walk.imitation import imitation_loss
from reasoning.walk.paths import sum_walks
from reasoning.walk.policy import Policy
from reasoning.walk.query import Queries
from reasoning.walk.readout import (
    ABSTAIN,
    FIRST_COUNT,
    FIRST_LABEL,
    MAX_COUNT,
    Kind,
    last_objects,
    outcomes_by_kind,
    weigh_evidence,
)
from scene_graph.scene import WHOLE_SCENE, setting_nodes
from vqa.agent.best_walks import ScoredWalks
from vqa.agent.facts import Facts
from vqa.agent.trace import Weighed
from vqa.agent.walker import Candidate, Objective, Ranking

_NEGLIGIBLE = 1e-4  # of the best answer's chance
_SIDELINE = 0.2  # so that learning what to expect adds little to the gradient that is clipped


class LookAheadWalker:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.uncertainty = policy, policy.uncertainty

    def rank(
        self, arenas: Arenas, queries: Queries, facts: Sequence[Facts], top_k: int
    ) -> list[Ranking]:
        scores, num_labels = self.policy(arenas, queries), queries.label_rows.shape[1]
        flow, criteria = sum_walks(arenas, scores.actions), scores.criteria
        evidence = weigh_evidence(arenas, flow, criteria)
        by_kind = outcomes_by_kind(arenas, flow, evidence, num_labels)
        chances = (by_kind * criteria.kind.exp()[..., None]).cpu().numpy()
        kinds, found = criteria.kind.argmax(dim=1).tolist(), evidence.found.tolist()
        attention = last_objects(arenas, flow, criteria).cpu().numpy()
        batch, results = Weighed(arenas, scores, evidence, num_labels), []
        for row, (item, hub) in enumerate(zip(facts, arenas.hub.tolist(), strict=True)):
            nodes = slice(hub - item.arena.hub, hub + 1)
            is_lost = kinds[row] <= Kind.EDGE and not item.arena.is_entity.any()
            answers = [] if is_lost else _rank(chances[row], found[row], item, top_k)
            for rank, answer in enumerate(answers):
                if answer.outcome == FIRST_COUNT + MAX_COUNT:  # which stands for that many or more
                    ends = int((evidence.counted[nodes] > 0.5).sum())
                    answers[rank] = answer._replace(text=str(max(ends, MAX_COUNT)))
            walks = ScoredWalks(item, batch, row)
            results.append(Ranking(answers, item, attention[nodes], found[row], walks))
        return results

    def loss(self, arenas: Arenas, queries: Queries, objective: Objective) -> Tensor:
        rewards, known_walks, rollouts, entropy_bonus = objective
        scores = self.policy(arenas, queries, fast_dtype(rewards.device))
        flow = sum_walks(arenas, scores.actions)
        if rollouts is None:
            losses = exact_loss(arenas, scores, flow, rewards)
        else:
            losses = sampled_loss(arenas, scores, flow, rewards, rollouts, entropy_bonus)
        if known_walks is not None:
            losses = losses + imitation_loss(arenas, scores, flow, known_walks)
        if scores.expected is not None and self.policy.training:
            losses = losses + _SIDELINE * expectation_loss(
                scores.expected, rewards[:, FIRST_LABEL:]
            )
        return losses.mean()


def _rank(chances: np.ndarray, found: float, facts: Facts, top_k: int) -> list[Candidate]:
    """`chances` is [kinds, outcomes]. Outcomes that read the same are one answer."""
    totals = chances.sum(axis=0)[: FIRST_LABEL + len(facts.arena.labels)]
    totals[[ABSTAIN, FIRST_LABEL]] = 0  # which say nothing
    if WHOLE_SCENE in facts.values and len(whole := setting_nodes(facts.scene)):
        # The node for the whole scene has a name that answers nothing.
        is_named = np.array(facts.outcome_texts) == WHOLE_SCENE
        if is_named[totals.argmax()] and len(whole) == facts.arena.is_entity.sum():
            return []
        totals[is_named] = 0
    peak = float(totals.max())
    outcomes = np.flatnonzero(totals > _NEGLIGIBLE * peak)
    outcomes = outcomes[np.argsort(-totals[outcomes], kind="stable")]
    best: dict[str, int] = {}
    sums: dict[str, float] = defaultdict(float)
    for outcome, chance in zip(outcomes.tolist(), totals[outcomes].tolist(), strict=True):
        best.setdefault(text := facts.outcome_texts[outcome], outcome)
        sums[text] += chance
    # Rounding and the text settle ties, so that batching cannot reorder equal answers.
    ranked = sorted((-int(1000 * chance / peak + 0.5), text) for text, chance in sums.items())
    return [
        Candidate(
            text,
            min(sums[text] * found, 1.0),
            Kind(int(chances[:, best[text]].argmax())),
            best[text],
        )
        for _, text in ranked[:top_k]
    ]
