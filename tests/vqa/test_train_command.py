import json
import subprocess
import sys
import time

import pytest
import torch
from filelock import FileLock
from PIL import Image, ImageDraw

from reasoning.training.checkpoint import load_checkpoint
from scene_graph.gqa import parse_graph
from vqa import InputError, Pipeline
from vqa.commands.train import main
from vqa.training import examples as sampling
from vqa.training.config import load_config
from vqa.training.trainer import Trainer

BRIEF = """
batch_size = 8
validation_questions = 20
photo_batch_size = 2
loop = {steps = 4, learning_rate = 1e-4}
photo_loop = {steps = 2}
rerank = {loop = {steps = 5}, generated_questions = 4}
fitting = {folds = 2, priors = {steps = 5}, heads = {steps = 5}}
"""
ONTOLOGY = {
    "objects.txt": "cup,1\napple,1,fruit",
    "attributes.txt": "red;1;color\ngreen;1;color\nblue;1;color",
    "relations.txt": "on,1",
    "gqa_all_class.json": '{"fruit": ["apple"]}',
}
SMALL = """
batch_size = 8
validation_questions = 10
agent.walker = {width = 16, reader_layers = 1, gat_width = 8}
loop = {steps = 60, validate_every = 2}
"""


@pytest.fixture
def train(toy_records, tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(toy_records))

    def train(settings, *args):
        (tmp_path / "c.toml").write_text(settings)
        files = [
            "--graphs",
            tmp_path / "g.json",
            "--config",
            tmp_path / "c.toml",
            "-o",
            tmp_path / "run",
        ]
        return main([str(arg) for arg in (*files, *args)])

    return train


def test_graphs_alone_train_an_agent(train, toy_records, examples, tmp_path):
    assert train("batch_size = 32\nvalidation_questions = 50\nloop.steps = 250") == 0
    pipeline = Pipeline.from_pretrained(tmp_path / "run")
    held_out = sorted(toy_records.keys() - pipeline.model.trained_images)
    assert held_out
    for image_id in held_out:
        record = toy_records[image_id]
        answer = pipeline(parse_graph(record), "What is on the table?")[0]["answer"]
        assert answer == record["objects"]["3"]["name"]
    with pytest.raises(InputError, match="trained without photos"):
        pipeline(examples / "cat.jpg", "Is there a cat?")


def test_fine_tuning_by_sampling_keeps_the_eyes_and_never_overwrites(
    train, pipeline, examples, tmp_path, capsys
):
    settings = f'estimator = "sampled"\n{BRIEF}'
    assert train(settings, "--init", "shipped") == 0
    weights = (tmp_path / "run" / "model.safetensors").read_bytes()
    tuned = Pipeline.from_pretrained(tmp_path / "run")
    asked = examples / "cat.jpg", ["What animal is this?", "Is there a phone?"]
    assert tuned(*asked) == pipeline(*asked)
    changed, shipped = (p.model.agent.walker.policy.want.weight for p in (tuned, pipeline))
    assert not changed.equal(shipped)
    assert tuned.model.trained_images > pipeline.model.trained_images

    assert train(settings, "--init", "shipped") == 1
    assert "is not an empty folder" in capsys.readouterr().err
    assert train(BRIEF, "--init", "shipped", "--resume") == 1
    assert train(settings, "--init", "shipped", "--resume") == 0
    assert (tmp_path / "run" / "model.safetensors").read_bytes() == weights


