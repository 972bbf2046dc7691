"""The reward for an answer, and the loss of a batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from reasoning.devices import fast_dtype
from reasoning.walk.imitation import UNKNOWN, KnownWalks
from reasoning.walk.plan import WALKS, Filter
from reasoning.walk.readout import ABSTAIN, FIRST_LABEL
from vqa.agent.agent import Agent
from vqa.agent.facts import Facts
from vqa.agent.walker import Objective
from vqa.training.config import TrainConfig
from vqa.training.examples import Example

_UNSEEN = 0.02


def batch_loss(
    agent: Agent, examples: Sequence[Example], config: TrainConfig, progress: float
) -> Tensor:
    """`progress` is the share of training done."""
    facts, words, _ = zip(*examples, strict=True)
    dtype = fast_dtype(agent.device)
    arenas, queries = agent.inputs(facts, words, dtype)
    rewards = torch.from_numpy(answer_rewards(examples, queries.label_rows.shape[1]))
    rewards = rewards.to(agent.device)
    known = None
    if progress < config.warm_start:
        known = _known(examples, config.agent.walker.steps, agent.device)
    objective = Objective(
        rewards,
        known,
        None if config.estimator == "exact" else config.rollouts,
        config.entropy_bonus * config.entropy_decay**progress,
    )
    return agent.walker.loss(arenas, queries, objective)


def answer_rewards(examples: Sequence[Example], num_labels: int) -> np.ndarray:
    """[examples, outcomes] 1 for the right answer, or for abstaining where it cannot be known.

    That is where no outcome is right, or where the detector missed the thing asked about.
    """
    rewards = np.zeros((len(examples), FIRST_LABEL + num_labels), dtype=np.float32)
    for row, (facts, _, truth) in zip(rewards, examples, strict=True):
        right = [index for index, text in enumerate(facts.outcome_texts) if text == truth.answer]
        is_guess = truth.subject is not None and _confidence(facts, truth.subject) < _UNSEEN
        row[right if right and not is_guess else ABSTAIN] = 1
    return rewards


def _confidence(facts: Facts, name: str) -> float:
    """That the likeliest object to have this name does have it."""
    scene = facts.scene
    has_name = scene.node_label == scene.node_vocabulary.ids.get(name, len(scene.node_vocabulary))
    return float((scene.label_weight * has_name).max(initial=0))


def _known(examples: Sequence[Example], steps: int, device: torch.device) -> KnownWalks:
    num_nodes = sum(facts.arena.hub + 1 for facts, *_ in examples)
    entries = np.full((len(examples), WALKS), UNKNOWN)
    nodes, filters = np.full((2, len(examples), WALKS, steps), UNKNOWN)
    is_named = np.full((num_nodes, WALKS, steps), UNKNOWN)
    first = 0
    for row, (facts, _, truth) in enumerate(examples):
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
                    is_named[[first + node for node in stop.mismatches], walk, step] = 0
                    if stop.node is not None:
                        nodes[at] = first + stop.node
                        is_named[nodes[at], walk, step] = 1
        first += facts.arena.hub + 1
    kinds = np.array([UNKNOWN if truth.kind is None else truth.kind for _, _, truth in examples])
    arrays = kinds, entries, nodes, filters, is_named
    return KnownWalks(*(torch.from_numpy(array).to(device) for array in arrays))
