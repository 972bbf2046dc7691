"""A question or a label as plain words, the same however it was typed."""

import re
import threading
import unicodedata
from functools import lru_cache

import snowballstemmer

from reasoning.errors import InputError

MAX_QUESTION_WORDS = 60  # GQA's longest question has about 30
MAX_QUESTION_CHARACTERS = 500

Words = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
_IRREGULAR = {
    "men": "man", "women": "woman", "people": "person", "children": "child", "feet": "foot",
    "teeth": "tooth", "mice": "mouse", "geese": "goose", "knives": "knife", "leaves": "leaf",
    "shelves": "shelf", "bookshelves": "bookshelf", "loaves": "loaf", "calves": "calf",
    "scarves": "scarf", "buses": "bus", "worn": "wear", "held": "hold", "ridden": "ride",
    "wooden": "wood", "metallic": "metal", "golden": "gold", "grey": "gray", "colour": "color",
    "blonde": "blond", "centre": "middle", "center": "middle",
}  # fmt: skip
SHORT_ANSWERS = {"to the left of": "left", "to the right of": "right", "in front of": "front"}
_STEMMER = snowballstemmer.stemmer("english")
_STEMMER_LOCK = threading.Lock()  # the stemmer keeps its word as state


def split_words(text: str) -> Words:
    """Lower-case words without punctuation, so that quotes and question marks never matter."""
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).replace("ʼ", "'").casefold()))


def question_words(question: str) -> Words:
    """The words of a question that is neither empty nor too long."""
    if not isinstance(question, str):
        raise InputError(f"a question is text, not {type(question).__name__}")
    if (length := len(question.strip())) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"the question has {length} characters; the limit is {MAX_QUESTION_CHARACTERS}"
        )
    words = split_words(question)
    if not words:
        raise InputError("the question is empty")
    if len(words) > MAX_QUESTION_WORDS:
        raise InputError(f"the question has {len(words)} words; the limit is {MAX_QUESTION_WORDS}")
    return words


def as_sentence(words: Words) -> str:
    """For a model that reads running text."""
    return re.sub(r" (s|(?<=n )t|re)\b", r"'\1", " ".join(words)) + "?"


def short_answer(label: str) -> str:
    return SHORT_ANSWERS.get(label, label)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with _STEMMER_LOCK:
        return _STEMMER.stemWord(_IRREGULAR.get(word, word))


@lru_cache(maxsize=50_000)
def stems(text: str) -> Words:
    return tuple(map(stem, split_words(text)))
