"""Answers questions about photos, and shows the walk through the scene that led there."""

from typing import TYPE_CHECKING, Any

from reasoning.errors import InputError

if TYPE_CHECKING:
    from vqa.pipeline import Pipeline

__all__ = ["InputError", "Pipeline"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and input errors need not wait for torch.
    if name == "Pipeline":
        from vqa.pipeline import Pipeline

        return Pipeline
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
