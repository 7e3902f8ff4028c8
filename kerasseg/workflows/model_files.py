"""Open a model file of either kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from kerasseg.errors import ModelError
from kerasseg.metadata import read_metadata
from kerasseg.progress import native_logs_hidden, say
from kerasseg.runtime.interpreter import DEFAULT_RUNTIME, TFLiteModel
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.workflows.backend import start_keras
from kerasseg.workflows.recipe_file import RecipeFile
from kerasseg.workflows.run_folder import RunFolder

if TYPE_CHECKING:
    import keras


def is_keras(path: Path) -> bool:
    """Tell a `.keras` file from a `.tflite` one, and refuse anything else."""
    if not path.exists():
        raise ModelError(f"{path}: no such model file.")
    if path.suffix not in (".keras", ".tflite") or not path.is_file():
        raise ModelError(f"{path} is not a model. Name a .tflite or .keras file.")
    return path.suffix == ".keras"


def load_keras(path: Path) -> "keras.Model":
    """Load a model as it is exported and scored: in float32, without its last resize."""
    start_keras()
    from kerasseg import graph
    from kerasseg.saving import float32_copy, load_model

    try:
        model = load_model(path)
    except ModelError:
        # The run's recipe is code, so it is run only for a model that needs its layers.
        if (run := RunFolder.around(path)) is None:
            raise
        recipe = RecipeFile.load(run.recipe, Path(run.settings().recipe).parent)
        model = load_model(path, recipe.classes())
    graph.input_size(model)
    if any(layer.compute_dtype != "float32" for layer in model.layers):
        model = float32_copy(model)
    model = graph.cut_last_resize(model)
    model.kerasseg_metadata = read_metadata(path)
    return model


def open_tflite(path: Path, threads: int | None, runtime: str) -> TFLiteModel:
    with native_logs_hidden():
        model = TFLiteModel(path, threads, runtime)
    if advice := model.advice():
        say(advice)
    return model


def open_segmenter(
    path: Path, threads: int | None = None, runtime: str = DEFAULT_RUNTIME
) -> Segmenter:
    return Segmenter(load_keras(path) if is_keras(path) else open_tflite(path, threads, runtime))
