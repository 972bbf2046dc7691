import json

from vqa.text.ontology import read_gqa_ontology


def test_a_category_covers_plurals_but_not_other_words_with_the_same_stem(tmp_path):
    names = ["office", "offices", "officer", "dress", "dressing"]
    (tmp_path / "objects.txt").write_text("".join(f"{name},1\n" for name in names))
    (tmp_path / "attributes.txt").write_text("cloudy;1;weather")
    (tmp_path / "relations.txt").write_text("on,1")
    (tmp_path / "gqa_all_class.json").write_text(
        json.dumps({"room": ["office"], "sauce": ["dressing"]})
    )
    ontology = read_gqa_ontology(tmp_path)
    assert ontology.categories == {"office": ["room"], "offices": ["room"], "dressing": ["sauce"]}
    assert list(ontology.settings()["weather"]) == ["cloudy"]
