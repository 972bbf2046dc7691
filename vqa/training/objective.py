"""The reward for an answer, and the loss of a batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from reasoning.devices import fast_dtype, mixed_precision
from reasoning.walk.estimators import exact_loss, hopper_loss, is_yes_no, sampled_loss
from reasoning.walk.expectation import expectation_loss
from reasoning.walk.hopper import Hopper
from reasoning.walk.imitation import UNKNOWN, KnownWalks, imitation_loss
from reasoning.walk.plan import WALKS, Filter
from reasoning.walk.readout import ABSTAIN, FIRST_LABEL
from reasoning.walk.rollouts import sample
from vqa.agent.agent import Agent, Run, look_ahead, outcome_texts
from vqa.agent.facts import Facts
from vqa.training.config import TrainConfig
from vqa.training.lessons import Lesson

_UNSEEN = 0.02
_SIDELINE = 0.2  # so that learning what to expect adds little to the gradient that is clipped


def batch_loss(
    agent: Agent, lessons: Sequence[Lesson], config: TrainConfig, progress: float
) -> Tensor:
    """`progress` is the share of training done."""
    facts, words, _ = zip(*lessons, strict=True)
    dtype = fast_dtype(agent.device)
    arenas, queries = agent.inputs(facts, words, dtype)
    rewards = torch.from_numpy(answer_rewards(lessons, queries.label_rows.shape[1]))
    rewards = rewards.to(agent.device)
    entropy_bonus = config.entropy_bonus * config.entropy_decay**progress
    if isinstance(agent.policy, Hopper):
        with mixed_precision(agent.device, dtype):
            hops = agent.policy(arenas, queries, sample, config.rollouts, is_yes_no(rewards))
        return hopper_loss(hops, rewards, entropy_bonus)

    run = look_ahead(agent.policy, arenas, queries, dtype)
    if config.estimator == "exact":
        losses = exact_loss(arenas, run.scores, run.flow, rewards)
    else:
        losses = sampled_loss(arenas, run.scores, run.flow, rewards, config.rollouts, entropy_bonus)
    if progress < config.warm_start:
        losses = losses + imitation_loss(arenas, run.scores, run.flow, _known(lessons, run))
    if run.scores.expected is not None and agent.policy.training:
        losses = losses + _SIDELINE * expectation_loss(
            run.scores.expected, rewards[:, FIRST_LABEL:]
        )
    return losses.mean()


def answer_rewards(lessons: Sequence[Lesson], num_labels: int) -> np.ndarray:
    """[lessons, outcomes] 1 for the right answer, or for abstaining where it cannot be known.

    That is where no outcome is right, or where the detector missed the thing asked about.
    """
    rewards = np.zeros((len(lessons), FIRST_LABEL + num_labels), dtype=np.float32)
    for row, (facts, _, truth) in zip(rewards, lessons, strict=True):
        right = [index for index, text in enumerate(outcome_texts(facts)) if text == truth.answer]
        is_guess = truth.subject is not None and _confidence(facts, truth.subject) < _UNSEEN
        row[right if right and not is_guess else ABSTAIN] = 1
    return rewards


def _confidence(facts: Facts, name: str) -> float:
    """That the likeliest object to have this name does have it."""
    scene = facts.scene
    has_name = scene.node_label == scene.node_vocabulary.ids.get(name, len(scene.node_vocabulary))
    return float((scene.label_weight * has_name).max(initial=0))


def _known(lessons: Sequence[Lesson], run: Run) -> KnownWalks:
    steps = len(run.scores.actions)
    entries = np.full((len(lessons), WALKS), UNKNOWN)
    nodes, filters = np.full((2, len(lessons), WALKS, steps), UNKNOWN)
    is_named = np.full((run.arenas.num_nodes, WALKS, steps), UNKNOWN)
    first = 0
    for row, (facts, _, truth) in enumerate(lessons):
        for walk, stops in enumerate(truth.walks):
            if (entry := steps - len(stops)) < 0:
                continue
            entries[row, walk], filters[row, walk, entry:] = entry, Filter.NONE
            for step, stop in enumerate(stops, entry):
                at = row, walk, step
                if isinstance(stop, str):
                    nodes[at] = first + facts.values[stop] if stop in facts.values else UNKNOWN
                elif stop is not None:
                    filters[at] = stop.filter
                    is_named[[first + node for node in stop.strangers], walk, step] = 0
                    if stop.node is not None:
                        nodes[at] = first + stop.node
                        is_named[nodes[at], walk, step] = 1
        first += facts.arena.hub + 1
    kinds = np.array([UNKNOWN if truth.kind is None else truth.kind for _, _, truth in lessons])
    arrays = kinds, entries, nodes, filters, is_named
    return KnownWalks(*(torch.from_numpy(array).to(run.arenas.hub.device) for array in arrays))
