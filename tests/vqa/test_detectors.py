import json

import h5py
import numpy as np
import pytest
import torch
from PIL import Image

from reasoning.errors import ModelError
from scene_graph.detectors.proposals import Proposals
from scene_graph.perception.loading import PerceptionOptions
from scene_graph.scene import count_objects
from vqa import InputError, Pipeline
from vqa.text.name_lists import read_names

CUP, TABLE = (0.28, 0.04, 0.69, 0.75), (0, 0, 1, 1)


@pytest.fixture
def using(pipeline):
    """Without the VLM, which would make up for a detector's faults."""
    return lambda *choice: Pipeline(pipeline.model, PerceptionOptions(*choice, is_fast=True))


class Fixed:
    def __init__(self, **boxes):
        self.boxes = boxes

    def propose(self, photo):
        boxes = torch.tensor(list(self.boxes.values())).view(-1, 4)
        return Proposals(boxes, list(self.boxes), torch.full((len(boxes),), 0.95))


def test_any_detectors_boxes_get_attributes_and_relations(using, examples):
    pipeline, photo = using(Fixed(Demitasse=CUP, table=TABLE)), examples / "coffee.jpg"
    on, material = (
        ranked[0]
        for ranked in pipeline(photo, ["What is on the table?", "What is the table made of?"])
    )
    assert (on["walk"], material["answer"]) == ("table <-on- demitasse", "wood")
    assert on["paths"][0]["steps"][-1]["box"] == pytest.approx([168, 16, 414, 300], abs=0.1)
    assert pipeline(photo, "Is there a demitasse?")[0]["answer"] == "yes"


def test_a_detector_that_finds_nothing(using, examples):
    answers = using(Fixed())(examples / "cat.jpg", ["Is there a cat?", "What is this?"])
    assert [ranked[0]["answer"] for ranked in answers] == ["no", "unknown"]


def test_the_vlm_answers_where_a_detector_finds_nothing(pipeline, examples):
    best = Pipeline(pipeline.model, PerceptionOptions(Fixed()))(
        examples / "cat.jpg", "What is this?"
    )[0]
    assert (best["answer"], best["basis"], best["paths"]) == ("cat", "picture", [])


def test_detr(using, examples):
    pipeline, photo = using("facebook/detr-resnet-50"), examples / "coffee.jpg"
    assert {"cup", "spoon"} <= set(map(pipeline.scene_graph(photo).name, range(4)))
    answer = pipeline(photo, "Is the spoon to the left or to the right of the cup?")[0]["answer"]
    assert answer == "right"


def test_owlv2_boxes_are_taken_off_its_padded_square(using, pipeline, tmp_path):
    from transformers import AutoTokenizer, Owlv2Config, Owlv2ForObjectDetection

    small = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    config = Owlv2Config(
        text_config=small,
        vision_config=small | {"image_size": 64, "patch_size": 16},
        projection_dim=16,
    )
    model = Owlv2ForObjectDetection(config)
    # Every patch then gives a sure box of its own size, centred on its lower right corner.
    for layer in (
        model.box_head.dense2,
        model.class_head.logit_shift,
        model.class_head.logit_scale,
    ):
        torch.nn.init.zeros_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    model.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(pipeline.model.describer.config.detector).save_pretrained(
        tmp_path
    )
    boxes = (
        using(tmp_path).evidence.graphs.perceive(Image.new("RGB", (400, 200))).choices.chances.boxes
    )
    assert (boxes * torch.tensor([400, 200] * 2) - torch.tensor([50, 50, 150, 150])).abs().amax(
        1
    ).min() < 1


def test_gqas_boxes_without_their_padding(using, examples, tmp_path):
    boxes = np.zeros((2, 100, 4), dtype=np.float32)
    boxes[1, :2] = np.array([CUP, TABLE]) * (300, 200, 300, 200)
    with h5py.File(tmp_path / "gqa_objects_3.h5", "w") as file:
        file["bboxes"] = boxes
    entry = {"file": 3, "idx": 1, "objectsNum": 2, "width": 300, "height": 200}
    (tmp_path / "gqa_objects_info.json").write_text(json.dumps({"coffee": entry}))
    for path in (tmp_path, tmp_path / "gqa_objects_3.h5"):
        scene = using(path).scene_graph(examples / "coffee.jpg")
        assert count_objects(scene) == 2 and {"cup", "coffee cup", "mug"} & {
            scene.name(0),
            scene.name(1),
        }
    with pytest.raises(InputError, match="no boxes for the image 'cat'"):
        using(tmp_path).scene_graph(examples / "cat.jpg")


def test_a_model_that_does_not_fit_stops_the_whole_batch(using, examples, tmp_path):
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    for choice, cause in [
        ((encoder,), "a bert model does not fit here"),
        ((tmp_path,), "not a folder with all of a model's files"),
        ((None, None, None, encoder), "not an OWL-ViT or OWLv2 model"),
    ]:
        with pytest.raises(ModelError, match=cause):
            using(*choice)([examples / "cat.jpg"], "Is there a cat?")


def test_labels_add_names_or_restrict_them(examples):
    photo = examples / "astronaut.jpg"
    added = Pipeline.from_pretrained(labels=["Astronaut"]).scene_graph(photo)
    assert "astronaut" in map(added.name, range(count_objects(added)))
    only = Pipeline.from_pretrained(labels=["flag", "giraffe"], only_labels=True)
    scene = only.scene_graph(photo)
    assert scene.name(0) == "flag" and set(map(scene.name, range(count_objects(scene)))) <= {
        "flag",
        "giraffe",
    }
    questions = ["Is there a flag?", "Is there a giraffe?", "Is there a woman?"]
    assert [ranked[0]["answer"] for ranked in only(photo, questions)] == ["yes", "no", "no"]


def test_name_files_as_people_save_them(tmp_path):
    (path := tmp_path / "names.txt").write_bytes('\ufeffFire  Hydrant\r\n\r\n"café",\r\n'.encode())
    assert read_names(path) == ["fire hydrant", "café"]
    path.write_text("Fire hydrant\r\ncafé\r\n", encoding="utf-16")
    assert read_names(path) == ["fire hydrant", "café"]
    for content, cause in [
        (b"cat, dog", "one short name a line"),
        (b"\n", "not 0"),
        (b"\x89PNG\0\0\0\x01\x02", "not text"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_names(path)
