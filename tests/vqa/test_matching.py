import numpy as np
import pytest

from vqa.text.matching import Match, Matcher
from vqa.text.ontology import Ontology
from vqa.text.words import split_words

ONTOLOGY = Ontology(
    names=["hot dog", "tennis racket"],
    categories={"dog": ["animal"]},
    resembles={"lady": ["woman"]},
    synonyms={"pants": ["trousers"]},
)


@pytest.mark.parametrize(
    ("question", "label", "expected"),
    [
        ("the dog", "dog", {("dog", Match.SPELLING), ("dog", Match.STEM)}),
        ("any knives", "knife", {("knives", Match.STEM)}),
        ("the trousers", "pants", {("trousers", Match.STEM)}),
        ("which animals", "dog", {("animals", Match.CATEGORY)}),
        ("the woman", "lady", {("woman", Match.BROADER)}),
        ("the lady", "woman", {("lady", Match.NARROWER)}),
        ("a racket", "tennis racket", {("racket", Match.BROADER)}),
        ("a hot dog", "dog", {("dog", Match.SHARED_WORD)}),
        ("the cat", "dog", set()),
    ],
)
def test_matches(question, label, expected):
    words = split_words(question)
    found = np.zeros((len(words), len(Match), 1))
    Matcher(ONTOLOGY).fill(found, words, [label])
    assert {(words[word], Match(match)) for word, match, _ in np.argwhere(found)} == expected
