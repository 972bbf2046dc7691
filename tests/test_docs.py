"""The commands that the docs show with their output really give that output."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from vqa.commands.answer import main
from vqa.commands.kg.main import main as kg_reason

ROOT = Path(__file__).parents[1]
SESSIONS = [
    match.groups()
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for match in re.finditer(
        r"^\$ vqa-answer ((?:.*\\\n)*.*)\n([^$`]*)", page.read_text("utf-8"), re.M
    )
]


def without_confidences(text):
    """They differ a little between processors."""
    return re.sub(r"\([\d.%]+\)", "()", text)


@pytest.mark.parametrize(("arguments", "output"), SESSIONS)
def test_shown_output(arguments, output, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(arguments.replace("\\\n", ""))) == 0
    assert without_confidences(capsys.readouterr().out) == without_confidences(output)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/knowledge-graphs.md", "docs/reasons.md", "docs/recommending.md"]
)
def test_the_first_knowledge_graph_commands(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    block = re.search(r"```sh\n(kg-reason[^`]*)", (ROOT / page).read_text("utf-8"))[1]
    for line in block.splitlines():
        assert kg_reason(shlex.split(line, comments=True)[1:]) == 0
        assert capsys.readouterr().out.startswith("German\t0." if "predict" in line else "")


@pytest.mark.parametrize(
    "page", ["README.md", "docs/answering.md", "docs/knowledge-graphs.md", "docs/recommending.md"]
)
def test_the_first_python_example(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = re.search(r"```python\n([^`]*)", (ROOT / page).read_text("utf-8"))[1]
    *steps, last = example.splitlines()
    exec("\n".join(steps), names := {"print": lambda *values: values})
    assert eval(last, names)


def test_every_link_leads_somewhere():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
                ], (page.name, anchor)
