"""The models that give reasons, by name: each one's class, and how it is fitted."""

from collections.abc import Callable
from typing import Any

from reasoning.debate.fitting import fit_debate
from reasoning.debate.model import Debate
from reasoning.explainer import Course, Explainer
from reasoning.rules.deeppath import fit_deeppath
from reasoning.rules.gaifman import Gaifman, fit_gaifman
from reasoning.rules.kblrn import Kblrn, fit_kblrn
from reasoning.rules.mix import Mix, fit_mix
from reasoning.rules.predictor import RulePredictor, fit_rules
from reasoning.rules.ranker import ChainRanker, Pra, fit_pra
from reasoning.walk.minerva import Minerva, fit_minerva

EXPLAINERS: dict[str, tuple[type[Explainer], Callable[[Any, Course], None]]] = {
    "rules": (RulePredictor, fit_rules),
    "pra": (Pra, fit_pra),
    "deeppath": (ChainRanker, fit_deeppath),
    "minerva": (Minerva, fit_minerva),
    "r2d2": (Debate, fit_debate),
    "gaifman": (Gaifman, fit_gaifman),
    "kblrn": (Kblrn, fit_kblrn),
    "mix": (Mix, fit_mix),
}
