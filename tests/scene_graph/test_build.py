import numpy as np
import pytest
import torch

from scene_graph.build import build_graph
from scene_graph.choices import NAMES, OBJECTS, Choices
from scene_graph.export import as_gqa
from scene_graph.focus import Focus
from scene_graph.perception.backbone import Detections
from scene_graph.perception.interface import Chances, Labels, NewLabels, RelationScores, Setting
from scene_graph.perception.setting import SettingHead
from scene_graph.scene import count_objects

LABELS = Labels(
    names=[f"name {number}" for number in range(20)],
    attributes=["red", "blue", "wet", "dry"],
    relations=["on"],
    attribute_kinds={"color": ["red", "blue"], "17": ["wet", "dry"]},
)


def build(count, focus, setting=None, is_heaped=False, new=None, texts=()):
    """Boxes that are all probably name 0, except that the last, and faintest, may be name 19."""
    torch.manual_seed(0)
    corners = torch.tensor([0.1, 0.2, 0.5, 0.6]) + torch.arange(count)[:, None] * (not is_heaped)

    logits = -torch.arange(20.0).div(1.5).repeat(count, 1)
    logits[-1:, 19] = -8
    attributes = torch.tensor([0.72, 0.26, 0.015, 0.005]).repeat(count, 1)
    relations = RelationScores(torch.zeros(count**2, 1), np.zeros(1), torch.zeros(1))
    chances = Chances(
        (200, 100), corners, torch.linspace(0.9, 0.3, count), torch.zeros(count, 8), [],
        logits.softmax(dim=1), torch.zeros(20), attributes, attributes, relations, setting,
    )  # fmt: skip
    nothing = NewLabels((), np.zeros((0, count)), (), np.zeros((0, count)))
    return build_graph(Choices.of(LABELS, chances), focus, new or nothing, texts)


def test_one_box_with_attributes_judged_against_their_own_kind():
    def confidences(graph):
        return dict(zip((value for _, _, value in graph.triples()), graph.edge_weight, strict=True))

    graph = build(1, Focus())
    assert graph.boxes[0].tolist() == pytest.approx([20, 20, 100, 60])
    assert confidences(graph) == pytest.approx(
        {"red": 0.72, "blue": 0.26, "wet": 0.375, "dry": 0.125}
    )
    assert confidences(build(1, Focus(attribute_kinds=("17",))))["wet"] == pytest.approx(15 / 23)


def test_an_attribute_in_the_question_leans_less_on_what_is_usual():
    graph = build(1, Focus(attributes=(0,), attribute_kinds=("color",)))
    odds = 0.72 / (0.26 + 0.003)
    assert graph.edge_weight[0] == pytest.approx(odds**0.5 / (1 + odds**0.5), abs=1e-4)


def test_a_faint_box_and_name_are_kept_only_when_in_focus():
    usual, focused = build(60, Focus()), build(60, Focus(name_groups=((19,), (19, 0))))
    assert (count_objects(usual), usual.node_label.shape[1]) == (OBJECTS, NAMES)
    assert 19 not in usual.node_label
    assert list(focused.node_label[count_objects(focused) - 1]).count(19) == 1
    assert focused.label_weight[count_objects(focused) - 1].sum() == pytest.approx(0.3, abs=0.01)


def test_a_name_counts_once_among_nested_boxes():
    apart, heaped = (build(2, Focus((0,), ((0,),)), is_heaped=heap) for heap in (False, True))
    kept = [graph.label_weight[graph.node_label == 0] for graph in (apart, heaped)]
    assert (kept[1] / kept[0]).tolist() == pytest.approx([1, 0.15])


def test_the_setting_is_in_the_graph_only_when_asked_about_or_exported():
    setting = Setting({"beach": 0.4, "park": 0.2}, {"outdoors": 0.9, "indoors": 0.1, "cloudy": 0.6})
    assert count_objects(build(1, Focus(), setting)) == 1
    asked = build(1, Focus(setting=True), setting)
    assert [asked.name(node) for node in (1, 2)] == ["beach", "scene"]
    assert asked.boxes[2].tolist() == [0, 0, 200, 100]
    record = as_gqa(build(1, Focus(setting=True, is_overview=True), setting))
    assert (record["location"], record["weather"]) == ("outdoors", "cloudy")
    assert [thing["name"] for thing in record["objects"].values()] == ["name 0"]


def test_a_place_and_the_weather_are_no_likelier_than_their_location():
    values = {
        "location": ["indoors", "outdoors"],
        "indoor place": ["kitchen"],
        "outdoor place": ["beach", "park"],
        "weather": ["clear"],
    }
    head = SettingHead(8, values)
    head.bias.data = torch.tensor([4.0, 1, 1, 3, 1, 1]).log()
    places, attributes = head.read(
        Detections(*(torch.zeros(1, width) for width in (4, 8, 1, 1, 3)))
    )
    assert places == pytest.approx({"kitchen": 0.8, "beach": 0.15, "park": 0.05})
    assert attributes == pytest.approx({"indoors": 0.8, "outdoors": 0.2, "clear": 0.2})


def test_no_boxes():
    assert build(0, Focus((1,), ((1,),), (0,), ("color",), (0,))).num_nodes == 0
