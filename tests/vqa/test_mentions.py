import pytest

from scene_graph.focus import Focus
from scene_graph.perception.interface import Labels
from vqa.text.matching import Matcher
from vqa.text.mentions import Mentions
from vqa.text.ontology import Ontology
from vqa.text.words import split_words, stems

LABELS = Labels(
    names=["cat", "dog", "hot dog", "stand"],
    attributes=["round", "square", "standing"],
    relations=["on", "sitting on", "of"],
    attribute_kinds={"shape": ["round", "square"]},
)
KNOWN = stems(
    "animal hot tail largest object room shape shown sitting long which is the what it in are on s"
)
ONTOLOGY = Ontology(names=LABELS.names, categories={"cat": ["animal"], "dog": ["animal"]})


@pytest.mark.parametrize(
    ("question", "focus"),
    [
        ("Which animal is standing?", Focus(name_groups=((0, 1),), attributes=(2,))),
        ("Is the hot dog round?", Focus((2,), ((2,),), (0,), ("shape",))),
        ("Is the cat's tail long?", Focus((0,), ((0,),), relations=(2,))),
        ("What shape is it?", Focus(attribute_kinds=("shape",), setting=True)),
        ("Which room is shown?", Focus(setting=True)),
        ("Is the theremin on?", Focus(relations=(0,), new_names=("theremin",))),
        ("What is the largest object in the room?", Focus()),
        ("What are the cats sitting on?", Focus((0,), ((0,),), relations=(1, 0))),
    ],
)
def test_focus(question, focus):
    assert Mentions(LABELS, Matcher(ONTOLOGY), KNOWN).focus(split_words(question)) == focus
