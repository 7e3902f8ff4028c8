"""Open a model file of either kind, kerasseg's or anyone's."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerasseg.errors import ModelError, SettingError
from kerasseg.files import PathLike
from kerasseg.input_ranges import PIXELS
from kerasseg.metadata import read_metadata
from kerasseg.progress import native_logs_hidden, say
from kerasseg.resizing import Size
from kerasseg.runtime.foreign import ForeignModel
from kerasseg.runtime.interpreter import TFLiteModel
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.workflows.backend import start_keras
from kerasseg.workflows.recipe_file import classes_in, run_file
from kerasseg.workflows.run_folder import RunFolder

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Foreign:
    """What a file from elsewhere cannot say. See `export`."""

    input_range: str | None = None
    size: Size | None = None
    output: int | None = None
    layers: PathLike | None = None
    trust_code: bool = False


UNTOLD = Foreign()


def is_keras(path: Path) -> bool:
    """Tell a `.keras` file from a `.tflite` one, and refuse anything else."""
    if not path.exists():
        raise ModelError(f"{path}: no such model file.")
    if path.suffix not in (".keras", ".tflite") or not path.is_file():
        raise ModelError(f"{path} is not a model. Name a .tflite or .keras file.")
    return path.suffix == ".keras"


def load_keras(path: Path, told: Foreign = UNTOLD) -> "keras.Model":
    """Load a model as it is exported and scored: pixels to float32 logits, with no last resize."""
    start_keras()
    from kerasseg import graph
    from kerasseg.adapting import adapt
    from kerasseg.saving import float32_copy

    model, metadata = _load(path, told), read_metadata(path)
    if any(layer.compute_dtype != "float32" for layer in model._flatten_layers()):
        model = float32_copy(model)
    if metadata is None:
        model = adapt(model, told.input_range, size=told.size, output=told.output)
    elif told.input_range not in (None, PIXELS) or told.size or told.output:
        raise SettingError(
            f"{path} says what it expects. Leave out --input-range, --size, --output."
        )
    graph.input_size(model)
    model = graph.cut_last_resize(model)
    model.kerasseg_metadata = metadata
    return model


def _load(path: Path, told: Foreign) -> Any:
    from kerasseg.saving import load_model

    own = None if told.layers is None else classes_in(run_file(Path(told.layers)))
    try:
        return load_model(path, own, safe_mode=not told.trust_code)
    except ModelError as error:
        # The run's recipe is code, so it is run only for a model that needs its layers.
        if (run := RunFolder.around(path)) is not None:
            home = Path(run.settings().recipe).parent
            return load_model(path, classes_in(run_file(run.recipe, home)), safe_mode=False)
        if "Python lambda" in str(error).replace("`", "") and not told.trust_code:
            raise ModelError(
                f"{path} has a Lambda layer, whose code loading would run. If you trust the file, "
                "pass --trust-code."
            ) from error
        if "Could not locate" in str(error):
            raise ModelError(f"{error} Name the Python file that has it with --layers.") from error
        raise


def open_tflite(path: Path, threads: int | None, runtime: str) -> TFLiteModel:
    with native_logs_hidden():
        model = TFLiteModel(path, threads, runtime)
    if advice := model.advice():
        say(advice)
    return model


def open_segmenter(
    path: Path,
    threads: int | None = None,
    runtime: str = DEFAULT_RUNTIME,
    told: Foreign | None = None,
) -> Segmenter:
    """With `told`, a `.tflite` file may be anyone's."""
    if is_keras(path):
        return Segmenter(load_keras(path, told or UNTOLD))
    lite = open_tflite(path, threads, runtime)
    if told is not None and read_metadata(path) is None:
        return Segmenter(ForeignModel(lite, told.input_range))
    return Segmenter(lite)
