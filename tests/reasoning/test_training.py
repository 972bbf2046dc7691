import os

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from reasoning.devices import choose_device
from reasoning.errors import InputError
from reasoning.files import write_atomically
from reasoning.progress import content_fingerprint
from reasoning.training.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from reasoning.training.config import override
from reasoning.training.loop import LoopConfig, Validation, train


def fit(folder=None, stop_at=None, validation=None):
    torch.manual_seed(0)
    model = torch.nn.Linear(3, 1)

    def loss_at(step):
        if step == stop_at:
            raise KeyboardInterrupt
        inputs = torch.randn(16, 3)
        return (model(inputs)[:, 0] - inputs @ torch.tensor([1.0, -2, 3])).square().mean()

    config = LoopConfig(steps=200, learning_rate=0.1, weight_decay=0.0, validate_every=50)
    train(model, loss_at, config, title="test", folder=folder, validation=validation)
    return model.weight[0].tolist()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, stop_at=70)
    assert fit(tmp_path, stop_at=10) == fit() == pytest.approx([1, -2, 3], abs=0.01)


def test_only_improvements_are_kept_and_all_is_plotted(tmp_path):
    figures, events = iter([1.0, 0.5, 0.75, 0.625]), []

    def validate():
        events.append(next(figures))
        return {"accuracy": events[-1]}

    fit(tmp_path, validation=Validation(validate, lambda: events.append("keep"), keep_after=50))
    assert events == [1.0, 0.5, "keep", 0.75, "keep", 0.625]
    curves = EventAccumulator(str(tmp_path / "curves" / "test")).Reload()
    points = [(point.step, point.value) for point in curves.Scalars("validation/accuracy")]
    assert points == [(50, 1.0), (100, 0.5), (150, 0.75), (200, 0.625)]
    assert curves.Scalars("loss")[-1].value < 0.01 < curves.Scalars("loss")[0].value


def test_checkpoint_round_trip(tmp_path):
    save_checkpoint(
        tmp_path / "model.safetensors", "toy", Checkpoint({"w": torch.eye(2)}, {"é": 1})
    )
    tensors, description, _ = load_checkpoint(tmp_path, "toy")
    assert (tensors["w"].tolist(), description) == ([[1, 0], [0, 1]], {"é": 1})


def test_bad_checkpoints_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "model.safetensors"
    with pytest.raises(InputError, match="no such checkpoint"):
        load_checkpoint(tmp_path, "toy")
    save_file({}, path, {"kind": "toy", "format_version": "99"})
    with pytest.raises(InputError, match="version 99 needs a newer release"):
        load_checkpoint(path, "toy")
    with pytest.raises(InputError, match="not a game checkpoint"):
        load_checkpoint(path, "game")
    torch.save({"pickled": 1}, path)
    with pytest.raises(InputError, match="not a readable checkpoint"):
        load_checkpoint(path, "toy")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-40] + bytes(8) + content[-32:], "the weights are damaged"),
        (lambda content: content[:-40], "damaged or cut short"),
        (lambda content: b"", "damaged or cut short"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
    ],
)
def test_damaged_weights_are_refused_in_one_line(tmp_path, damage, cause):
    tensors = {"w": torch.ones(99), "none": torch.ones(0, 3), "flag": torch.tensor(True)}
    save_checkpoint(path := tmp_path / "m", "toy", Checkpoint(tensors, {}))
    assert load_checkpoint(path, "toy").tensors.keys() == tensors.keys()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"\A[^\n]*{cause}[^\n]*\Z"):
        load_checkpoint(path, "toy")


def test_a_content_fingerprint_follows_the_content_alone(tmp_path):
    for name, text in zip("abc", ("same", "same", "else"), strict=True):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(text)
    (tmp_path / "a" / ".DS_Store").touch()
    for below in ("", "file"):
        a, b, c = (content_fingerprint(tmp_path / name / below, None) for name in "abc")
        assert a == b != c
    changed = np.zeros(9999)
    changed[5000] = 1
    assert content_fingerprint(changed) != content_fingerprint(0 * changed)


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
