"""Turns one options dataclass and one function into both a Python call and a command line."""

import atexit
import dataclasses
import gc
import inspect
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

from kg.errors import InputError
from kg.progress import log
from pipelines.plumbing.terminal import printable

P = ParamSpec("P")
Options = TypeVar("Options")
Result = TypeVar("Result")


class Command(Generic[P, Result]):
    """Call it with the options as arguments, or call `main` to take them from the command line."""

    def __init__(self, options: Any, function: Callable[[Any], Result], show: Callable[[Any, Result], None]) -> None:
        self.options, self.function, self.show = options, function, show
        self.__doc__, self.__name__ = function.__doc__, function.__name__
        self.__signature__ = inspect.signature(options)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Result:
        return self.function(self._validated(self.__signature__.bind(*args, **kwargs).arguments))

    def main(self, arguments: Sequence[str] | None = None) -> None:
        import tyro

        # The libraries' imports make a million objects that live to the end. Sweeping them is a quarter of start-up.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        try:
            parsed = tyro.cli(
                self.options,
                args=arguments,
                prog=f"evenhand {self.__name__}",
                description=self.__doc__,
                config=[tyro.conf.DisallowNone],
            )
            options = self._validated(vars(parsed))
            _route_notices()
            self.show(options, self.function(options))
        except BrokenPipeError:
            sys.exit(141)
        except (InputError, OSError) as error:
            sys.exit(printable(f"evenhand {self.__name__}: {error}"))
        except KeyboardInterrupt:
            print("Interrupted. The same command resumes.", file=sys.stderr)
            sys.exit(130)

    def _validated(self, given: dict[str, Any]) -> Any:
        """Check ranges and choices, and accept a string for a path and one item for a tuple."""
        import pydantic

        for field in dataclasses.fields(self.options):
            if isinstance(field.default, tuple) and isinstance(given.get(field.name), str | os.PathLike):
                given = given | {field.name: (given[field.name],)}
            elif field.type in (str, str | None) and isinstance(given.get(field.name), os.PathLike):
                given = given | {field.name: os.fspath(given[field.name])}
        try:
            options = pydantic.TypeAdapter(self.options).validate_python(given)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            if not first["loc"]:
                raise InputError(first["msg"].removeprefix("Value error, ")) from None
            flag = str(first["loc"][0]).replace("_", "-")
            raise InputError(f"--{flag} {first['input']}: {first['msg']}.") from None
        return dataclasses.replace(options, **{name: _at_home(getattr(options, name)) for name in given})


def _at_home(value: Any) -> Any:
    """A shell leaves the ~ in `--out=~/kg` as it is, and Python always does."""
    if isinstance(value, tuple) and all(isinstance(item, Path) for item in value):
        return tuple(map(_at_home, value))
    if isinstance(value, Path) or (isinstance(value, str) and value[:1] == "~"):
        expanded = os.path.expanduser(value)  # noqa: PTH111 (Path's own raises on an unknown user)
        return Path(expanded) if isinstance(value, Path) else expanded if Path(expanded).exists() else value
    return value


def _print_result(_options: Any, result: Any) -> None:
    print(result)


def print_json_lines(_options: Any, rows: Iterable[dict[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row))


def command(
    options: Callable[P, Options], show: Callable[[Options, Any], None] = _print_result
) -> Callable[[Callable[[Options], Result]], Command[P, Result]]:
    """Decorate `function(options)`. On the command line, `show(options, result)` prints what it returned."""
    return lambda function: Command(options, function, show)


class _AsText(logging.Formatter):
    """Notices quote column names and cells."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _route_notices() -> None:
    """Our notices go to stderr; the libraries' chatter stays quiet unless the user asks for it."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    handler = logging.StreamHandler()
    handler.setFormatter(_AsText())
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    log.setLevel(logging.INFO)
