"""Vectors for the nodes of one graph, or for whole graphs, and classes predicted from them."""

from typing import TYPE_CHECKING

from reasoning.errors import InputError
from reasoning.lazy import lazy_exports

if TYPE_CHECKING:
    from reasoning.represent.study import Study

__all__ = ["InputError", "Study"]
__getattr__ = lazy_exports(__name__, {"Study": "study"})
