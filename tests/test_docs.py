"""The commands that the docs show with their output really give that output."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from vqa.commands.answer import main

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
