import ast
import configparser
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")
# Each may import from its own layer and those before it.
LAYERS = [
    ["reasoning"],
    ["reasoning.training"],
    ["reasoning.embedding", "reasoning.walk", "reasoning.rules", "reasoning.explainer"],
    ["reasoning.debate"],
    ["reasoning.kg"],
    ["reasoning.recommend", "reasoning.represent"],
    ["scene_graph"],
    ["vqa"],
    ["vqa.serve"],
    ["vqa.commands"],
]
LAYER_OF = {name: layer for layer, names in enumerate(LAYERS) for name in names}


def layer(module):
    while module and module not in LAYER_OF:
        module = module.rpartition(".")[0]
    return LAYER_OF.get(module, -1)


def imports():
    for path in (
        p for package in ("reasoning", "scene_graph", "vqa") for p in (ROOT / package).rglob("*.py")
    ):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                lead = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, lead + alias.name) for alias in node.names)


def test_imports_run_one_way():
    found = list(imports())
    assert ("vqa.pipeline", "reasoning.graph.Graph") in found
    assert [pair for pair in found if layer(pair[1]) > layer(pair[0])] == []


def test_every_package_is_installed():
    folders = {
        p.parent.relative_to(ROOT)
        for top in ("reasoning", "scene_graph", "vqa")
        for p in (ROOT / top).rglob("__init__.py")
    }
    assert {".".join(folder.parts) for folder in folders} == set(
        SETUP["options"]["packages"].split()
    ) - {"vqa.configs"}


@pytest.mark.parametrize(
    "line", SETUP["options.entry_points"]["console_scripts"].strip().splitlines()
)
def test_help_needs_no_slow_import(line):
    module = line.partition(" = ")[2].removesuffix(":main")
    program = f"import sys, {module}; print(*{{'torch', 'numpy', 'fastapi'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "\n"
