"""What the rerankers learn from: questions about photos, put to the finished agent and the VLM."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save

from reasoning.errors import InputError
from reasoning.files import write_atomically
from scene_graph.photo import Photo
from vqa.agent.features import FEATURES, WALKED_ANSWERS, Features, describe_options, gather_options
from vqa.agent.premises import PLAINLY_THERE
from vqa.agent.reranker import premise_features
from vqa.data.generator import QuestionGenerator
from vqa.data.generator.from_boxes import BoxQuestions
from vqa.data.scoring import credit
from vqa.evidence import PhotoEvidence
from vqa.photo_graphs import Perceived
from vqa.text.words import MAX_QUESTION_WORDS, split_words
from vqa.training.corpus import Corpus

# Where a question comes from. "People's" are about a photo that has no graph, or name their source.
REAL, PEOPLES, GENERATED, FROM_BOXES, PREMISE = "real", "people's", "generated", "boxes", "premise"
PAINTED = "painted"
_PAINTED_SHARE = 0.15  # of the photos with boxes


class Asked(NamedTuple):
    text: str
    answer: str
    group: str
    answers: Sequence[str] = ()
    source: str | None = None


class RerankExample(NamedTuple):
    features: Features
    credits: np.ndarray  # [options]
    families: list[int]  # of each option
    group: str
    source: str | None
    premises: list[list[float]]  # the features of those in doubt
    holds: bool  # whether all its premises do


class QuestionSources(NamedTuple):
    corpus: Corpus
    generator: QuestionGenerator
    boxes: BoxQuestions
    generated: int  # for each photo with a graph

    def about(self, image_id: str) -> Iterator[Asked]:
        rng = random.Random(image_id)
        for question in self.corpus.questions_about(image_id):
            group = PEOPLES if question.source or image_id not in self.corpus.scenes else REAL
            yield Asked(
                question.text, question.answer or "", group, question.answers, question.source
            )
        with suppress(InputError):  # a graph with too few objects
            for _ in range(self.generated * (image_id in self.corpus.scenes)):
                _, truth = self.generator.draw([image_id], rng)
                if truth.answer:
                    yield Asked(truth.question, truth.answer, GENERATED)
        for truth in self.boxes.questions(image_id, rng):
            yield Asked(truth.question, truth.answer or "", FROM_BOXES)
        for text, is_there in self.boxes.premises(image_id, rng):
            yield Asked(text, "there" * is_there, PREMISE)

    def pictures(self, image_id: str, photo: Photo) -> Iterator[tuple[Photo, list[Asked]]]:
        """The photo with its questions, and sometimes a copy with words painted on it."""
        yield photo, list(self.about(image_id))
        if (rng := random.Random(f"{image_id} painted")).random() < _PAINTED_SHARE:
            image, truths = self.boxes.painted(image_id, photo.image, rng)
            if truths:
                yield (
                    replace(photo, image=image),
                    [Asked(t.question, t.answer or "", PAINTED) for t in truths],
                )


def make_examples(
    evidence: PhotoEvidence, photo: Perceived, questions: Sequence[Asked]
) -> list[RerankExample]:
    agent, examples = evidence.agent, []
    cases = list(
        evidence.cases(photo, [split_words(q.text)[:MAX_QUESTION_WORDS] for q in questions])
    )
    rankings = agent.walk((case[:2] for case in cases), WALKED_ANSWERS)
    for ranking, case, asked in zip(rankings, cases, questions, strict=True):
        if options := gather_options(agent, case, ranking):
            answers = [option.candidate for option in options]
            examples.append(
                RerankExample(
                    describe_options(agent, case, ranking, options),
                    np.array([credit(a.text, asked.answer, asked.answers) for a in answers]),
                    [answer.kind.family for answer in answers],
                    asked.group,
                    asked.source,
                    [premise_features(p) for p in case.premises if p.detected < PLAINLY_THERE],
                    bool(asked.answer),
                )
            )
    return examples


def save_examples(path: Path, examples: Sequence[RerankExample]) -> None:
    plain = [
        (e.features.context.tolist(), e.features.question, e.credits.tolist(), *e[2:])
        for e in examples
    ]
    options = np.concatenate([np.zeros((0, FEATURES)), *(e.features.options for e in examples)])
    arrays: dict[str, np.ndarray] = {
        "options": options.astype(np.float16),
        "plain": np.frombuffer(json.dumps(plain).encode(), np.uint8),
    }
    write_atomically(path, save(arrays))


def load_examples(path: Path) -> list[RerankExample]:
    arrays, examples, start = load_file(path), [], 0
    for context, question, credits, *rest in json.loads(arrays["plain"].tobytes()):
        options = arrays["options"][start : (start := start + len(credits))]
        features = Features(options, np.array(context), question)
        examples.append(RerankExample(features, np.array(credits, np.float32), *rest))
    return examples
