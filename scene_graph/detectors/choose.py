"""Which detector a user's words stand for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from reasoning.errors import ModelError
from scene_graph.backbone import MODEL_TYPES, Backbone
from scene_graph.describer import Describer
from scene_graph.detectors.closed_set import ClosedSetDetector
from scene_graph.detectors.detectron import CONFIG_SUFFIXES, Detectron2Detector
from scene_graph.detectors.gqa_objects import INFO_FILE, GqaObjects
from scene_graph.detectors.open_vocabulary import OpenVocabularyDetector
from scene_graph.detectors.proposals import Detector
from scene_graph.pretrained import Pretrained


class DetectorChoice(NamedTuple):
    detector: str | os.PathLike[str] | Detector | None = None
    weights: Path | None = None  # for detectron2
    classes: Sequence[str] | None = None  # likewise
    backbone: str | None = None  # a local copy of the checkpoint's own


def load_detectors(
    choice: DetectorChoice, describer: Describer, names: Sequence[str], device: torch.device
) -> tuple[Backbone, Detector | None]:
    """The backbone, and the detector unless the backbone is that too. `names` are to look for."""
    config = describer.config
    backbone = Backbone(choice.backbone or config.detector, config.input_side, device, "--backbone")
    if choice.backbone and not _is_own(backbone, describer):
        raise ModelError(
            f"--backbone {choice.backbone}: this model needs a copy of {config.detector}"
        )
    if not isinstance(choice.detector, str | os.PathLike):
        return backbone, choice.detector

    name, path = os.fspath(choice.detector), Path(choice.detector)
    if path.suffix.lower() in CONFIG_SUFFIXES:
        return backbone, Detectron2Detector(path, choice.weights, choice.classes, device)
    if choice.weights or choice.classes:
        raise ModelError(
            "--detector-weights and --detector-classes go with a detectron2 configuration"
        )
    for folder in (path, path.parent if path.is_file() else path):
        if (folder / INFO_FILE).is_file():
            return backbone, GqaObjects(folder)
    source = Pretrained("AutoModelForObjectDetection", name, "--detector")
    if source.model_type() not in MODEL_TYPES:
        return backbone, ClosedSetDetector(source, device)
    if _is_own(copy := Backbone(name, config.input_side, device, "--detector"), describer):
        return copy, None
    return backbone, OpenVocabularyDetector(Backbone(name, None, device, "--detector"), names)


def _is_own(backbone: Backbone, describer: Describer) -> bool:
    """Whether it embeds a name as the one did that the describer was fitted to."""
    [embedded], stored = backbone.embed_once(describer.labels.names[:1]), describer.name_texts[0]
    return embedded.shape == stored.shape and bool(embedded @ stored > 0.999)
