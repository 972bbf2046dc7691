"""Learning from a file of triples, and asking what is missing from it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reasoning.errors import InputError

if TYPE_CHECKING:
    from reasoning.kg.listing import mine_rules
    from reasoning.kg.reasoner import Reasoner, load
    from reasoning.kg.training import train

__all__ = ["InputError", "Reasoner", "load", "mine_rules", "train"]
_HOMES = {"Reasoner": "reasoner", "load": "reasoner", "mine_rules": "listing", "train": "training"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` need not wait for torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
