"""The agent's two stages: reading questions on true graphs, then weighing detected ones."""

import random
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from statistics import fmean

from torch import Tensor
from tqdm import tqdm

from reasoning import team
from reasoning.progress import fingerprint
from reasoning.seeding import seeded
from reasoning.training.checkpoint import MODEL_FILE
from reasoning.training.loop import Validation, train
from scene_graph.perception.fitting.fit import Fitted
from scene_graph.perception.loading import load_vlm
from scene_graph.photo import load_photo
from vqa.agent.checkpoint import Model, save_model
from vqa.agent.facts import Facts, gather_facts
from vqa.agent.reranker import Reranker
from vqa.data.generator import SCENES_AT_HAND, QuestionGenerator
from vqa.data.generator.from_boxes import BoxQuestions
from vqa.evidence import PhotoEvidence
from vqa.photo_graphs import PhotoGraphs
from vqa.text.words import Words, split_words, stem
from vqa.training.config import TrainConfig
from vqa.training.corpus import Corpus
from vqa.training.examples import Example, ExampleSampler, PhotoSampler
from vqa.training.objective import batch_loss
from vqa.training.rerank_examples import (
    QuestionSources,
    load_examples,
    make_examples,
    save_examples,
)
from vqa.training.reranking import RerankerFit

_MOST_REAL_VALIDATION = 5000
_PHOTOS_AT_HAND, _REGIONS_AT_HAND = 150, 1500  # at 10 MB and 0.3 MB each
_WORD_SAMPLE = 40_000  # questions read to learn which words are familiar