def test_photos_fit_a_describer(train, toy_records, examples, tmp_path):
    (tmp_path / "photos").mkdir()
    for image_id in list(toy_records)[:4]:
        photo = Image.new("RGB", (100, 100), "white")
        for item, colour in zip(
            toy_records[image_id]["objects"].values(),
            ["red", "green", "blue", "black"],
            strict=True,
        ):
            ImageDraw.Draw(photo).rectangle(
                [item["x"], item["y"], item["x"] + 30, item["y"] + 30], colour
            )
        photo.save(tmp_path / "photos" / f"{image_id}.png")
    (tmp_path / "ontology").mkdir()  # a small one, since every name is embedded by two models
    for name, text in ONTOLOGY.items():
        (tmp_path / "ontology" / name).write_text(text)
    for image_id in ("a", "b", "c"):  # which have boxes, and no graph
        photo.save(tmp_path / "photos" / f"{image_id}.png")
    (tmp_path / "boxes.json").write_text(json.dumps(dict.fromkeys("abc", toy_records["0003"])))
    folders = (
        "--boxes",
        tmp_path / "boxes.json",
        "--images",
        tmp_path / "photos",
        "--unlabelled",
        examples,
        "--ontology",
        tmp_path / "ontology",
    )
    assert train(BRIEF, *folders) == 0
    careful = Pipeline.from_pretrained(tmp_path / "run", careful=True)
    assert careful.model.describer.distilled.any()
    assert careful.model.rerankers.keys() == {"fast", "vlm"} and "a" in careful.model.trained_images
    assert careful(photo, "Is there a cup?")[0]["answer"]
    graph = Pipeline.from_pretrained(tmp_path / "run").scene_graph(photo)
    assert set(graph.edge_vocabulary) == {"holding", "on", "has attribute"}
    assert graph.canvas == (100, 100)


def test_presets_load_and_bad_settings_are_named(train, capsys):
    assert (
        load_config("full").loop.steps
        > load_config("shipped").loop.steps
        > load_config("laptop").loop.steps
    )
    assert load_config("published").agent.walker.policy == "history"
    for settings, cause in [
        ("loop.step = 3", "unknown setting loop.step"),
        ('estimator = "x"', "exact or sampled"),
        ('agent.walker.policy = "history"', 'needs estimator = "sampled"'),
        ("agent.walker.width = 30", "a multiple of 4"),
        ("real_share = 1", "pass --questions"),
    ]:
        assert train(settings) == 1
        assert cause in capsys.readouterr().err


def weights(folder):
    tensors = load_checkpoint(folder, "VQA model").tensors
    return torch.cat([tensors[name].flatten() for name in sorted(tensors)])


def test_the_published_walker_learns_open_and_yes_no_questions(train, toy_records, tmp_path):
    # Men and women embed too much alike for so short a run.
    toy_records = json.loads(json.dumps(toy_records).replace("woman", "robot"))
    (tmp_path / "g.json").write_text(json.dumps(toy_records))
    questions = {}
    for key, record in toy_records.items():
        held = record["objects"]["2"]["name"]
        is_man = record["objects"]["1"]["name"] == "man"
        for text, answer in (
            ("What is being held?", held),
            ("Is there a man?", "yes" if is_man else "no"),
        ):
            questions[f"{key} {text}"] = {"imageId": key, "question": text, "answer": answer}
    (tmp_path / "q.json").write_text(json.dumps(questions))
    settings = """
    estimator = "sampled"
    warm_start = 0
    real_share = 1
    batch_size = 16
    entropy_bonus = 1.0  # with less, some seeds settle on one verdict for good
    validation_share = 0.2
    loop = {steps = 400, learning_rate = 2e-3, validate_every = 100}
    agent.walker = {policy = "history", width = 32, reader_layers = 1, gat_width = 32, history_width = 32}
    """
    assert train(settings, "--questions", tmp_path / "q.json") == 0
    pipeline = Pipeline.from_pretrained(tmp_path / "run")
    for question in questions.values():
        if question["imageId"] not in pipeline.model.trained_images:
            best = pipeline(parse_graph(toy_records[question["imageId"]]), question["question"])[0]
            assert best["answer"] == question["answer"]
            assert best["answer"] in ("yes", "no") or best["walk"].endswith(best["answer"])


