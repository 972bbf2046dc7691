import pytest
import torch

from vqa.agent.calibration import platt_scaling


def test_overconfidence_is_undone():
    torch.manual_seed(0)
    logits = 3 * torch.randn(20_000)
    is_right = torch.bernoulli((0.5 * logits - 1).sigmoid())
    assert platt_scaling(logits.sigmoid(), is_right).tolist() == pytest.approx([0.5, -1], abs=0.05)
    assert platt_scaling(torch.zeros(0), torch.zeros(0)).tolist() == [1, 0]
