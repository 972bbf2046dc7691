"""Learning from a file of triples, and asking what is missing from it."""

from typing import TYPE_CHECKING

from reasoning.errors import InputError
from reasoning.lazy import lazy_exports

if TYPE_CHECKING:
    from reasoning.kg.listing import mine_rules
    from reasoning.kg.reasoner import Reasoner, load
    from reasoning.kg.training import train

__all__ = ["InputError", "Reasoner", "load", "mine_rules", "train"]
__getattr__ = lazy_exports(
    __name__,
    {"Reasoner": "reasoner", "load": "reasoner", "mine_rules": "listing", "train": "training"},
)
