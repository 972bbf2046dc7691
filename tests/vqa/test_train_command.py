import json

import pytest
from PIL import Image, ImageDraw

from scene_graph.gqa import parse_graph
from vqa import InputError, Pipeline
from vqa.commands.train import main
from vqa.training.config import load_config

BRIEF = """
batch_size = 8
validation_questions = 20
photo_batch_size = 2
loop = {steps = 4, learning_rate = 1e-5}
photo_loop = {steps = 2}
fitting = {folds = 2, priors = {steps = 5}, heads = {steps = 5}}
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
    assert tuned(examples / "cat.jpg", "What animal is this?")[0]["answer"] == "cat"
    assert tuned.model.trained_images > pipeline.model.trained_images

    assert train(settings, "--init", "shipped") == 1
    assert "is not an empty folder" in capsys.readouterr().err
    assert train(BRIEF, "--init", "shipped", "--resume") == 1
    assert train(settings, "--init", "shipped", "--resume") == 0
    assert (tmp_path / "run" / "model.safetensors").read_bytes() == weights


def test_photos_fit_a_describer(train, toy_records, tmp_path):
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
    assert train(BRIEF, "--images", tmp_path / "photos") == 0
    graph = Pipeline.from_pretrained(tmp_path / "run").scene_graph(photo)
    assert set(graph.edge_vocabulary) == {"holding", "on", "has attribute"}
    assert graph.canvas == (100, 100)


def test_presets_load_and_bad_settings_are_named(train, capsys):
    assert load_config("shipped").loop.steps > load_config("laptop").loop.steps
    for settings, cause in [
        ("loop.step = 3", "unknown setting loop.step"),
        ('estimator = "x"', "exact or sampled"),
    ]:
        assert train(settings) == 1
        assert cause in capsys.readouterr().err
