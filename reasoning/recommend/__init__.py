"""Suggesting the rest of a basket, from past baskets and facts about the items."""

from typing import TYPE_CHECKING

from reasoning.errors import InputError
from reasoning.lazy import lazy_exports

if TYPE_CHECKING:
    from reasoning.recommend.recommender import Recommender, load, train

__all__ = ["InputError", "Recommender", "load", "train"]
__getattr__ = lazy_exports(__name__, dict.fromkeys(("Recommender", "load", "train"), "recommender"))
