"""Questions without end: from any scene graph, with their answers and walks."""

from vqa.data.generator.generate import SCENES_AT_HAND, QuestionGenerator
from vqa.data.generator.world import Generated

__all__ = ["SCENES_AT_HAND", "Generated", "QuestionGenerator"]
