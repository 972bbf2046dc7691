"""Each model's kind of settings. Nothing here needs torch, so `--help` is quick."""

from dataclasses import Field
from typing import Any

from reasoning.debate.config import DebateConfig
from reasoning.embedding.config import EMBEDDINGS, EmbeddingConfig
from reasoning.rules.config import (
    DeepPathConfig,
    GaifmanConfig,
    KblrnConfig,
    MixConfig,
    PraConfig,
    RuleConfig,
)
from reasoning.training.config import user_settings
from reasoning.walk.config import MinervaConfig

CONFIGS: dict[str, Any] = {
    **dict.fromkeys(EMBEDDINGS, EmbeddingConfig),
    "rules": RuleConfig,
    "pra": PraConfig,
    "deeppath": DeepPathConfig,
    "minerva": MinervaConfig,
    "r2d2": DebateConfig,
    "gaifman": GaifmanConfig,
    "kblrn": KblrnConfig,
    "mix": MixConfig,
}
ON_AN_EMBEDDING = ("kblrn", "mix")  # these also take its settings


def settings_of(*models: str) -> dict[str, Field]:
    """Those that a user may give. Of two with one name, the first."""
    settings: dict[str, Field] = {}
    for model in models:
        for name, setting in user_settings(CONFIGS[model]).items():
            if name != "model":
                settings.setdefault(name, setting)
    return settings
