"""The whole job: train, export, evaluate, benchmark, report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from kerasseg.errors import SettingError
from kerasseg.files import PathLike
from kerasseg.quantization import DEFAULT_BUDGET
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.export import Quantization, check_budget, export_files
from kerasseg.workflows.report import report_run
from kerasseg.workflows.run_folder import RunFolder
from kerasseg.workflows.train import TrainingRequest, train_run

STAGES = ("train", "export", "report")


def fit(
    recipe: PathLike,
    data: PathLike | None = None,
    *,
    out: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    backend: str | None = None,
    precision: str | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    stop_after: str = "report",
    max_dice_drop: float = DEFAULT_BUDGET,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
) -> RunFolder:
    """Train a recipe on a folder, export it, measure it and write the report.

    Args:
        recipe: A Python file with a function `recipe(data, *, ...)`.
        data: The data folder.
        out: The run folder. The default is `runs/` and the recipe's name.
        settings: New values for the recipe's keyword arguments.
        backend: tensorflow, jax or torch. The default is Keras's own.
        precision: float32 or bfloat16, for training only. The default is the faster one.
        seed: Fixes the first weights, the batch order and the augmentation. The default is 0.
        resume: Go on with the run in `out`. What is not given again is taken from that run.
        overwrite: Replace the run in `out`.
        stop_after: train, export or report.
        images, masks, classes, ignore: See `load_dataset`.
    """
    if stop_after not in STAGES:
        raise SettingError(f"stop_after must be one of {', '.join(STAGES)}, not {stop_after}.")
    recipe, quantization = Path(recipe), Quantization(max_dice_drop)
    if recipe.suffix != ".py" or not recipe.is_file():
        raise SettingError(
            f"{recipe} is not a recipe file. Try: kerasseg fit recipes/bisenet_kvasir.py --data DIR"
        )
    run = RunFolder(Path("runs", recipe.stem) if out is None else Path(out))
    _check_folder(run, resume, overwrite)
    earlier = run.settings() if resume else None
    given = DataSource.given(data, images, masks, classes, ignore)
    if earlier is None and data is None:
        raise SettingError("Name the folder of images and masks with --data.")
    source = replace(earlier.data, **given) if earlier else DataSource(**given)

    request = TrainingRequest(recipe, dict(settings or {}), source, backend, precision, seed)
    split = train_run(run, request, earlier)
    if stop_after != "train" and not run.is_exported():
        result = export_files(run.model, split.train, split.val, run.path, quantization)
        run.write("export", asdict(result))
    if stop_after == "report":
        report_run(run, split.test)
    if stop_after != "train":
        check_budget(run, run)
    return run


def _check_folder(run: RunFolder, resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise SettingError("Pass --resume or --overwrite, not both.")
    if run.path.exists() and not run.path.is_dir():
        raise SettingError(f"{run.path} is a file. Name a folder with --out.")
    if resume and not run.has("run"):
        raise SettingError(f"{run.path} holds no run to resume. Name its folder with --out.")
    if resume or overwrite:
        return
    if run.model.exists() and run.has("run"):
        raise SettingError(
            f"{run.path} already holds a run. Pass --resume to go on with it, --overwrite to "
            "replace it, or another folder with --out."
        )
    if not run.has("run") and (files := run.files()):
        raise SettingError(f"This run would replace {files[0]}. Pass --overwrite or another --out.")
