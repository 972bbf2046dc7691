"""Every setting of `vqa-train`. Presets and users' files override these defaults."""

import tomllib
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from reasoning.errors import InputError
from reasoning.training.config import override
from reasoning.training.loop import LoopConfig
from scene_graph.perception.describer import DescriberConfig
from scene_graph.perception.fitting.fit import FittingConfig
from scene_graph.perception.loading import DEFAULT_VLM
from vqa.agent.agent import AgentConfig

ESTIMATORS = ("exact", "sampled")


@dataclass(frozen=True)
class RerankConfig:
    loop: LoopConfig = field(
        default_factory=lambda: LoopConfig(1500, 2e-3, 0.1, validate_every=1500)
    )
    vlm: str = DEFAULT_VLM  # "" fits only the reranker of --fast
    # The values of a question's `source` that the VLM was trained on, and partly remembers.
    vlm_trained_on: list[str] = field(default_factory=lambda: ["vqa1", "vqa2", "vqa2yn"])
    generated_questions: int = 24  # for each photo with a graph
    max_photos: int = 10_000  # without graphs
    false_denials: float = 0.015  # the share of things that are there, and are said not to be


@dataclass(frozen=True)
class TrainConfig:
    agent: AgentConfig = field(default_factory=AgentConfig)
    describer: DescriberConfig = field(default_factory=DescriberConfig)
    fitting: FittingConfig = field(default_factory=FittingConfig)
    loop: LoopConfig = field(default_factory=LoopConfig)
    photo_loop: LoopConfig = field(
        default_factory=lambda: LoopConfig(3000, 3e-3, 0.1, validate_every=1000)
    )
    rerank: RerankConfig = field(default_factory=RerankConfig)
    batch_size: int = 64
    photo_batch_size: int = 16
    # The share of steps that also imitate generated walks. Left long to reward alone, the plan
    # drifts: answers stay right, but the walks check things that nobody asked about.
    warm_start: float = 0.93
    estimator: str = "exact"
    rollouts: int = 20  # for the sampled estimator
    entropy_bonus: float = 0.01  # likewise
    entropy_decay: float = 1.0  # the share of that bonus left by the last step
    real_share: float = 0.15  # of the questions in a batch, when real ones are given
    photo_real_share: float = 0.3
    validation_share: float = 0.06  # of the graphs
    photo_validation_share: float = 0.2  # of the photos, which are fewer
    validation_questions: int = 1500  # generated ones, for graphs and again for photos

    def __post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise InputError(f"estimator must be {' or '.join(ESTIMATORS)}, not {self.estimator!r}")
        if self.agent.walker.policy == "history" and (self.estimator == "exact" or self.warm_start):
            raise InputError('the history policy needs estimator = "sampled" and warm_start = 0')
        for name in ("warm_start", "validation_share", "photo_validation_share"):
            if getattr(self, name) >= 1:
                raise InputError(f"setting {name} must be below 1")
        least = {
            "batch_size": (self.batch_size, 1),
            "photo_batch_size": (self.photo_batch_size, 1),
            "photo_loop.steps": (self.photo_loop.steps, 1),
            "rollouts": (self.rollouts, 2),
            "validation_questions": (self.validation_questions, 1),
            "loop.steps": (self.loop.steps, 1),
            "agent.walker.steps": (self.agent.walker.steps, 4),
            "fitting.folds": (self.fitting.folds, 2),
        }
        for name, (value, minimum) in least.items():
            if value < minimum:
                raise InputError(f"setting {name} must be at least {minimum}")


def load_config(name_or_file: str, base: TrainConfig | None = None) -> TrainConfig:
    """A preset by name, or a TOML file, applied to `base` or to the defaults."""
    presets = {
        file.name.removesuffix(".toml"): file
        for file in resources.files("vqa.configs").iterdir()
        if file.name.endswith(".toml")
    }
    file = presets.get(name_or_file, Path(name_or_file))
    if not file.is_file():
        raise InputError(f"{name_or_file}: no such file or preset ({', '.join(sorted(presets))})")
    try:
        return override(base or TrainConfig(), tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name_or_file}: {error}") from error
