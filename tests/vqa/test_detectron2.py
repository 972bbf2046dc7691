"""Against the real detectron2, with a small model that is trained here to find a red square."""

import pickle

import pytest
import torch
from PIL import Image, ImageDraw

from reasoning.errors import ModelError
from vqa import Pipeline

pytest.importorskip("detectron2")

YAML = """
MODEL:
  META_ARCHITECTURE: RetinaNet
  DEVICE: cpu
  PIXEL_STD: [57.0, 57.0, 57.0]
  BACKBONE: {FREEZE_AT: 0}
  RESNETS: {DEPTH: 18, RES2_OUT_CHANNELS: 64, NORM: GN, OUT_FEATURES: [res2]}
  ANCHOR_GENERATOR: {SIZES: [[24]], ASPECT_RATIOS: [[1.0]]}
  RETINANET: {NUM_CLASSES: 2, NUM_CONVS: 1, IN_FEATURES: [res2]}
INPUT: {MIN_SIZE_TEST: 64}
"""
LAZY = """
from detectron2.config import LazyCall as L, get_cfg
from detectron2.data.transforms import ResizeShortestEdge
from detectron2.modeling import build_model

def from_yaml(path):
    config = get_cfg()
    config.merge_from_file(path)
    return build_model(config)

model = L(from_yaml)(path=__file__.replace(".py", ".yaml"))
dataloader = dict(test=dict(mapper=dict(image_format="BGR", augmentations=[L(ResizeShortestEdge)(short_edge_length=64)])))
train = dict(init_checkpoint=__file__.replace(".py", ".pth"))
"""


def squares(size, *placed):
    image = Image.new("RGB", (size, size), "white")
    for colour, box in placed:
        ImageDraw.Draw(image).rectangle(box, colour)
    return image


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from detectron2.checkpoint import DetectionCheckpointer
    from detectron2.config import get_cfg
    from detectron2.modeling import build_model
    from detectron2.structures import Boxes, Instances
    from detectron2.utils.events import EventStorage
    from torchvision.transforms.functional import pil_to_tensor

    folder = tmp_path_factory.mktemp("detectron2")
    (folder / "model.yaml").write_text(YAML)
    (folder / "model.py").write_text(LAZY)
    (config := get_cfg()).merge_from_file(str(folder / "model.yaml"))
    torch.manual_seed(0)
    model = build_model(config)
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)

    def example(kind):
        x, y = torch.randint(40, (2,)).tolist()
        box = [x, y, x + 24, y + 24]
        truth = Instances(
            (64, 64), gt_boxes=Boxes(torch.tensor([box])), gt_classes=torch.tensor([kind])
        )
        pixels = pil_to_tensor(squares(64, (("red", "blue")[kind], box)))
        return {"image": pixels.flip(0), "instances": truth}

    with EventStorage():
        for _ in range(150):
            optimiser.zero_grad()
            sum(model([example(kind) for kind in (0, 1, 0, 1)]).values()).backward()
            optimiser.step()
    DetectionCheckpointer(model, str(folder)).save("model")
    return folder


@pytest.mark.parametrize(("config", "weights"), [("model.yaml", "model.pth"), ("model.py", None)])
def test_its_boxes_and_classes_become_the_graph(folder, config, weights):
    pipeline = Pipeline.from_pretrained(
        detector=folder / config,
        detector_weights=weights and folder / weights,
        detector_classes=["widget", "gadget"],
    )
    best = pipeline(squares(256, ("red", (140, 40, 236, 136))), "What color is the widget?")[0]
    assert (best["answer"], best["paths"][0]["steps"][0]["label"]) == ("red", "widget")
    assert best["paths"][0]["steps"][0]["box"] == pytest.approx([140, 40, 236, 136], abs=25)


def test_what_is_missing_or_pickled_is_named(folder):
    (folder / "zoo.pkl").write_bytes(pickle.dumps({"model": pickle.PickleError()}))
    for options, cause in [
        ({}, "pass --detector-weights"),
        ({"detector_weights": folder / "model.pth"}, "pass --detector-classes"),
        ({"detector_weights": folder / "zoo.pkl"}, "not plain tensors"),
    ]:
        with pytest.raises(ModelError, match=cause):
            Pipeline.from_pretrained(detector=folder / "model.yaml", **options)(
                squares(9), "What is it?"
            )
