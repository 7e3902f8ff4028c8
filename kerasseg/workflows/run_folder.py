"""The folder that holds one run: its settings, models and results."""

from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from kerasseg.errors import SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL
from kerasseg.files import read_json, sha256, write_json
from kerasseg.metadata import FORMAT_VERSION, check_format
from kerasseg.workflows.data_source import DataSource

PRECISIONS = ("fp32", "fp16", "int8")
RESULTS = ("split", "history", "export", "scores", "samples", "benchmark", "devices", "run")
_PACKAGES = (
    "kerasseg",
    "keras",
    "tensorflow",
    "jax",
    "torch",
    "ai-edge-litert",
    "numpy",
    "pillow",
    "opencv-python-headless",
)


@dataclass(frozen=True)
class RunSettings:
    """All that is needed to repeat or resume a run.

    `settings` holds what `--set` changed, and `arguments` every argument of the recipe, as text.
    """

    recipe: str
    settings: dict[str, str]
    arguments: dict[str, str]
    data: DataSource
    data_sha256: str
    backend: str
    precision: str
    seed: int
    versions: dict[str, str]
    protocol: str = DEFAULT_PROTOCOL


def package_versions() -> dict[str, str]:
    return {name: found.version for name in _PACKAGES for found in distributions(name=name)}


def tflite_path(folder: Path, stem: str, precision: str) -> Path:
    return folder / f"{stem}_{precision}.tflite"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe = path / "recipe.py"
        self.model = path / "model.keras"
        self.checkpoint = path / "checkpoint.npz"
        self.report = path / "report.html"

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        run = cls(path)
        if not run.has("run"):
            raise SettingError(f"{path} is not a run folder: it has no run.json.")
        return run

    @classmethod
    def around(cls, model: Path) -> "RunFolder | None":
        """Return the run that made a model file, if the file is still in its folder."""
        run = cls(model.parent)
        return run if run.has("run") and model in run.models().values() else None

    def models(self) -> dict[str, Path]:
        files = {name: tflite_path(self.path, self.model.stem, name) for name in PRECISIONS}
        return {"keras": self.model, **files}

    def files(self) -> list[Path]:
        """List the files here that have one of the names that a run writes."""
        results = map(self._json, RESULTS)
        owned = [*self.models().values(), self.checkpoint, self.recipe, self.report, *results]
        return [path for path in owned if path.exists()]

    def is_exported(self) -> bool:
        """Tell whether the TFLite files exist and come from the present Keras model."""
        if not (self.has("export") and all(path.exists() for path in self.models().values())):
            return False
        return bool(self.read("export")["model_sha256"] == sha256(self.model))

    def has(self, name: str) -> bool:
        return self._json(name).is_file()

    def read(self, name: str) -> dict[str, Any]:
        content: dict[str, Any] = read_json(self._json(name))
        check_format(content.pop("format_version"), self._json(name))
        return content

    def write(self, name: str, content: dict[str, Any]) -> None:
        write_json(self._json(name), {"format_version": FORMAT_VERSION, **content})

    def settings(self) -> RunSettings:
        content = self.read("run")
        return RunSettings(**{**content, "data": DataSource(**content["data"])})

    def _json(self, name: str) -> Path:
        return self.path / f"{name}.json"
