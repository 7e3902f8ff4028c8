"""The folder that holds one run: its settings, models and results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import distributions
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import Split, leaks
from kerasseg.errors import DataError, SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL
from kerasseg.files import remove_drafts, sha256, write_text
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.results import Results

if TYPE_CHECKING:
    from kerasseg.training.recipe import Recipe

VARIANTS = ("fp32", "fp16", "int8", "int8_qat", "int8_pruned")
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
    recipe_sha256: str
    settings: dict[str, str]
    arguments: dict[str, str]
    data: DataSource
    data_sha256: str
    backend: str
    precision: str
    seed: int
    versions: dict[str, str]
    max_dice_drop: float
    protocol: str = DEFAULT_PROTOCOL
    minutes: float | None = None
    fold: tuple[int, int] | None = None

    @classmethod
    def of(cls, content: dict[str, Any]) -> "RunSettings":
        fold = tuple(content["fold"]) if content["fold"] else None
        return cls(**{**content, "data": DataSource(**content["data"]), "fold": fold})


def package_versions() -> dict[str, str]:
    return {name: found.version for name in _PACKAGES for found in distributions(name=name)}


def tflite_path(folder: Path, stem: str, precision: str, within_budget: bool = True) -> Path:
    return folder / f"{stem}_{precision}{'' if within_budget else '_OVER_BUDGET'}.tflite"


def tflite_paths(folder: Path, stem: str) -> list[Path]:
    """List every name that an export may write."""
    return [tflite_path(folder, stem, name, met) for name in VARIANTS for met in (True, False)]


class RunFolder(Results):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.recipe = path / "recipe.py"
        self.model = path / "model.keras"
        self.checkpoint = path / "checkpoint.npz"

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        run = cls(path)
        if not run.has("run"):
            raise SettingError(f"{path} is not a run folder: it has no run.json.")
        return run

    @classmethod
    def around(cls, model: Path) -> "RunFolder | None":
        """Return the run that made a Keras model, if the file is still in its folder."""
        run = cls(model.parent)
        return run if run.has("run") and model == run.model else None

    def models(self) -> dict[str, Path]:
        """Return the Keras model and the files of its last export."""
        exported = self.read("export")
        names = {key: Path(exported[key]["path"]).name for key in VARIANTS if exported.get(key)}
        return {"keras": self.model, **{key: self.path / name for key, name in names.items()}}

    def files(self) -> list[Path]:
        own = [*tflite_paths(self.path, self.model.stem), self.model, self.checkpoint, self.recipe]
        own.append(self.model.with_suffix(".onnx"))
        return [path for path in own if path.exists()] + super().files()

    def fold(self, number: int) -> "RunFolder":
        return RunFolder(self.path / f"fold_{number}")

    def folds(self) -> list["RunFolder"]:
        """List the runs of a cross-validation in this folder."""
        return list(takewhile(lambda run: run.has("run"), map(self.fold, count(1))))

    def begin(
        self, source: str, settings: RunSettings, recipe: "Recipe", others: Sequence["RunFolder"]
    ) -> None:
        """Record a new run, in place of any that is here or in `others`."""
        # The split goes first and comes last, because it says that the rest is whole.
        self.remove("split")
        for path in [path for run in (self, *others) for path in run.files()]:
            path.unlink(missing_ok=True)
        self.write("run", asdict(replace(settings, protocol=recipe.protocol)))
        write_text(self.recipe, source)
        samples = [sample for part in vars(recipe.split).values() for sample in part]
        facts = {
            "patients": {sample.name: sample.patient for sample in samples if sample.patient},
            "leaks": len(list(leaks(samples))),
            "seen_before": recipe.seen_before(),
        }
        self.write("split", {**recipe.split.names(), **facts})

    def write_export(self, content: dict[str, Any]) -> None:
        """An earlier report must not stand for the new files."""
        for stale in self.reports():
            stale.unlink()
        self.remove("scores")
        self.write("export", content)

    def has_begun(self) -> bool:
        return self.has("run") and self.has("split")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out of the folder. The system lifts the lock if this one dies."""
        import filelock

        new = [path for path in (self.path, *self.path.parents) if not path.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise SettingError(
                f"Another run is using {self.path}. Wait for it, or name another folder."
            ) from None
        try:
            remove_drafts(self.path)
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
                for folder in new:
                    folder.rmdir()
            lock.release()

    def is_exported(self, max_dice_drop: float | None = None) -> bool:
        """Tell whether the TFLite files exist, of the present Keras model and to that budget."""
        if not (self.has("export") and all(path.exists() for path in self.models().values())):
            return False
        exported = self.read("export")
        same = max_dice_drop in (None, exported["budget"]["max_dice_drop"])
        return bool(same and exported["model_sha256"] == sha256(self.model))

    def settings(self) -> RunSettings:
        return RunSettings.of(self.read("run"))

    def split(self, data: Dataset | None = None) -> Split:
        """Return the run's split of its data, which is loaded unless it is given."""
        settings = self.settings()
        data = data or settings.data.load()
        if data.sha256() != settings.data_sha256:
            raise DataError(
                f"The files in {settings.data.root} have changed since {self.path} began."
            )
        recorded = self.read("split")
        return Split.from_names(data.with_patients(recorded["patients"]), recorded)
