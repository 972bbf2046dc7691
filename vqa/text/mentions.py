"""Which of perception's labels a question mentions. A look-up of words, with no grammar."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from scene_graph.focus import Focus
from scene_graph.perception.interface import Labels
from vqa.text.matching import Match, Matcher
from vqa.text.whereabouts import landmark
from vqa.text.words import Words, split_words, stem, stems

_MOST_RELATIONS = 6
_MOST_GROUPS = _MOST_NEW_NAMES = 8
_BEFORE_A_NOUN = frozenset(
    "a an the any this that these those some many his her their or and".split()
)
_NEW_LABEL = re.compile(
    r"(?!(yes|no|none|nothing|not|to|in|on|at|for)\b|.* and )[a-z]{3,}( [a-z]+){0,2}"
)
_POSSESSIVE = frozenset({"his", "her", "their", "its", "have", "has", "s"})
_POSSESSION = ("of", "wearing", "with")
_PLACING = ("on", "in", "at")
_SETTING_WORDS = frozenset("place location weather indoor indoors outdoor outdoors".split())
_SETTING_PAIRS = frozenset(
    tuple(pair.split())
    for pair in (
        "is it,is this,could this,was this,what room,which room,of room,"
        "picture taken,photo taken,image taken,photograph taken,or outside,or inside"
    ).split(",")
)


class Mentions:
    def __init__(self, labels: Labels, matcher: Matcher, known_words: Iterable[str] = ()) -> None:
        """`known_words` are stems that the agent has met, and that need not be looked for."""
        single = (stems(text) for text in (*labels.names, *labels.attributes) if " " not in text)
        self._familiar = frozenset(known_words).union(*single)
        self._labels, self._matcher = labels, matcher
        self._names, self._attributes, self._relations = (
            self._index(texts) for texts in (labels.names, labels.attributes, labels.relations)
        )
        self._phrases = {*self._names, *self._attributes, *self._relations}
        self._people = tuple(name for name, _ in self._names.get(("person",), ()))
        self._more_names = lru_cache(maxsize=16)(
            lambda texts: self._index(texts, len(labels.names))
        )
        self._kinds_by_word = defaultdict(list)
        for kind, members in labels.attribute_kinds.items():
            for word in (*stems(kind), *members):
                self._kinds_by_word[word].append(kind)

    def focus(self, words: Words, more_names: tuple[str, ...] = ()) -> Focus:
        """`more_names` are one photo's, beyond the labels' own."""
        more = self._more_names(more_names)
        spans = self._matcher.spans(words)
        names, groups, attributes, relations = set(), [], set(), []
        for phrase, places in spans.items():
            if phrase not in self._phrases and phrase not in more:
                continue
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
            found += more.get(phrase, ()) if ends else ()
            # "Which drink" is after a member of the kind, not after something called a drink.
            if all(match != Match.CATEGORY for _, match in found):
                names |= {name for name, match in found if match == Match.STEM}
            groups += [tuple(name for name, _ in found)] if found else []

        # "The cat's eyes" and "where is the cat" name no relation.
        implied = _POSSESSION * (not _POSSESSIVE.isdisjoint(words[2:])) + _PLACING * (
            "where" in words
        )
        known = self._labels.relations
        relations += [(True, 0, known.index(text)) for text in implied if text in known]
        said = {self._labels.attributes[a] for a in attributes}.union(map(stem, words))
        kinds = sorted({kind for word in said for kind in self._kinds_by_word.get(word, ())})
        return Focus(
            names=tuple(sorted(names)),
            name_groups=tuple(groups[:_MOST_GROUPS]),
            attributes=tuple(sorted(attributes)),
            attribute_kinds=tuple(kinds),
            new_names=self._unfamiliar_nouns(words, more_names),
            people=self._people,
            setting=not words or is_about_setting(words),
            is_overview=not words,
            relations=tuple(dict.fromkeys(label for *_, label in sorted(relations)))[
                :_MOST_RELATIONS
            ],
        )

    def with_answers(self, focus: Focus, answers: Iterable[str]) -> Focus:
        """The focus with a VLM's answers to look for too, so that walks can reach them."""
        for text in map(landmark, answers):
            phrase, last = stems(text), text.rpartition(" ")[2]
            names, attributes = (
                tuple(label for label, match in index.get(phrase, ()) if match == Match.STEM)
                for index in (self._names, self._attributes)
            )
            names = tuple(name for name in names if _can_mean(last, self._labels.names[name]))
            if any(text in values for values in self._labels.settings.values()):
                focus = focus._replace(places=(*focus.places, text))
            if names or attributes:
                focus = focus._replace(
                    names=tuple(sorted({*focus.names, *names})),
                    name_groups=focus.name_groups + (names,) * bool(names),
                    suggested=focus.suggested + attributes,
                )
            elif _NEW_LABEL.fullmatch(text) and phrase not in self._relations:
                field = "new_activities" if text.split()[0].endswith("ing") else "new_names"
                labels = tuple(dict.fromkeys((*getattr(focus, field), text)))
                focus = focus._replace(**{field: labels})  # type: ignore[arg-type]
        return focus

    def _unfamiliar_nouns(self, words: Words, more_names: Sequence[str]) -> tuple[str, ...]:
        attributes, familiar = self._labels.attributes, self._familiar
        nouns = {
            word
            for before, word in pairwise(words)
            if word.isalpha()
            and stem(word) not in familiar
            and (before in _BEFORE_A_NOUN or before in attributes or stem(before) not in familiar)
            and not any(stem(word) in stems(name) for name in more_names)
        }
        return tuple(sorted(nouns)[:_MOST_NEW_NAMES])

    def _index(self, labels: Sequence[str], first: int = 0) -> dict[Words, list[tuple[int, Match]]]:
        index: dict[Words, list[tuple[int, Match]]] = defaultdict(list)
        for number, label in enumerate(labels, first):
            for phrase, match in self._matcher.phrases(label).items():
                if match != Match.SHARED_WORD:
                    index[phrase].append((number, match))
        return dict(index)


def is_about_setting(words: Words) -> bool:
    return not (_SETTING_WORDS.isdisjoint(words) and _SETTING_PAIRS.isdisjoint(pairwise(words)))


def _can_mean(word: str, name: str) -> bool:
    """ "Standing" has the stem of a stand, but does not name one."""
    return (
        not word.endswith(("ing", "ed"))
        or stem(word) not in stems(name)
        or word in split_words(name)
    )
