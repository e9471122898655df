import ast
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipelines.cli import COMMANDS

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(("package", "forbidden"), [("kg", {"lm", "pipelines"}), ("lm", {"pipelines"})])
def test_imports_run_one_way(package, forbidden):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
            assert not forbidden & {name.split(".")[0] for name in names}, path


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


@pytest.mark.parametrize("package", ["kg", "lm", "lm.audit", "lm.generation", "lm.classifiers", "pipelines"])
def test_a_package_exports_what_it_lists(package):
    module = importlib.import_module(package)
    assert module.__all__ and all(callable(getattr(module, name)) for name in module.__all__)
