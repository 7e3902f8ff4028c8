"""The state that training resumes from, in one file."""

import io
import json
import zipfile
from pathlib import Path

import keras
import numpy as np

from kerasseg.errors import ModelError
from kerasseg.files import written_whole
from kerasseg.training.history import History


def _variables(model: keras.Model) -> list[keras.Variable]:
    # Unlike `weights`, this holds the state of dropout's generators too.
    return [
        *model.trainable_variables,
        *model.non_trainable_variables,
        *model.optimizer.variables,
    ]


def save_checkpoint(path: Path, model: keras.Model, history: History) -> None:
    arrays = [keras.ops.convert_to_numpy(variable) for variable in _variables(model)]
    with written_whole(path) as draft:
        np.savez(draft, *arrays, history=json.dumps(history))


def restore_checkpoint(content: bytes, model: keras.Model) -> History:
    """Load a model's weights and its built optimizer, and return the epochs so far."""
    variables = _variables(model)
    try:
        with np.load(io.BytesIO(content)) as saved:
            arrays = [saved[f"arr_{index}"] for index in range(len(saved.files) - 1)]
            history: History = json.loads(saved["history"].item())
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise ModelError(
            "The run's checkpoint is damaged. Start again with --overwrite."
        ) from error
    if [array.shape for array in arrays] != [tuple(variable.shape) for variable in variables]:
        raise ModelError("The run's checkpoint is of another model or optimizer than the recipe's.")
    for variable, array in zip(variables, arrays, strict=True):
        variable.assign(array)
    return history
