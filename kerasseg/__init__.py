"""From a folder of annotated medical images to a verified int8 segmentation model.

Names load on first use, so importing the package imports neither Keras nor TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerasseg import datasets as datasets
    from kerasseg import layers as layers
    from kerasseg import losses as losses
    from kerasseg import metrics as metrics
    from kerasseg import models as models
    from kerasseg.adapting import adapt as adapt
    from kerasseg.counting import count as count
    from kerasseg.data.augmentation import Augmentation as Augmentation
    from kerasseg.data.dataset import Dataset as Dataset
    from kerasseg.data.loading import load_dataset as load_dataset
    from kerasseg.data.splits import Split as Split
    from kerasseg.data.splits import random_split as random_split
    from kerasseg.errors import BudgetError as BudgetError
    from kerasseg.errors import DataError as DataError
    from kerasseg.errors import KerassegError as KerassegError
    from kerasseg.errors import ModelError as ModelError
    from kerasseg.errors import SettingError as SettingError
    from kerasseg.runtime.segmenter import Segmenter as Segmenter
    from kerasseg.saving import load_model as load_model
    from kerasseg.training.batches import Batches as Batches
    from kerasseg.training.optimizers import adamw as adamw
    from kerasseg.training.recipe import Recipe as Recipe
    from kerasseg.training.schedules import cosine_schedule as cosine_schedule
    from kerasseg.training.schedules import warm_restarts as warm_restarts
    from kerasseg.training.transfer import inherit_split as inherit_split
    from kerasseg.training.transfer import transfer_weights as transfer_weights
    from kerasseg.workflows.benchmark import benchmark as benchmark
    from kerasseg.workflows.check import check as check
    from kerasseg.workflows.evaluate import evaluate as evaluate
    from kerasseg.workflows.export import export as export
    from kerasseg.workflows.fit import fit as fit
    from kerasseg.workflows.inspect import inspect as inspect
    from kerasseg.workflows.predict import predict as predict
    from kerasseg.workflows.report import report as report

__version__ = "0.1.0"

_SUBMODULES = ("datasets", "layers", "losses", "metrics", "models")
_HOMES = {
    "Augmentation": "data.augmentation",
    "Batches": "training.batches",
    "BudgetError": "errors",
    "DataError": "errors",
    "Dataset": "data.dataset",
    "KerassegError": "errors",
    "ModelError": "errors",
    "Recipe": "training.recipe",
    "Segmenter": "runtime.segmenter",
    "SettingError": "errors",
    "Split": "data.splits",
    "adamw": "training.optimizers",
    "adapt": "adapting",
    "benchmark": "workflows.benchmark",
    "check": "workflows.check",
    "cosine_schedule": "training.schedules",
    "count": "counting",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "fit": "workflows.fit",
    "inherit_split": "training.transfer",
    "inspect": "workflows.inspect",
    "load_dataset": "data.loading",
    "load_model": "saving",
    "predict": "workflows.predict",
    "random_split": "data.splits",
    "report": "workflows.report",
    "transfer_weights": "training.transfer",
    "warm_restarts": "training.schedules",
}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"kerasseg.{name}")
    if name in _HOMES:
        return getattr(import_module(f"kerasseg.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kerasseg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_SUBMODULES, *_HOMES]
