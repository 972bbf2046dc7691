"""Any model's settings for a graph that it has never met. All were chosen on validation splits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reasoning.debate.fitting import lessons_for
from reasoning.embedding.config import EMBEDDINGS, EmbeddingConfig
from reasoning.embedding.defaults import choose_config
from reasoning.embedding.facts import is_seen
from reasoning.errors import InputError
from reasoning.kg.catalogue import CONFIGS, ON_AN_EMBEDDING, settings_of
from reasoning.kg.dataset import Dataset
from reasoning.rules.links import Links
from reasoning.rules.mining import usual_hops
from reasoning.training.config import override

_WALKED_HOPS = 3  # at most, by default
_STEPS = {"minerva": 1500, "deeppath": 400, "r2d2": 1500}  # of a run, unless an epoch has more
_MOST_EPOCHS = {"minerva": 40, "deeppath": 10, "r2d2": 10}
_LEAST_STEPS = 150
_LEAST_TO_TELL = 100  # validation triples


def choose_settings(
    dataset: Dataset, given: Mapping[str, Any], embedding: EmbeddingConfig | None = None
) -> Any:
    """The defaults, and then the user's settings. `embedding` is that of a finished one."""
    given = dict(given)
    if (model := given.pop("model", "complex")) not in CONFIGS:
        raise InputError(f"model must be one of {', '.join(CONFIGS)}, not {model!r}")
    if embedding and model not in ON_AN_EMBEDDING:
        raise InputError(f"only {' and '.join(ON_AN_EMBEDDING)} build on a trained embedding")
    allowed = list(own := settings_of(model))
    if model in ON_AN_EMBEDDING and not embedding:
        allowed += ["latent", *(name for name in settings_of("complex") if name not in own)]
    if strangers := [name for name in given if name not in allowed]:
        raise InputError(
            f"unknown setting {strangers[0]} for this {model} model; "
            f"choose from {', '.join(allowed)}"
        )
    if model in EMBEDDINGS:
        return choose_config(dataset.trained, {**given, "model": model})

    links = Links(dataset.trained)
    chosen: dict[str, Any] = {"model": model, "hops": usual_hops(links)}
    if model in (*_STEPS, "gaifman"):
        chosen["hops"] = min(chosen["hops"], _WALKED_HOPS)
    if model == "r2d2":
        chosen |= {"hops": _WALKED_HOPS, "indirect": _is_indirect(dataset, links)}
    mine = {name: value for name, value in given.items() if name in own}
    config = override(CONFIGS[model](), chosen | mine)
    if model in _STEPS and "epochs" not in given:
        config = replace(config, epochs=_epochs(dataset, config))
    if model == "r2d2":
        embedding = _for_debate(dataset, config)
    elif model in ON_AN_EMBEDDING and not embedding:
        rest = {name: value for name, value in given.items() if name not in own}
        rest |= {"model": rest.pop("latent", "complex"), "seed": config.seed}
        embedding = choose_config(dataset.trained, rest)
    return replace(config, embedding=embedding) if embedding else config


def _epochs(dataset: Dataset, config: Any) -> int:
    examples = len(dataset.trained)
    if config.model == "r2d2":
        examples = len(lessons_for(dataset.trained, config.pretrained)[0])
    epochs = round(_STEPS[config.model] * config.batch_size / examples)
    least = -(-_LEAST_STEPS // -(-examples // config.batch_size))
    return max(min(epochs, _MOST_EPOCHS[config.model]), least)


def _for_debate(dataset: Dataset, config: Any) -> EmbeddingConfig:
    given = {"dimension": config.dimension, "seed": config.seed}
    return choose_config(
        dataset.trained, given | ({} if config.pretrained else {"initial_scale": 0.1})
    )


def _is_indirect(dataset: Dataset, links: Links) -> bool:
    """Whether held-out facts join only strangers, as FB15k-237's do, while training's do not."""
    valid = dataset.held["valid"][is_seen(dataset.held["valid"])]
    if len(valid) < _LEAST_TO_TELL:
        return False
    joined = links.neighbours[valid[:, 0], valid[:, 2]] > 0
    return bool(joined.mean() < 0.1 * np.mean(links.neighbours.data > 1))
