"""Which of the describer's labels a question mentions. A look-up of words, with no grammar."""

from collections import defaultdict
from collections.abc import Sequence

from scene_graph.builder import Focus
from scene_graph.describer import Labels
from vqa.matching import Match, Matcher
from vqa.words import Words, split_words, stem, stems

_MOST_RELATIONS = 6
_MOST_GROUPS = 8
_POSSESSIVE = frozenset({"his", "her", "their", "its", "have", "has", "s"})
_POSSESSION = ("of", "wearing", "with")


class Mentions:
    def __init__(self, labels: Labels, matcher: Matcher) -> None:
        self._labels, self._matcher = labels, matcher
        self._names, self._attributes, self._relations = (
            self._index(texts) for texts in (labels.names, labels.attributes, labels.relations)
        )

    def focus(self, words: Words) -> Focus:
        spans = self._matcher.spans(words)
        names, groups, attributes, relations = set(), [], set(), []
        for phrase, places in spans.items():
            relations += [
                (match != Match.STEM, -len(phrase), label)
                for label, match in self._relations.get(phrase, ())
                if match != Match.NARROWER
            ]
            attributes |= {
                a for a, match in self._attributes.get(phrase, ()) if match == Match.STEM
            }
            ends = [words[end - 1] for _, end, is_whole in places if is_whole]
            found = [
                (name, match)
                for name, match in self._names.get(phrase, ())
                if any(_can_mean(word, self._labels.names[name]) for word in ends)
            ]
            names |= {name for name, match in found if match == Match.STEM}
            groups += [tuple(name for name, _ in found)] if found else []

        if not _POSSESSIVE.isdisjoint(words[2:]):  # "the cat's eyes" names no relation
            known = self._labels.relations
            relations += [(True, 0, known.index(text)) for text in _POSSESSION if text in known]
        texts, said = {self._labels.attributes[a] for a in attributes}, set(map(stem, words))
        kinds = [
            kind
            for kind, members in self._labels.attribute_kinds.items()
            if said.intersection(stems(kind)) or not texts.isdisjoint(members)
        ]
        return Focus(
            names=tuple(sorted(names)),
            name_groups=tuple(groups[:_MOST_GROUPS]),
            attributes=tuple(sorted(attributes)),
            attribute_kinds=tuple(kinds),
            relations=tuple(dict.fromkeys(label for *_, label in sorted(relations)))[
                :_MOST_RELATIONS
            ],
        )

    def _index(self, labels: Sequence[str]) -> dict[Words, list[tuple[int, Match]]]:
        index: dict[Words, list[tuple[int, Match]]] = defaultdict(list)
        for number, label in enumerate(labels):
            for phrase, match in self._matcher.phrases(label).items():
                if match != Match.SHARED_WORD:
                    index[phrase].append((number, match))
        return dict(index)


def _can_mean(word: str, name: str) -> bool:
    """ "Standing" has the stem of a stand, but does not name one."""
    return (
        not word.endswith(("ing", "ed"))
        or stem(word) not in stems(name)
        or word in split_words(name)
    )
