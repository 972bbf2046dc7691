import os

import pytest
import torch
from safetensors.torch import save_file

from reasoning.devices import choose_device
from reasoning.errors import InputError
from reasoning.files import write_atomically
from reasoning.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from reasoning.training.config import override
from reasoning.training.loop import LoopConfig, train


def fit(state_file=None, stop_at=None, **hooks):
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 1)

    def loss_at(step):
        if step == stop_at:
            raise KeyboardInterrupt
        inputs = torch.randn(16, 3)
        return (model(inputs)[:, 0] - inputs @ torch.tensor([1.0, -2, 3])).square().mean()

    config = LoopConfig(steps=200, learning_rate=0.1, weight_decay=0.0, validate_every=50)
    train(model, loss_at, config, title="test", state_file=state_file, **hooks)
    return model.weight[0].tolist()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "state", stop_at=70)
    assert fit(tmp_path / "state", stop_at=10) == fit() == pytest.approx([1, -2, 3], abs=0.01)


def test_only_improvements_are_kept():
    figures, events = {50: None, 100: 0.7, 150: 0.9, 200: 0.8}, []
    fit(
        validate=lambda step: events.append(step) or figures[step],
        keep_best=lambda: events.append("keep"),
    )
    assert events == [50, 100, "keep", 150, "keep", 200]


def test_checkpoint_round_trip(tmp_path):
    save_checkpoint(
        tmp_path / "model.safetensors", "toy", Checkpoint({"w": torch.eye(2)}, {"é": 1})
    )
    tensors, description = load_checkpoint(tmp_path, "toy")
    assert (tensors["w"].tolist(), description) == ([[1, 0], [0, 1]], {"é": 1})


def test_bad_checkpoints_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "model.safetensors"
    with pytest.raises(InputError, match="no such checkpoint"):
        load_checkpoint(tmp_path, "toy")
    save_file({}, path, {"kind": "toy", "format_version": "2"})
    with pytest.raises(InputError, match="version 2 needs a newer release"):
        load_checkpoint(path, "toy")
    with pytest.raises(InputError, match="not a game checkpoint"):
        load_checkpoint(path, "game")
    torch.save({"pickled": 1}, path)
    with pytest.raises(InputError, match="not a readable checkpoint"):
        load_checkpoint(path, "toy")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_overrides():
    assert override(LoopConfig(), {"learning_rate": 1}) == LoopConfig(learning_rate=1.0)
    for changes, cause in [
        ({"step": 1}, "unknown"),
        ({"steps": "9"}, "be int"),
        ({"steps": -1}, "0 or"),
    ]:
        with pytest.raises(InputError, match=cause):
            override(LoopConfig(), changes)


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_an_absent_device_is_named(name):
    with pytest.raises(InputError, match=name):
        choose_device(name)
