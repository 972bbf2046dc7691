"""What a graph must keep for one question."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Focus(NamedTuple):
    """Labels by their numbers in the describer's lists. A photo's further names follow its own."""

    names: tuple[int, ...] = ()  # spoken of outright
    name_groups: tuple[tuple[int, ...], ...] = ()  # each could be meant by one phrase
    attributes: tuple[int, ...] = ()
    attribute_kinds: tuple[str, ...] = ()
    relations: tuple[int, ...] = ()
    setting: bool = False  # whether the whole scene is an object too
    is_overview: bool = False  # for no question: the graph says what a person would remark on


class OpenNames(NamedTuple):
    """Names that the describer never learned, to look for too."""

    names: Sequence[str]
    texts: Tensor  # the backbone's embeddings of them
