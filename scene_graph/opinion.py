"""What a vision-language model (VLM) says to one question, in terms that any such model has."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

FIRST_TOKENS = 100  # the likeliest, which an opinion keeps
_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()
DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS)}
_LEAST_LEFT = 0.02  # of a first token's chance, however much its finished answers took
_OTHER_WORD = 0.1  # the share of a first token's chance for a word that only starts with it


class Opinion(NamedTuple):
    answers: dict[str, float]  # the likeliest whole answers and their chances, best first
    first_tokens: dict[str, float]  # chances of how the answer starts, which cover other labels

    @property
    def best(self) -> str:
        return next(iter(self.answers), "")

    @property
    def yes(self) -> float:
        """The chance of yes, given that the answer is yes or no."""
        yes, no = (self.first_tokens.get(word, 0) + 1e-6 for word in ("yes", "no"))
        return yes / (yes + no)

    def chance(self, label: str) -> float:
        """Exact for a whole answer; otherwise what is left of its first token's chance."""
        if label in self.answers:
            return self.answers[label]
        word = label.partition(" ")[0]
        for end in range(len(word), 0, -1):
            if chance := self.first_tokens.get(token := word[:end]):
                taken = sum(p for text, p in self.answers.items() if text.startswith(token))
                return max(chance - taken, _LEAST_LEFT * chance) * _OTHER_WORD ** (len(word) - end)
        return 0.0


class Vlm(Protocol):
    def ask(self, jpeg: bytes, questions: Sequence[str]) -> list[Opinion]: ...


def make_opinion(
    answers: Sequence[tuple[str, float]], first_tokens: Sequence[tuple[str, float]]
) -> Opinion:
    """From a model's own spellings: "Two." and "2" are one answer."""
    return Opinion(_summed(answers), _summed(first_tokens))


def _summed(chances: Sequence[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = {}
    for spelling, chance in chances:
        text = " ".join(filter(str.isprintable, spelling.lower().split())).strip(' .!"')
        if text := DIGITS.get(text, text):
            sums[text] = sums.get(text, 0) + chance
    return dict(sorted(sums.items(), key=lambda item: -item[1]))
