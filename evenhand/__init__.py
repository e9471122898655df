"""Evenhand's commands as functions, and the objects that they save. `__init__.pyi` lists them; each loads on use."""

import ast
import importlib
from pathlib import Path
from typing import Any

# lazy_loader reads such a list too, but only of a package's own modules.
_HOMES = {
    alias.name: str(line.module)
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
