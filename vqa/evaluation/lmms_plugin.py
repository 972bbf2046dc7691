"""What lmms-eval reads at start-up. It is apart from the model, so it imports nothing heavy."""

from typing import Any


def manifest() -> Any:
    from lmms_eval.models.registry_v2 import ModelManifest

    return ModelManifest(
        "scene_graph_vqa", simple_class_path="vqa.evaluation.lmms_model.SceneGraphVqa"
    )
