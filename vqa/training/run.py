"""A training run, from files to a checkpoint folder."""

import logging
import shutil
import zlib
from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from reasoning import team
from reasoning.errors import InputError
from reasoning.files import naming_write_errors
from reasoning.progress import content_fingerprint
from reasoning.seeding import seeded
from reasoning.training.checkpoint import MODEL_FILE, checkpoint_file
from reasoning.training.folder import claimed
from scene_graph.folders import find_photos, photos_by_id
from scene_graph.perception.fitting.fit import collect_labels, fit_describer
from scene_graph.store import stream_graphs
from vqa.agent.agent import Agent
from vqa.agent.checkpoint import SHIPPED, Model, load_model, load_ontology
from vqa.data.generator import QuestionGenerator
from vqa.data.generator.from_boxes import BoxQuestions
from vqa.data.generator.world import list_things
from vqa.text.ontology import Ontology, learn_from_scenes, read_gqa_ontology
from vqa.training.config import TrainConfig
from vqa.training.corpus import Corpus
from vqa.training.trainer import Trainer

log = logging.getLogger(__name__)
STORE_FILE = "graphs.h5"


@dataclass(frozen=True)
class Sources:
    graphs: Path
    questions: Path | None = None  # a file, or a folder of files
    images: Path | None = None  # photos of some of the graphs, to fit the describer to
    ontology: Path | None = None  # by default the initial or the shipped checkpoint's
    init: Path | None = None  # a checkpoint to fine-tune
    unlabelled: Path | None = None  # any further photos, to distil the magnifier on
    boxes: Path | None = None  # graphs that list every instance of a few classes, and no more


def run_training(
    sources: Sources, output: Path, config: TrainConfig, device: torch.device, resume: bool = False
) -> None:
    if sources.images and config.agent.walker.policy == "history":
        raise InputError(
            "the history policy learns on graphs only; leave out --images, or pass --no-images"
        )
    if sources.unlabelled and not (sources.images and find_photos(sources.unlabelled)):
        raise InputError("--unlabelled is a folder of photos, and goes with --images")
    if sources.boxes and not sources.images:
        raise InputError("--boxes goes with --images")
    if config.real_share >= 1 and sources.questions is None:
        raise InputError("this configuration learns from real questions alone; pass --questions")
    files = {
        name: path and [path.name, _fingerprint(name, path)] for name, path in vars(sources).items()
    }
    record = {"sources": files, "config": asdict(config)}
    with team.joined(device), claimed(output, record, resume, [STORE_FILE]):
        if not (output / MODEL_FILE).exists():
            _train(sources, output, config, device)


def _train(sources: Sources, output: Path, config: TrainConfig, device: torch.device) -> None:
    files = photos_by_id(sources.images) if sources.images else {}
    corpus = Corpus(sources.graphs, sources.questions, output / STORE_FILE, files)
    scenes = corpus.scenes
    boxes = dict(stream_graphs(sources.boxes, files)) if sources.boxes else {}
    photos = _photos(sources.images, scenes, config)
    asked = (k for k in files if k not in scenes and (k in boxes or corpus.questions_about(k)))
    further = {key: files[key] for key in sorted(asked)[: config.rerank.max_photos]}
    held_out = _hold_out([i for i in scenes if i not in photos], config.validation_share)
    held_out |= _hold_out(list(photos), config.photo_validation_share)
    held_out |= _hold_out(list(further), config.photo_validation_share)
    training = [image_id for image_id in scenes if image_id not in held_out]

    ontology = None
    if sources.ontology is not None:
        ontology = read_gqa_ontology(sources.ontology)
        ontology = learn_from_scenes(ontology, corpus.with_answers(training))
    with seeded(config.loop.seed):
        model = _starting_point(sources.init, ontology, config, device, bool(photos))
    model = replace(
        model,
        trained_images=model.trained_images.union(training, photos, further),
        training=asdict(config),
    )

    ontology = model.agent.ontology
    trainer = Trainer(corpus, QuestionGenerator(scenes, ontology), held_out, config, output)
    trainer.train_on_graphs(model, photos)
    if photos:
        labels = collect_labels(
            map(scenes.__getitem__, training), ontology.names, ontology.attribute_kinds
        )
        known = {image_id: scenes[image_id] for image_id in (*training, *photos)}
        unlabelled = (
            find_photos(sources.unlabelled)[: config.fitting.max_photos]
            if sources.unlabelled
            else []
        )
        fitted = fit_describer(
            known,
            photos,
            unlabelled,
            {key: (path, boxes[key]) for key, path in further.items() if key in boxes},
            labels,
            ontology.settings(),
            config.describer,
            config.fitting,
            device,
        )
        about_boxes = BoxQuestions({k: list_things(graph) for k, graph in boxes.items()}, ontology)
        for stage in (trainer.train_on_photos, trainer.train_rerankers):
            model = load_model(trainer.kept, device, config.agent.encoder.name)
            stage(model, fitted, photos | further, about_boxes)
    team.wait()
    if team.is_leader():
        with naming_write_errors(output):
            trainer.kept.replace(output / MODEL_FILE)
        shutil.rmtree(output / "examples", ignore_errors=True)


def _fingerprint(role: str, path: Path) -> str:
    """So that a resumed run notices changed data. Photos are too many to read, so sizes serve."""
    try:
        if role in ("images", "unlabelled"):
            return content_fingerprint(
                [(p.name, p.stat().st_size) for p in sorted(path.iterdir()) if p.is_file()]
            )
        return content_fingerprint(checkpoint_file(path) if role == "init" else path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _photos(folder: Path | None, scenes: Container[str], config: TrainConfig) -> dict[str, Path]:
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
    init: Path | None,
    ontology: Ontology | None,
    config: TrainConfig,
    device: torch.device,
    has_photos: bool,
) -> Model:
    if init is not None:
        model = load_model(init, device, config.agent.encoder.name)
        if model.agent.config != config.agent:
            raise InputError(f"{init}: fine-tuning cannot change the agent's settings")
        agent = Agent(config.agent, ontology or model.agent.ontology, device)
        agent.walker.policy.load_state_dict(model.agent.walker.policy.state_dict())
        seeing = model.for_photos
        if has_photos:
            return replace(model, agent=agent, rerankers=seeing.rerankers, before_tuning=None)
        before = seeing if seeing.describer else None
        return replace(model, agent=agent, describer=None, rerankers={}, before_tuning=before)
    agent = Agent(config.agent, ontology or load_ontology(SHIPPED), device)
    return Model(agent, describer=None, trained_images=frozenset(), training={})
