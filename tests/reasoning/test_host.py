"""What the library does to the program that hosts it, and which device it takes."""

from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from reasoning import devices, heap, kg, recommend
from reasoning.errors import InputError
from reasoning.represent import Study
from reasoning.seeding import seeded
from vqa.commands.kg.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
STAFF = EXAMPLES / "staff.tsv"


def triples(model, **settings):
    def job(folder):
        kg.train(STAFF, folder / "m", model=model, **settings)
        return kg.load(folder / "m").predict("Ada Abe", "speaks", "?")

    return job


def baskets(model):
    return lambda _: recommend.train(EXAMPLES / "parts", model=model, dimension=4).suggest(
        ["Kestrel controller"]
    )


def nodes(model):
    def job(folder):
        (folder / "edges.tsv").write_text("a\tb\nb\tc\nc\td\n")
        (folder / "nodes.tsv").write_text("a\tx\nb\tx\nc\ty\nd\ty\n")
        return Study(folder, model=model, dimension=8).vectors()[1].tolist()

    return job


JOBS = {
    "embedding": triples("complex", epochs=2),
    "deeppath": triples("deeppath", epochs=1),
    "r2d2": triples("r2d2", epochs=1),
    **{model: baskets(model) for model in ("blend", "rescom", "nectr")},
    **{model: nodes(model) for model in ("gcn", "autoencoder")},
}


@pytest.mark.parametrize("name", JOBS)
def test_the_hosts_generator_and_allocator_are_left_alone(name, tmp_path, monkeypatch):
    monkeypatch.setattr(heap, "_glibc", glibc := Mock())
    results = []
    for seed in (1, 2):
        (folder := tmp_path / str(seed)).mkdir()
        state = torch.manual_seed(seed).get_state()
        results.append(JOBS[name](folder))
        assert torch.get_rng_state().equal(state)
    assert results[0] == results[1] and not glibc.mallopt.called


def test_a_command_tunes_the_allocator(monkeypatch):
    monkeypatch.setattr(heap, "_glibc", glibc := Mock())
    kg.mine_rules(STAFF)
    assert not glibc.mallopt.called
    assert main(["rules", str(STAFF)]) == 0 and glibc.mallopt.called


def test_a_seeded_block_draws_as_after_manual_seed():
    device = devices.choose_device()
    with seeded(7, device):
        drawn = torch.rand(3, device=device)
    torch.manual_seed(7)
    assert torch.rand(3, device=device).equal(drawn)


def test_a_card_without_kernels_gives_way_to_the_cpu(monkeypatch, caplog):
    failure = RuntimeError("CUDA error: no kernel image is available\nFor debugging...")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *_, **__: Mock(cumsum=Mock(side_effect=failure)))
    assert devices.choose_device() == torch.device("cpu")
    assert "using the CPU" in caplog.text and "no kernel image is available)" in caplog.text
    with pytest.raises(InputError, match=r"'cuda' is not usable .*no kernel image"):
        devices.choose_device("cuda")
