"""A training run, from files to a checkpoint folder."""

import json
import logging
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from reasoning.errors import InputError
from reasoning.files import write_atomically
from reasoning.graph import Graph
from scene_graph.fitting import collect_labels, fit_describer
from scene_graph.gqa import read_graphs
from scene_graph.photo import photos_by_id
from vqa.agent import Agent
from vqa.generator import QuestionGenerator
from vqa.model import SHIPPED, Model, load_model, load_ontology
from vqa.ontology import Ontology, learn_from_scenes, read_gqa_ontology
from vqa.questions import Question, read_questions
from vqa.training.config import TrainConfig
from vqa.training.teacher import Teacher
from vqa.words import question_words

log = logging.getLogger(__name__)
RUN_FILE = "run.json"


@dataclass(frozen=True)
class Sources:
    graphs: Path
    questions: Path | None = None
    images: Path | None = None  # photos of some of the graphs, to fit the describer to
    ontology: Path | None = None  # by default the initial or the shipped checkpoint's
    init: Path | None = None  # a checkpoint to fine-tune


def run_training(
    sources: Sources, output: Path, config: TrainConfig, device: torch.device, resume: bool = False
) -> None:
    record = _check_output(output, sources, config, resume)
    scenes = dict(read_graphs(sources.graphs))
    if len(scenes) < 2:
        raise InputError(f"{sources.graphs}: training needs at least two graphs")
    questions = _usable_questions(sources.questions, scenes)
    photos = _photos(sources.images, scenes, config)
    held_out = _hold_out([i for i in scenes if i not in photos], config.validation_share)
    held_out |= _hold_out(list(photos), config.photo_validation_share)
    training = {image_id: scene for image_id, scene in scenes.items() if image_id not in held_out}

    model = _starting_point(sources, config, training, device)
    model = replace(
        model, trained_images=model.trained_images.union(training, photos), training=asdict(config)
    )
    write_atomically(output / RUN_FILE, json.dumps(record, indent=2).encode())

    ontology = model.agent.ontology
    teacher = Teacher(QuestionGenerator(scenes, ontology), questions, held_out, config, output)
    teacher.teach_on_graphs(model, scenes)
    if photos:
        labels = collect_labels(training.values(), ontology.names, ontology.attribute_kinds)
        known = training | {image_id: scenes[image_id] for image_id in photos}
        describer, sightings = fit_describer(
            known, photos, labels, config.describer, config.fitting, device
        )
        teacher.teach_on_photos(
            load_model(output, device, config.agent.encoder.name), describer, sightings
        )


def _check_output(output: Path, sources: Sources, config: TrainConfig, resume: bool) -> dict:
    """The run's record, once it is clear that no other run's files would be overwritten."""
    files = {name: path and path.name for name, path in vars(sources).items()}
    record = {"sources": files, "config": asdict(config)}
    if resume and (output / RUN_FILE).exists():
        if json.loads((output / RUN_FILE).read_bytes()) != record:
            raise InputError(f"{output}: --resume needs the files and settings in {RUN_FILE}")
    elif output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} is not an empty folder; choose another, or --resume its run")
    return record


def _usable_questions(path: Path | None, scenes: Mapping[str, Graph]) -> list[Question]:
    if path is None:
        return []
    usable, skipped = [], 0
    for question in read_questions(path):
        try:
            question_words(question.text)
        except InputError as error:
            raise InputError(f"{path}: question {question.id}: {error}") from error
        if question.image_id in scenes and question.answer is not None:
            usable.append(question)
        else:
            skipped += 1
    if not usable:
        raise InputError(f"{path}: no question has both an answer and a graph")
    if skipped:
        log.warning("%d questions have no answer or no graph, and are left out", skipped)
    return usable


def _photos(
    folder: Path | None, scenes: Mapping[str, Graph], config: TrainConfig
) -> dict[str, Path]:
    if folder is None:
        return {}
    found = [
        (image_id, path) for image_id, path in photos_by_id(folder).items() if image_id in scenes
    ]
    if len(found) < 2:
        raise InputError(f"{folder}: needs at least two photos named after the graphs' image ids")
    log.info("fitting to %d of %d photos", min(len(found), config.fitting.max_photos), len(found))
    return dict(found[: config.fitting.max_photos])


def _hold_out(image_ids: list[str], share: float) -> set[str]:
    """A split by image that depends on the ids alone. It leaves at least one on each side."""
    ordered = sorted(image_ids, key=lambda image_id: zlib.crc32(image_id.encode()))
    return set(ordered[: min(max(1, round(share * len(ordered))), len(ordered) - 1)])


def _starting_point(
    sources: Sources, config: TrainConfig, scenes: Mapping[str, Graph], device: torch.device
) -> Model:
    torch.manual_seed(config.loop.seed)
    ontology: Ontology | None = None
    if sources.ontology is not None:
        ontology = learn_from_scenes(read_gqa_ontology(sources.ontology), scenes.values())
    if sources.init is not None:
        model = load_model(sources.init, device, config.agent.encoder.name)
        if model.agent.config != config.agent:
            raise InputError(f"{sources.init}: fine-tuning cannot change the agent's settings")
        agent = Agent(config.agent, ontology or model.agent.ontology, device)
        agent.policy.load_state_dict(model.agent.policy.state_dict())
        return replace(model, agent=agent)
    agent = Agent(config.agent, ontology or load_ontology(SHIPPED), device)
    return Model(agent, describer=None, trained_images=frozenset(), training={})
