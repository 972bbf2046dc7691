"""One debate, which a user may take part in."""

import re
from typing import Any

import numpy as np
import torch

from reasoning.debate.config import MAX_ROUNDS
from reasoning.debate.model import Debate
from reasoning.embedding.facts import forwards
from reasoning.errors import InputError
from reasoning.explainer import Reason, walked
from reasoning.kg.logistic import sigmoid
from reasoning.kg.wording import Wording

_ARROW = re.compile(r"(?:^|\s)(?:-(?!\s)((?:(?!\s-\S).){1,500}?)->|<-(.{1,500}?)-)\s")
_LONGEST_PATH, _MOST_ARGUMENTS = 5000, 100


class Dispute:
    """Arguments are numbered from 1, in the order that they were made, and keep their numbers."""

    def __init__(
        self, model: Debate, classifier: np.ndarray, wording: Wording, triple: np.ndarray
    ) -> None:
        self._model, self._wording, self._triple = model, wording, triple
        head, relation, tail = triple.tolist()
        about = model.facts.about(triple[:1])[1]
        if all(end == head or (way, end) == (relation, tail) for _, way, end in about.tolist()):
            raise InputError(
                f"{wording.entities.label(head)!r} is in no other fact, so nothing can be argued"
            )
        weights: list[float] = classifier[relation].tolist() if len(classifier) else [1, 1, 0]
        scale, self._scale, offset = weights
        self._is_calibrated = len(classifier) > 0
        self._arguments: list[Reason] = []
        self._struck: set[int] = set()
        self.rounds = model.config.rounds
        self._argue()
        with torch.no_grad():
            self.prior = scale * float(model.judge.prior(self._claims)) + offset

    @property
    def probability(self) -> float:
        standing = (a.weight for n, a in enumerate(self._arguments, 1) if n not in self._struck)
        return float(sigmoid(np.array(self.prior + sum(standing))))

    @property
    def verdict(self) -> bool:
        return self.probability > 0.5

    @property
    def arguments(self) -> list[dict[str, Any]]:
        worded = map(self._wording.reason, self._arguments)
        return [
            {
                "number": number, "side": argument["kind"], "weight": argument["weight"],
                "text": argument["text"], "facts": argument["facts"],
                "struck": number in self._struck,
            }
            for number, argument in enumerate(worded, 1)
        ]  # fmt: skip

    def report(self) -> dict[str, Any]:
        claim = self._wording.reason(Reason("", 0, self._triple[None]))
        return {
            **dict(zip(("head", "relation", "tail"), claim["facts"][0], strict=True)),
            "claim": claim["text"],
            "verdict": self.verdict,
            "probability": self.probability,
            "calibrated": self._is_calibrated,
            "prior": self.prior,
            "rounds": self.rounds,
            "arguments": self.arguments,
        }

    def another_round(self) -> int:
        """How many new arguments it brought."""
        if self.rounds >= MAX_ROUNDS:
            raise InputError(f"a debate has at most {MAX_ROUNDS} rounds")
        before, self.rounds = len(self._arguments), self.rounds + 1
        self._argue()
        return len(self._arguments) - before

    def strike(self, number: int) -> None:
        if not 1 <= number <= len(self._arguments):
            raise InputError(f"there is no argument {number}; they go up to {len(self._arguments)}")
        self._struck.add(number)

    def add(self, path: str) -> None:
        """A path from the head, written as arguments are. Adding a struck one brings it back."""
        model, facts = self._model, self._read(path)
        if number := self._number_of(facts):
            if number not in self._struck:
                raise InputError(f"that is argument {number} already")
            return self._struck.remove(number)
        if len(self._arguments) >= _MOST_ARGUMENTS:
            raise InputError(f"a debate has at most {_MOST_ARGUMENTS} arguments")
        stays = [(facts[-1, 2], model.terrain.stay, facts[-1, 2])] * (
            model.config.hops - len(facts)
        )
        _, relation, target = model.tensor(np.array([*facts, *stays])).T
        with torch.no_grad():
            weight = model.weigh(self._claims, model.terrain.action(relation, target)[None, None])
        self._arguments.append(Reason("yours", self._scale * float(weight), facts))

    def _argue(self) -> None:
        self._claims, actions, weights = self._model.debate(self._triple[None], self.rounds)
        for argument in self._model.arguments(
            self._triple[0], actions[0], self._scale * weights[0]
        ):
            if not self._number_of(argument.facts):
                self._arguments.append(argument)

    def _number_of(self, facts: np.ndarray) -> int:
        """0 for a new argument."""
        alike = (n for n, a in enumerate(self._arguments, 1) if np.array_equal(a.facts, facts))
        return next(alike, 0)

    def _read(self, path: str) -> np.ndarray:
        model, wording, (head, _, tail) = self._model, self._wording, self._triple.tolist()
        if len(path) > _LONGEST_PATH:
            raise InputError(f"a path has at most {_LONGEST_PATH:,} characters")
        start, *parts = _ARROW.split(path.strip())
        if not 1 <= len(parts) // 3 <= model.config.hops:
            raise InputError(
                f"a path has 1 to {model.config.hops} steps such as `-RELATION-> ENTITY`, "
                "or `<-RELATION- ENTITY` against a fact"
            )
        if start and head not in wording.entities.find_all(start):
            raise InputError(f"a path starts at the head, {wording.entities.label(head)!r}")
        entities, relations = [head], []
        for ahead, back, name in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            relation = wording.relations.find(ahead or back) + model.num_relations * (not ahead)
            steps = np.array([(entities[-1], relation, e) for e in wording.entities.find_all(name)])
            if not (is_fact := model.facts.contains(steps)).any():
                raise InputError(f"the training graph has no fact {wording.path(steps[:1])}")
            entities.append(steps[is_fact][0, 2])
            relations.append(relation)
        facts = walked(np.array(entities), relations)
        if len(set(entities)) < len(entities) or tail in entities[1:-1]:
            raise InputError("a path visits no entity twice, and ends if it reaches the tail")
        if (forwards(facts, model.num_relations) == self._triple).all(axis=1).any():
            raise InputError("the claim is no argument for itself")
        if model.config.indirect and entities[1] == tail:
            raise InputError("this model does not weigh facts that join the head to the tail")
        return facts
