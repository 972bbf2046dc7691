"""Facts of a scene as short English statements, such as "the only car is blue"."""

import numpy as np

from vqa.agent.facts import Facts
from vqa.text.ontology import Ontology

PLACED = {"side": "on the", "level": "at the", "position": "in the", "material": "made of"}
_VERBS = ("contain", "have", "has")  # relations that take no "is"


class Stater:
    def __init__(self, facts: Facts, ontology: Ontology) -> None:
        self._arena, self._ontology = facts.arena, ontology
        self._is_soft = facts.is_soft

    def name(self, node: int) -> str:
        return self._arena.labels[self._arena.top_label[node]]

    def values(self, actions: list, meant: int) -> str:
        """What these actions say of their objects, where so many objects could be meant."""
        source, target, label, _ = self._arena.actions[:, actions]
        having, kinds = np.unique(source), map(self._arena.labels.__getitem__, label)
        words = dict.fromkeys(map(_worded, map(self.name, target), kinds))
        article = "one" if len(having) < meant else self._article_for_all(having)
        return f"{self._subject(article, having)} {(' or ' if meant > 1 else ' and ').join(words)}"

    def unshown(self, objects: np.ndarray, value: str, kind: str) -> str:
        subject = self._subject("the" if len(objects) == 1 else "any", objects)
        return f"nothing shows that {subject} {_worded(value, kind)}"

    def relation(self, subject: int, relation: str, other: int) -> str:
        lead = self._subject("the", np.array([subject]))
        lead = lead.rpartition(" ")[0] if relation in _VERBS else lead
        return f"{lead} {relation} the {self.name(other)}"

    def _article_for_all(self, objects: np.ndarray) -> str:
        names = self._arena.top_label
        is_whole = np.isin(names[self._arena.is_entity], names[objects]).sum() == len(objects)
        if len(objects) > 1:
            return "every" if is_whole else "every such"
        return "the only" if is_whole and not self._is_soft else "the"

    def _subject(self, article: str, objects: np.ndarray) -> str:
        names = list(dict.fromkeys(map(self.name, objects)))
        verb = "are" if self._ontology.number.get(names[-1]) == "plural" else "is"
        return f"{article} {' or '.join(names)} {verb}"


def _worded(value: str, kind: str) -> str:
    return f"{PLACED[kind]} {value}" if kind in PLACED else value