@dataclass(frozen=True)
class Trainer:
    corpus: Corpus
    generator: QuestionGenerator
    held_out: set[str]  # image ids, for choosing which model to keep
    config: TrainConfig
    output: Path

    @property
    def kept(self) -> Path:
        """The best model so far. Under this name, a killed run's cannot pass as finished."""
        return self.output / f"unfinished-{MODEL_FILE}"

    def train_on_graphs(self, model: Model, photos: Collection[str]) -> None:
        config, loop, policy = self.config, self.config.loop, model.agent.walker.policy
        scenes = self.corpus.scenes
        gather = lru_cache(SCENES_AT_HAND)(
            lambda key: gather_facts(scenes[key], model.agent.ontology)
        )
        # An agent that remembered these answers would be trusted too far by the rerankers.
        withheld = photos if 2 * len(photos) <= len(scenes) else ()
        examples, held_out = self._split(scenes, lambda image_id, _: gather(image_id), withheld)
        count = min(_WORD_SAMPLE, loop.steps * config.batch_size)
        sample = examples.draw(count, max(0.5, config.real_share), random.Random(0))
        words = {stem(word) for _, truth in sample for word in split_words(truth.question)}
        model = replace(model, known_words=model.known_words | words)

        def loss_at(step: int) -> Tensor:
            batch = examples.batch(step, config.batch_size, config.real_share, _seed(loop.seed))
            return batch_loss(model.agent, batch, config, step / loop.steps)

        model.agent.walker.uncertainty.requires_grad_(False)
        # A kept model has finished on reward alone.
        keep_after = int(config.warm_start * loop.steps)
        validation = Validation(
            lambda: _accuracies(model, held_out), lambda: save_model(model, self.kept), keep_after
        )
        train(policy, loss_at, loop, title="graphs", validation=validation, folder=self.output)

    def train_on_photos(
        self, model: Model, fitted: Fitted, photos: Mapping[str, Path], boxes: BoxQuestions
    ) -> None:
        config, loop, policy = self.config, self.config.photo_loop, model.agent.walker.policy
        model = replace(model, describer=fitted.describer)
        builders = cache(lambda perception: PhotoGraphs(model, perception))
        detect = lru_cache(_REGIONS_AT_HAND)(
            lambda key: fitted.perception_for(key).detect(load_photo(photos[key]))
        )
        perceive = lru_cache(_PHOTOS_AT_HAND)(
            lambda key: builders(fitted.perception_for(key)).perceive(detect(key))
        )

        def facts(key: str, words: Words) -> Facts:
            scene = builders(fitted.perception_for(key)).graph(perceive(key), words)
            return gather_facts(scene, model.agent.ontology)

        _, held_out = self._split([key for key in photos if key in self.corpus.scenes], facts)
        examples = PhotoSampler(
            photos.keys() - self.held_out, facts, self.corpus, self.generator, boxes
        )

        def loss_at(step: int) -> Tensor:
            size, real_share = config.photo_batch_size, config.photo_real_share
            batch = examples.batch(step, size, real_share, _seed(loop.seed))
            return batch_loss(model.agent, batch, config, progress=1)

        policy.eval().requires_grad_(False)
        uncertainty = model.agent.walker.uncertainty.requires_grad_(True)

        def keep() -> None:
            model.calibrator.fit(_results(model, [e for part in held_out.values() for e in part]))
            save_model(model, self.kept)

        validation = Validation(lambda: _accuracies(model, held_out), keep)
        train(uncertainty, loss_at, loop, title="photos", validation=validation, folder=self.output)

    def train_rerankers(
        self, model: Model, fitted: Fitted, photos: Mapping[str, Path], boxes: BoxQuestions
    ) -> None:
        """Each photo's examples are kept in the run's folder, so that a killed run goes on."""
        config, agent = self.config.rerank, model.agent
        sources = QuestionSources(self.corpus, self.generator, boxes, config.generated_questions)
        vlms = {"fast": None} | ({"vlm": load_vlm(config.vlm, agent.device)} if config.vlm else {})
        builders = cache(lambda perception: PhotoGraphs(model, perception))

        def file(key: str, mode: str) -> Path:
            return self.output / "examples" / f"{fingerprint((), key)}.{mode}"

        share = list(photos)[team.rank() :: team.size()]
        for key in tqdm(share, "asking", disable=None if team.is_leader() else True):
            if all(file(key, mode).exists() for mode in vlms):
                continue
            graphs = builders(fitted.perception_for(key))
            pictures = [
                (graphs.perceive(photo, remember=False), questions)
                for photo, questions in sources.pictures(key, load_photo(photos[key]))
            ]
            for mode, vlm in vlms.items():
                evidence = PhotoEvidence(agent, graphs, vlm, reads_text=True)
                save_examples(
                    file(key, mode),
                    [e for pair in pictures for e in make_examples(evidence, *pair)],
                )
        team.wait()
        rerankers = {}
        for mode in vlms:
            training, validation = (
                [
                    e
                    for key in photos
                    if (key in self.held_out) == side
                    for e in load_examples(file(key, mode))
                ]
                for side in (False, True)
            )
            with seeded(config.loop.seed):
                rerankers[mode] = model.rerankers.get(mode) or Reranker(agent.encoder.width).eval()
            RerankerFit(training, validation, agent.encoder, config).fit(
                rerankers[mode], vlms[mode] is not None
            )
        if team.is_leader():
            save_model(replace(model, rerankers=rerankers), self.kept)

    def _split(
        self,
        image_ids: Collection[str],
        facts: Callable[[str, Words], Facts],
        withheld: Collection[str] = (),
    ) -> tuple[ExampleSampler, dict[str, list[Example]]]:
        """The training examples, and real and generated questions on held-out images."""
        training, validation = (
            ExampleSampler(part, facts, self.corpus, self.generator, withheld)
            for part in (set(image_ids) - self.held_out, self.held_out.intersection(image_ids))
        )
        held_out = {"real": validation.real(_MOST_REAL_VALIDATION)}
        if self.config.real_share < 1 or not held_out["real"]:
            held_out["generated"] = validation.generated(self.config.validation_questions)
        return training, held_out


def _results(model: Model, examples: list[Example]) -> list[tuple[int, float, bool]]:
    """The best answer's family, its chance and whether it is right, where there is a true one."""
    asked = [example for example in examples if example.truth.answer]
    rankings = model.agent.walk(example[:2] for example in asked)
    return [
        (best.kind.family, best.chance, best.text == example.truth.answer)
        for ranking, example in zip(rankings, asked, strict=True)
        for best in ranking.answers
    ]


def _accuracies(model: Model, held_out: dict[str, list[Example]]) -> dict[str, float]:
    results = {name: _results(model, examples) for name, examples in held_out.items()}
    return {name: fmean(right for *_, right in rows) for name, rows in results.items() if rows}


def _seed(seed: int) -> str:
    """Each process draws batches of its own."""
    return f"{seed} {team.rank()}"
