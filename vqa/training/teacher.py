"""The agent's two courses: reading questions on true graphs, then doubt on detected ones."""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from torch import Tensor

from reasoning import team
from reasoning.training.loop import Validation, train
from reasoning.walk.policy import Policy
from scene_graph.builder import SceneBuilder
from scene_graph.fitting import Fitted
from vqa.agent.checkpoint import Model, save_model
from vqa.agent.facts import Facts, gather_facts
from vqa.agent.ranking import judge
from vqa.data.generator import SCENES_AT_HAND, QuestionGenerator
from vqa.text.mentions import Mentions
from vqa.text.words import Words, split_words, stem
from vqa.training.calibration import calibrate
from vqa.training.config import TrainConfig
from vqa.training.corpus import Corpus
from vqa.training.lessons import Lesson, Lessons
from vqa.training.objective import batch_loss

_MOST_REAL_VALIDATION = 5000
_PHOTOS_AT_HAND = 300  # at 10 MB each
_WORD_SAMPLE = 40_000  # questions read to learn which words are familiar


@dataclass(frozen=True)
class Teacher:
    corpus: Corpus
    generator: QuestionGenerator
    held_out: set[str]  # image ids, for choosing which model to keep
    config: TrainConfig
    output: Path

    def teach_on_graphs(self, model: Model) -> None:
        config, loop, policy = self.config, self.config.loop, model.agent.policy
        scenes = self.corpus.scenes
        gather = lru_cache(SCENES_AT_HAND)(
            lambda key: gather_facts(scenes[key], model.agent.ontology)
        )
        lessons, papers = self._split(model, scenes, lambda image_id, _: gather(image_id))
        count = min(_WORD_SAMPLE, loop.steps * config.batch_size)
        sample = lessons.draw(count, max(0.5, config.real_share), random.Random(0))
        words = {stem(word) for _, truth in sample for word in split_words(truth.question)}
        model = replace(model, known_words=model.known_words | words)

        def loss_at(step: int) -> Tensor:
            batch = lessons.batch(step, config.batch_size, config.real_share, _seed(loop.seed))
            return batch_loss(model.agent, batch, config, step / loop.steps)

        if isinstance(policy, Policy):
            policy.doubt.requires_grad_(False)
        # A kept model has finished on reward alone.
        keep_after = int(config.warm_start * loop.steps)
        validation = Validation(
            lambda: _marks(model, papers), lambda: save_model(model, self.output), keep_after
        )
        train(policy, loss_at, loop, title="graphs", validation=validation, folder=self.output)

    def teach_on_photos(self, model: Model, fitted: Fitted, photos: Collection[str]) -> None:
        config, loop, policy = self.config, self.config.photo_loop, model.agent.policy
        assert isinstance(policy, Policy)
        describer, first_impression = fitted
        model = replace(model, describer=describer)
        mentions = Mentions(describer.labels, model.agent.matcher)
        builder = lru_cache(_PHOTOS_AT_HAND)(
            lambda key: SceneBuilder(describer, first_impression(key))
        )

        def facts(image_id: str, words: Words) -> Facts:
            scene = builder(image_id).build(mentions.focus(words))
            return gather_facts(scene, model.agent.ontology)

        lessons, papers = self._split(model, photos, facts)

        def loss_at(step: int) -> Tensor:
            size, real_share = config.photo_batch_size, config.photo_real_share
            batch = lessons.batch(step, size, real_share, _seed(loop.seed))
            return batch_loss(model.agent, batch, config, progress=1)

        policy.eval().requires_grad_(False).doubt.requires_grad_(True)

        def keep() -> None:
            calibrate(model.agent, [lesson for paper in papers.values() for lesson in paper])
            save_model(model, self.output)

        validation = Validation(lambda: _marks(model, papers), keep)
        train(
            policy.doubt, loss_at, loop, title="photos", validation=validation, folder=self.output
        )

    def _split(
        self, model: Model, image_ids: Collection[str], facts: Callable[[str, Words], Facts]
    ) -> tuple[Lessons, dict[str, list[Lesson]]]:
        """The lessons, and exam papers on held-out images: of real and of generated questions."""
        training, validation = (
            Lessons(part, facts, self.corpus, self.generator)
            for part in (set(image_ids) - self.held_out, self.held_out.intersection(image_ids))
        )
        papers = {"real": validation.real(_MOST_REAL_VALIDATION)}
        if self.config.real_share < 1 or not papers["real"]:
            papers["generated"] = validation.generated(self.config.validation_questions)
        return training, papers


def _marks(model: Model, papers: dict[str, list[Lesson]]) -> dict[str, float]:
    """Accuracy on each paper's questions that have an answer."""
    marks = {}
    for name, paper in papers.items():
        if asked := [lesson for lesson in paper if lesson.truth.answer]:
            results = zip(judge(model.agent, (lesson[:2] for lesson in asked)), asked, strict=True)
            marks[name] = fmean(
                judged.best_text == lesson.truth.answer for judged, lesson in results
            )
    return marks


def _seed(seed: int) -> str:
    """Each process draws batches of its own."""
    return f"{seed} {team.rank()}"
