"""Loading weights that were saved in any checkpoint format."""

import torch
from torch import Tensor, nn

from reasoning.training.checkpoint import Checkpoint, under_prefix
from vqa.agent.calibration import Calibrator

_NEVER = -1000.0
# Parts that each format added. As they are first made, they have no effect.
_NEW_IN = {
    2: (
        "turn.",
        "expectation.",
        "uncertainty.expectation.",
        "priors.shape.",
        "heads.kind_trust",
        "distilled",
    ),
    3: ("closeness.", "uncertainty.closeness.", "uncertainty.count_anchor"),
}


def migrated(checkpoint: Checkpoint) -> Checkpoint:
    """With its tensors under today's names."""
    if checkpoint.version >= 4:
        return checkpoint
    tensors = {k.replace(".doubt.", ".uncertainty."): v for k, v in checkpoint.tensors.items()}
    tensors["calibrator.table"] = tensors.pop("policy.uncertainty.calibration", Calibrator().table)
    return checkpoint._replace(tensors=tensors)


def load_weights(module: nn.Module, checkpoint: Checkpoint, prefix: str) -> None:
    weights = under_prefix(prefix, checkpoint.tensors)
    new = tuple(
        p for version, parts in _NEW_IN.items() if version > checkpoint.version for p in parts
    )
    weights |= {k: v for k, v in module.state_dict().items() if k.startswith(new)}
    if checkpoint.version < 2:
        _add_layout_filters(weights)
    module.load_state_dict(weights)


def _add_layout_filters(weights: dict[str, Tensor]) -> None:
    """Format 2 has seven more filters, after the sixth gate. An older agent never picks them."""
    for name, value in (("planner.gates.weight", 0.0), ("planner.gates.bias", _NEVER)):
        if (old := weights.get(name)) is not None:
            weights[name] = torch.cat([old[:6], old.new_full((7, *old.shape[1:]), value), old[6:]])
