"""The perception that a user's options stand for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from reasoning.errors import ModelError
from scene_graph.detectors.closed_set import ClosedSetDetector
from scene_graph.detectors.detectron import CONFIG_SUFFIXES, Detectron2Detector
from scene_graph.detectors.gqa_objects import INFO_FILE, GqaObjects
from scene_graph.detectors.proposals import Detector
from scene_graph.opinion import Vlm
from scene_graph.perception.backbone import MODEL_TYPES, Backbone
from scene_graph.perception.blip import Blip
from scene_graph.perception.chat_vlm import ChatVlm
from scene_graph.perception.closeups import CropEncoder
from scene_graph.perception.describer import Describer
from scene_graph.perception.interface import Perception
from scene_graph.perception.open_vocabulary import OpenVocabularyDetector
from scene_graph.perception.owl import OwlPerception
from scene_graph.pretrained import Pretrained
from scene_graph.regions import NameList

DEFAULT_VLM = "Salesforce/blip-vqa-base"


class PerceptionOptions(NamedTuple):
    detector: str | os.PathLike[str] | Detector | None = None
    weights: Path | None = None  # for detectron2
    classes: Sequence[str] | None = None  # likewise
    backbone: str | None = None  # a local copy of the checkpoint's own
    name_list: NameList = NameList()
    is_careful: bool = False
    magnifier: str | None = None  # a local copy of the checkpoint's crop encoder
    is_fast: bool = False  # without a VLM
    vlm: str | None = None  # in place of the default one


def load_perception(
    options: PerceptionOptions, describer: Describer, device: torch.device
) -> Perception:
    listed, is_closed = options.name_list
    names = list(dict.fromkeys([*listed, *(() if is_closed else describer.labels.names)]))
    backbone, detector = _load_detectors(options, describer, names, device)
    crop_encoder = None
    if options.is_careful:
        crop_encoder = _load_crop_encoder(options.magnifier, describer, device)
    return OwlPerception(describer, backbone, detector, crop_encoder)


def load_vlm(name: str, device: torch.device) -> Vlm:
    source = Pretrained("AutoModel", name, "--vlm")
    return (Blip if name == DEFAULT_VLM or source.model_type() == "blip" else ChatVlm)(name, device)


def _load_crop_encoder(name: str | None, describer: Describer, device: torch.device) -> CropEncoder:
    if describer.closeups is None:
        raise ModelError("--careful needs a model that was fitted with close-ups")
    encoder = CropEncoder(name or describer.config.magnifier, device)
    if name and len(names := describer.labels.names[:2]) == 2:
        # The stored embeddings are centred, which leaves their differences as they were.
        embedded, stored = (
            rows[0] - rows[1] for rows in (encoder.embed(names), describer.closeups.names)
        )
        if (
            embedded.shape != stored.shape
            or torch.cosine_similarity(embedded, stored, dim=0) < 0.99
        ):
            raise ModelError(
                f"--magnifier {name}: this model needs a copy of {describer.config.magnifier}"
            )
    return encoder


def _load_detectors(
    choice: PerceptionOptions, describer: Describer, names: Sequence[str], device: torch.device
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
