"""Against the real lmms-eval, on a task of two questions in the shape of its GQA task."""

import json
import os
import subprocess
import sys

import pytest

pytest.importorskip("lmms_eval")

TASK = """
task: toy
dataset_path: json
dataset_kwargs: {data_files: {test: %s}}
test_split: test
output_type: generate_until
doc_to_visual: !function toy.visual
doc_to_text: "{{question}}\\nAnswer the question using a single word or phrase."
doc_to_target: answer
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


@pytest.mark.parametrize(
    "prompt",
    [
        "Is it red?\nAnswer the question using a single word or phrase.",
        "Is it red? Answer:",
        "Question: Is it red? Short answer:",
        "<image>\nIs it red\nBe brief.",
        "Is it red Answer the question with one word.",
    ],
)
def test_instructions_are_stripped(prompt):
    from vqa.evaluation.lmms_model import bare_question

    assert bare_question(prompt).rstrip("?") == "Is it red"


def test_it_runs_as_a_model_of_the_command(examples, tmp_path):
    rows = [("What animal is this?", "cat"), ("Is there a bus?", "no")]
    lines = [
        json.dumps({"question": q, "answer": a, "photo": str(examples / "cat.jpg")})
        for q, a in rows
    ]
    (tmp_path / "toy.jsonl").write_text("\n".join(lines))
    (tmp_path / "toy.yaml").write_text(TASK % json.dumps(str(tmp_path / "toy.jsonl")))
    (tmp_path / "toy.py").write_text(
        "from PIL import Image\ndef visual(doc): return [Image.open(doc['photo'])]"
    )
    options = (
        "--model",
        "scene_graph_vqa",
        "--tasks",
        "toy",
        "--include_path",
        tmp_path,
        "--output_path",
        tmp_path,
    )
    environment = os.environ | {
        "HF_DATASETS_OFFLINE": "1",
        "HF_DATASETS_CACHE": str(tmp_path / "cache"),
    }
    subprocess.run(
        [sys.executable, "-m", "lmms_eval", *options],
        check=True,
        env=environment,
        cwd=tmp_path,
        timeout=600,
    )
    [results] = tmp_path.rglob("*results.json")
    assert json.loads(results.read_bytes())["results"]["toy"]["exact_match,none"] == 1
