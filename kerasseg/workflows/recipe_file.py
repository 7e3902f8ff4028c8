"""Load a recipe file and settle the arguments of its `recipe` function."""

import ast
import difflib
import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from kerasseg.data.dataset import Dataset
from kerasseg.errors import KerassegError, SettingError

if TYPE_CHECKING:
    from kerasseg.training.recipe import Recipe

_BOOLEANS = {"true": True, "false": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def run_file(path: Path, home: Path | None = None, source: str | None = None) -> ModuleType:
    """Run a user's Python file. As a script would, it can import its neighbours in `home`."""
    module = sys.modules["kerasseg_recipe"] = ModuleType("kerasseg_recipe")
    module.__file__ = str(path)
    if (folder := str((home or path.parent).resolve())) not in sys.path:
        sys.path.append(folder)
    with _blamed_on(path):
        exec(compile(source or path.read_bytes(), str(path), "exec"), vars(module))
    return module


def classes_in(module: ModuleType) -> dict[str, Any]:
    """Return a file's classes and functions, for loading a model with its custom layers."""
    return {name: value for name, value in vars(module).items() if callable(value)}


@dataclass(frozen=True)
class RecipeFile:
    path: Path
    source: str
    module: ModuleType

    @classmethod
    def load(cls, path: Path, home: Path | None = None, source: str | None = None) -> "RecipeFile":
        """Run the file, or `source` that is yet to be written there."""
        with _blamed_on(path):
            source = source or path.read_text(encoding="utf-8-sig")
        module = run_file(path, home, source)
        if not callable(getattr(module, "recipe", None)):
            raise SettingError(f"{path} defines no function `recipe(data, *, ...)`.")
        return cls(path, source, module)

    def arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return every keyword argument: its default, or its checked value from `settings`."""
        parameters = list(inspect.signature(self.module.recipe).parameters.values())[1:]
        defaults = {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}
        for name in sorted(settings.keys() - defaults.keys()):
            close = difflib.get_close_matches(name, defaults, n=1)
            raise SettingError(
                f"{self.path} has no setting {name!r}. "
                + (f"Did you mean {close[0]!r}? " if close else "")
                + f"It has: {', '.join(defaults) or 'none'}."
            )
        given = {p.name: _typed(p, settings[p.name]) for p in parameters if p.name in settings}
        arguments = {**defaults, **given}
        for name, value in arguments.items():
            if value is inspect.Parameter.empty:
                raise SettingError(f"{self.path} has no default for {name}. Pass --set {name}=...")
        return arguments

    def blamed(self) -> AbstractContextManager[None]:
        """For a block that calls back into the file, and whose other errors are not the file's."""
        return _blamed_on(self.path, always=False)

    def build(self, data: Dataset, arguments: Mapping[str, Any]) -> "Recipe":
        from kerasseg.training.recipe import Recipe

        with _blamed_on(self.path):
            recipe = self.module.recipe(data, **arguments)
        if not isinstance(recipe, Recipe):
            raise SettingError(
                f"`recipe` in {self.path} must return a kerasseg.Recipe, "
                f"not {type(recipe).__name__}."
            )
        return recipe


def _typed(parameter: inspect.Parameter, value: Any) -> Any:
    """Read a value as typed on the command line, and hold it to the kind of its default."""
    name, kind = parameter.name, type(parameter.default)
    annotation = str(parameter.annotation)
    if str(value).lower() == "none" and ("None" in annotation or "Optional" in annotation):
        return None
    if isinstance(value, str) and kind is not str:
        value = _literal(value)
    if kind is float and type(value) is int:
        return float(value)
    if kind in _KINDS and type(value) is not kind:
        raise SettingError(f"{name} must be {_KINDS[kind]}. Received: {value!r}")
    return value


def _literal(text: str) -> Any:
    try:
        return {**_BOOLEANS, "none": None}[text.lower()]
    except KeyError:
        try:
            return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            return text


@contextmanager
def _blamed_on(path: Path, always: bool = True) -> Iterator[None]:
    """Report an exception from the user's file as one message with its line."""
    try:
        yield
    except KerassegError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        if not (lines or always):
            raise
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise SettingError(f"{place}: {type(error).__name__}: {error}") from error
