import ast
import importlib
import os
import subprocess
import sys
from functools import cache
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import pytest

import evenhand
from pipelines.cli import COMMANDS
from pipelines.plumbing.command import Command

ROOT = Path(__file__).parents[1]


@cache
def imports():
    """What each module of ours imports of ours, also inside functions, for typing and through a package's stub."""
    packages = ("evenhand", "kg", "lm", "pipelines", "tests", "benchmarks")
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    names = {path: ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths}
    graph = nx.DiGraph()
    graph.add_nodes_from(names.values())
    for path, name in names.items():
        for module, member in _imported(path, name):
            while (stub := ROOT.joinpath(*module.split("."), "__init__.pyi")).exists():
                if not (homes := [home for home, listed in _imported(stub, module) if listed == member]):
                    break
                module = homes[0]
            if target := next((each for each in (f"{module}.{member}", module) if each in graph), None):
                graph.add_edge(name, target)
    return graph


def _imported(path, package):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((f"{package}.{node.module}" if node.level else node.module, each.name) for each in node.names)


def between_folders(depth):
    pairs = ([".".join(name.split(".")[:depth]) for name in edge] for edge in imports().edges)
    return nx.DiGraph([(first, second) for first, second in pairs if first != second])


def test_imports_run_one_way():
    source = ["evenhand", "pipelines", "lm", "kg"]
    allowed = {*combinations(source, 2), *product(["tests", "benchmarks"], source)}
    assert ("pipelines", "lm") in between_folders(1).edges and not set(between_folders(1).edges) - allowed


def test_no_modules_import_each_other():
    assert list(nx.simple_cycles(imports()))[:5] == []


def test_no_folders_of_lm_import_each_other():
    folders = between_folders(2)
    assert list(nx.simple_cycles(folders.subgraph(name for name in folders if name.startswith("lm."))))[:5] == []


def test_import_evenhand_offers_every_command_and_loads_nothing_until_asked():
    script = "import sys, evenhand; print(*sys.modules); evenhand.run, evenhand.DecodingSettings; print(*sys.modules)"
    at_once, later = map(str.split, subprocess.check_output([sys.executable, "-c", script], text=True).splitlines())
    assert not {"kg", "lm", "pipelines"} & set(at_once) and "torch" not in later
    assert all(isinstance(getattr(evenhand, name), Command) for name in COMMANDS)
    assert not hasattr(evenhand, "absent")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_imports_nothing_heavy(name):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", f"pipelines.{name}", "--help"], capture_output=True, text=True
    )
    assert f"evenhand {name}" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"torch", "numpy", "spacy", "transformers", "pydantic"}


def test_a_mistake_is_one_line_without_a_traceback(tmp_path):
    command = [sys.executable, "-m", "pipelines.run", tmp_path / "absent.csv", "--out", tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "absent.csv" in done.stderr


def test_piped_posts_leave_no_copy_behind(tmp_path):
    command, environment = [sys.executable, "-m", "pipelines.counterfactuals", "-"], os.environ | {"TMPDIR": tmp_path}
    printed = subprocess.check_output(command, input="he left\n", text=True, env=environment)
    assert "she left" in printed
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "package", ["evenhand", "kg", "lm", "lm.audit", "lm.generation", "lm.classifiers", "pipelines"]
)
def test_a_package_exports_what_it_lists(package):
    module = importlib.import_module(package)
    assert module.__all__ and all(callable(getattr(module, name)) for name in module.__all__)
