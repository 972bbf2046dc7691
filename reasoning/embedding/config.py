"""An embedding's settings. Each field is an option of `kg-reason train`."""

from dataclasses import dataclass

from reasoning.errors import InputError
from reasoning.training.config import check_settings, setting

EMBEDDINGS = "complex cp rescal transe distmult hole ntn ermlp conve murp rgcn".split()
MAX_DIMENSION = 8192


@dataclass(frozen=True)
class EmbeddingConfig:
    model: str = setting("complex", "the scoring function", " ".join(EMBEDDINGS))
    dimension: int = setting(256, "real numbers in an entity's vector")
    epochs: int = setting(40, "passes over the triples, at most")
    patience: int = setting(5, "stop after so many validations without gain; 0 never stops")
    batch_size: int = setting(1024, "queries in a step")
    answers: int = setting(32, "of a query in one step; fewer is slower, and steadier")
    optimiser: str = setting("adagrad", "how a step is taken", "adagrad adamw")
    learning_rate: float = setting(0.1, "at its peak")
    negatives: str = setting(
        "all",
        "every entity, or a sample under the local closed-world, closed-world or typed assumption",
        "all local closed typed",
    )
    samples: int = setting(1024, "sampled negatives, shared by a step's queries")
    loss: str = setting("softmax", "the latter two need samples", "softmax margin logistic")
    margin: float = setting(4.0, "of the margin loss")
    norm: int = setting(2, "of TransE's distance: 1 fits more, and 2 is much faster")
    reciprocal: bool = setting(True, "learn a second vector for each relation, read backwards")
    n3: float = setting(0.0, "weight of the cubed norm of a triple's vectors")
    l2: float = setting(0.0, "weight of their squared norm")
    dropout: float = setting(0.0, "on a query's vectors")
    relation_weight: float = setting(0.0, "weight of also learning to predict the relation")
    rule_weight: float = setting(0.0, "weight of obeying rules: those of --rules, or mined ones")
    initial_scale: float = setting(1e-3, "spread of the first vectors")
    start_alike: bool = setting(False, "at first, every relation means 'is like'")
    seed: int = setting(0, "of all that is random but the split")

    def __post_init__(self) -> None:
        check_settings(
            self, "epochs", "batch_size", "answers", "samples", "learning_rate", "initial_scale"
        )
        if self.dimension % 2 or not 2 <= self.dimension <= MAX_DIMENSION:
            raise InputError(f"dimension must be an even number from 2 to {MAX_DIMENSION}")
        if self.norm not in (1, 2):
            raise InputError("norm must be 1 or 2")
        if self.dropout >= 1:
            raise InputError("dropout must be below 1")
        if self.negatives == "all" and self.loss != "softmax":
            raise InputError(f"the {self.loss} loss needs negatives: local, closed or typed")
