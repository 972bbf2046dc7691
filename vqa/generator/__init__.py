"""Questions without end: from any scene graph, with their answers and walks."""

from vqa.generator.generate import QuestionGenerator
from vqa.generator.world import Generated

__all__ = ["Generated", "QuestionGenerator"]
