"""The pipeline as a model of lmms-eval, where it is called `scene_graph_vqa`."""

import logging
import re
from typing import Any

from lmms_eval.api.model import lmms
from tqdm import tqdm

from reasoning.errors import InputError, ModelError
from vqa.pipeline import Pipeline

log = logging.getLogger(__name__)
# Tasks tell a language model how to answer, on a line of its own or after the question mark.
_INSTRUCTION = re.compile(
    r"(?<=\?).*|\n.*|\s(Short answer:|Answer:|Answer (the|this) question).*", re.S
)
_LEAD = re.compile(r"^\s*(<image[^>]*>\s*)*(Question:)?\s*")


def bare_question(prompt: str) -> str:
    return _INSTRUCTION.sub("", _LEAD.sub("", prompt)).strip()


class SceneGraphVqa(lmms):
    def __init__(
        self,
        pretrained: str | None = None,
        batch_size: Any = None,
        max_batch_size: Any = None,
        **options: Any,
    ) -> None:
        """`options` are those of `Pipeline.from_pretrained`. Batch sizes have no effect."""
        super().__init__()
        self.pipeline = Pipeline.from_pretrained(pretrained, **options)
        self.device = (
            self.pipeline.model.agent.device
        )  # which lmms-eval reads under several processes

    def generate_until(self, requests: list[Any]) -> list[str]:
        answers = []
        for request in tqdm(requests, "answering", disable=None):
            prompt, settings, visuals_of, doc_id, task, split = request.args
            visuals = visuals_of(self.task_dict[task][split][doc_id]) or []
            try:
                if len(visuals) != 1:
                    raise InputError(f"it has {len(visuals)} images, not one")
                answers.append(self.pipeline(visuals[0], bare_question(prompt), 1)[0]["label"])
            except ModelError:
                raise
            except InputError as error:
                log.warning("%s %s gets no answer: %s", task, doc_id, error)
                answers.append("")
            self.cache_hook.add_partial("generate_until", (prompt, settings), answers[-1])
        return answers

    def loglikelihood(self, requests: list[Any]) -> list[tuple[float, bool]]:
        raise NotImplementedError("scene_graph_vqa is no language model; use a generate_until task")

    def generate_until_multi_round(self, requests: list[Any]) -> list[str]:
        raise NotImplementedError("scene_graph_vqa answers one question at a time")
