"""Everything learned, as one checkpoint: the agent, the describer, and what they have seen."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import torch

from reasoning.errors import ModelError
from reasoning.training.checkpoint import (
    Checkpoint,
    assembling,
    checkpoint_file,
    load_checkpoint,
    save_checkpoint,
    stored_config,
    under_prefix,
    with_prefix,
)
from scene_graph.perception.describer import Describer, DescriberConfig
from scene_graph.perception.interface import Labels
from vqa.agent.agent import Agent, AgentConfig
from vqa.agent.calibration import Calibrator
from vqa.agent.migration import load_weights, migrated
from vqa.agent.reranker import Reranker
from vqa.text.encoder import EncoderConfig
from vqa.text.ontology import Ontology

SHIPPED = Path(__file__).parents[1] / "weights"
_KIND = "VQA model"
_PROBE, _BEFORE = "encoder.probe", "before_tuning"


@dataclass(frozen=True)
class Model:
    agent: Agent
    describer: Describer | None  # None answers on graphs only
    trained_images: frozenset[str]
    training: dict  # the settings of the run, for the record
    known_words: frozenset[str] = frozenset()  # stems met in training questions
    calibrator: Calibrator = field(default_factory=Calibrator)  # of the walk alone
    rerankers: dict[str, Reranker] = field(default_factory=dict)  # "fast", and "vlm"
    # After fine-tuning on graphs alone, the model that it began from. Only that one's trust in a
    # detector and a VLM was fitted to its walks.
    before_tuning: "Model | None" = None

    @property
    def for_photos(self) -> "Model":
        return self.before_tuning or self


def model_file(model: str | os.PathLike[str] | None) -> Path:
    """The file of a checkpoint that a user named; by default the shipped one."""
    return checkpoint_file(SHIPPED if model is None else Path(model))


def save_model(model: Model, path: Path) -> None:
    save_checkpoint(path, _KIND, _packed(model))


def _packed(model: Model) -> Checkpoint:
    tensors = with_prefix("policy", model.agent.walker.policy.state_dict())
    tensors |= with_prefix("calibrator", model.calibrator.state_dict())
    for mode, reranker in model.rerankers.items():
        tensors |= with_prefix(f"rerankers.{mode}", reranker.state_dict())
    tensors[_PROBE] = model.agent.encoder.probe()
    description = {
        "rerankers": sorted(model.rerankers),
        "agent": asdict(model.agent.config),
        "ontology": asdict(model.agent.ontology),
        "trained_images": sorted(model.trained_images),
        "training": model.training,
        "known_words": sorted(model.known_words),
    }
    if model.describer is not None:
        tensors |= with_prefix("describer", model.describer.state_dict())
        description["describer"] = asdict(model.describer.config)
        description["labels"] = asdict(model.describer.labels)
    if model.before_tuning is not None:
        earlier, description[_BEFORE], _ = _packed(model.before_tuning)
        tensors |= with_prefix(_BEFORE, earlier)
    return Checkpoint({name: tensor.half() for name, tensor in tensors.items()}, description)


def load_model(path: Path, device: torch.device, encoder: str | None = None) -> Model:
    """`encoder` replaces the stored name of the text model, such as by a local copy's folder."""
    return _unpacked(path, migrated(load_checkpoint(path, _KIND)), device, encoder)


def _unpacked(
    path: Path, checkpoint: Checkpoint, device: torch.device, encoder: str | None
) -> Model:
    description, before = checkpoint.description, None
    with assembling(path):
        if _BEFORE in description:
            earlier = Checkpoint(
                under_prefix(_BEFORE, checkpoint.tensors), description[_BEFORE], checkpoint.version
            )
            before = _unpacked(path, earlier, device, encoder)
        config = stored_config(path, AgentConfig(), description["agent"])
        if encoder is not None:
            config = replace(config, encoder=replace(config.encoder, name=encoder))
        agent = Agent(config, Ontology(**description["ontology"]), device)
        _check_encoder(agent, checkpoint)
        load_weights(agent.walker.policy, checkpoint, "policy")
        load_weights(calibrator := Calibrator(), checkpoint, "calibrator")
        rerankers = {
            mode: Reranker(agent.encoder.width).eval() for mode in description.get("rerankers", ())
        }
        for mode, reranker in rerankers.items():
            load_weights(reranker, checkpoint, f"rerankers.{mode}")
        images, words = (frozenset(description[key]) for key in ("trained_images", "known_words"))
        return Model(
            agent,
            _describer(path, checkpoint),
            images,
            description["training"],
            words,
            calibrator,
            rerankers,
            before,
        )


def load_configs(path: Path) -> dict[str, dict]:
    """The settings that fix the checkpoint's shape, as overrides of a training configuration."""
    description = load_checkpoint(path, _KIND).description
    description = description.get(_BEFORE, {}) | description
    return {key: description[key] for key in ("agent", "describer") if key in description}


def load_ontology(path: Path) -> Ontology:
    return Ontology(**load_checkpoint(path, _KIND).description["ontology"])


def load_trained_images(path: Path) -> set[str]:
    return set(load_checkpoint(path, _KIND).description["trained_images"])


def _check_encoder(agent: Agent, checkpoint: Checkpoint) -> None:
    """Another text model of the same width would load, and give wrong answers with confidence."""
    fitted_to = checkpoint.description["agent"]["encoder"]["name"]
    stored = checkpoint.tensors.get(_PROBE)
    if stored is None and fitted_to == EncoderConfig().name != agent.config.encoder.name:
        stored = load_checkpoint(SHIPPED, _KIND).tensors[_PROBE]  # formats 1 to 3 kept none
    probe = agent.encoder.probe()
    if stored is not None and (stored.shape != probe.shape or stored.float() @ probe < 0.999):
        raise ModelError(
            f"--encoder {agent.config.encoder.name}: not the model that the weights were "
            f"fitted to, which is {fitted_to}"
        )


def _describer(path: Path, checkpoint: Checkpoint) -> Describer | None:
    tensors, description, _ = checkpoint
    if "describer" not in description:
        return None
    width = tensors["describer.name_texts"].shape[1]
    config = stored_config(path, DescriberConfig(), description["describer"])
    closeup_width = len(tensors.get("describer.closeups.mean", ()))
    describer = Describer(config, Labels(**description["labels"]), width, closeup_width)
    load_weights(describer, checkpoint, "describer")
    return describer.eval()