def test_a_run_killed_at_several_moments_ends_as_an_unbroken_one(train, tmp_path):
    assert train(SMALL, "--device", "cpu") == 0
    folder = tmp_path / "killed"
    command = [
        sys.executable,
        "-m",
        "vqa.commands.train",
        "--device",
        "cpu",
        "-o",
        folder,
        "--resume",
    ]
    command += ["--graphs", tmp_path / "g.json", "--config", tmp_path / "c.toml"]
    for moment in ("run.json", "*graphs.state*", "*model*"):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(folder.glob(moment)):
                time.sleep(0.001)  # the pattern matches a file that is still being written too
            process.kill()
        assert process.returncode != 0
    assert main([str(part) for part in command[3:]]) == 0
    torch.testing.assert_close(weights(folder), weights(tmp_path / "run"), atol=1e-3, rtol=0)
    assert not list(folder.glob(".*.partial"))


def test_two_processes_learn_from_twice_the_questions(train, torchrun, tmp_path):
    assert train(SMALL) == 0
    files = "--graphs", tmp_path / "g.json", "--config", tmp_path / "c.toml", "-o", tmp_path / "two"
    result = torchrun("train", *files)
    assert result.stdout.split() == [str(tmp_path / "two" / "model.safetensors")]
    assert result.stderr.count("step 60,") == 1
    assert (weights(tmp_path / "two") - weights(tmp_path / "run")).abs().max() > 0.01
    assert Pipeline.from_pretrained(tmp_path / "two").model.training["loop"]["steps"] == 60


def test_a_split_of_the_release_trains_with_few_scenes_at_hand(
    toy_records, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(sampling, "SCENES_AT_HAND", 8)
    parts = tmp_path / "gqa" / "train_all_questions"
    parts.mkdir(parents=True)
    (parts.parent / "train_sceneGraphs.json").write_text(json.dumps(toy_records))
    for key in (*toy_records, "lost"):
        question = {"imageId": key, "question": "Is there a zeppelin?", "answer": "no"}
        (parts / f"{key}.json").write_text(json.dumps({key: question}))
    (tmp_path / "c.toml").write_text(SMALL)
    arguments = (
        "--gqa",
        parts.parent,
        "--split",
        "train",
        "--config",
        tmp_path / "c.toml",
        "-o",
        tmp_path / "run",
    )
    assert main([*map(str, arguments)]) == 0
    assert "1 questions have no answer or no graph" in capsys.readouterr().err
    assert "zeppelin" in Pipeline.from_pretrained(tmp_path / "run").model.known_words


def test_the_folder_is_one_runs_and_bad_input_does_not_use_it_up(train, tmp_path, capsys):
    assert train(BRIEF, "--questions", tmp_path / "lost.json") == 1
    with FileLock(tmp_path / "run" / ".lock"):
        assert train(BRIEF) == 1
    assert "another run is writing here" in capsys.readouterr().err
    assert train(BRIEF) == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_a_gpu_answers_on_the_cpu(train, court, tmp_path):
    assert train(BRIEF, "--init", "shipped", "--device", "cuda") == 0
    pipeline = Pipeline.from_pretrained(tmp_path / "run", device="cpu")
    assert pipeline(court, "What is the man holding?")[0]["answer"] == "racket"


def test_a_killed_run_is_no_model_and_resumes_only_on_the_same_data(
    train, toy_records, tmp_path, monkeypatch, capsys
):
    def interrupted(*arguments):
        train_on_graphs(*arguments)
        raise KeyboardInterrupt

    train_on_graphs, before = Trainer.train_on_graphs, torch.get_rng_state()
    monkeypatch.setattr(Trainer, "train_on_graphs", interrupted)
    assert train(BRIEF) == 130
    assert torch.get_rng_state().equal(before)
    with pytest.raises(InputError, match="training has not finished"):
        Pipeline.from_pretrained(tmp_path / "run")
    (tmp_path / "g.json").write_text(json.dumps(toy_records).replace("cup", "mug"))
    assert train(BRIEF, "--resume") == 1
    assert "have changed: sources.graphs" in capsys.readouterr().err
