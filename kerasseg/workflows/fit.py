"""The whole job: train, export, evaluate, benchmark, report."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import mark_fold, random_split
from kerasseg.datasets import BySignUp, Download
from kerasseg.errors import ModelError, SettingError
from kerasseg.extras import require
from kerasseg.files import PathLike
from kerasseg.progress import say
from kerasseg.quantization import DEFAULT_BUDGET
from kerasseg.workflows.cluster import Cluster
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.export import Quantization, check_budget, export_files
from kerasseg.workflows.recipe_file import run_file
from kerasseg.workflows.report import report_run, write_comparison
from kerasseg.workflows.run_folder import RunFolder
from kerasseg.workflows.train import TrainingRequest, assist, train_run

STAGES = ("train", "export", "report")


def fit(
    recipe: PathLike,
    data: PathLike | None = None,
    *,
    out: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    folds: int | None = None,
    backend: str | None = None,
    precision: str | None = None,
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    stop_after: str = "report",
    max_dice_drop: float | None = None,
    devices: int = 1,
    workers: int = 1,
    worker: int = 0,
    coordinator: str | None = None,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
) -> RunFolder:
    """Train on a folder, export the model, measure it and write the report.

    Args:
        recipe: A data folder, for which a recipe is chosen; or a Python file with a function
            `recipe(data, *, ...)`; or, to resume, a run folder.
        data: The data folder for a recipe file.
        out: The run folder. The default is `runs/` and the name of the data or the recipe.
        settings: New values for the recipe's keyword arguments.
        minutes: End training this long after the call, or each fold's start,
            by setting the recipe's steps or epochs.
        folds: Cross-validate: train this many runs inside `out`, and report on them together.
        backend: tensorflow, jax or torch. The default is Keras's own.
        precision: float32, bfloat16 or float16, for training only.
        seed: Fixes the first weights, the batch order and the augmentation. The default is 0.
        resume: Go on with the run in `out`, if there is one. Its settings are the defaults.
        overwrite: Replace the run in `out`.
        stop_after: train, export or report.
        max_dice_drop: See `export`. The default is 0.005.
        devices: How many of this machine's GPUs share each batch.
        workers, worker, coordinator: For several machines: their number, this one's from 0, and
            worker 0's HOST:PORT. Only worker 0 writes.
        images, masks, classes, ignore, patients, splits: See `load_dataset`.

    Raises:
        BudgetError: If the int8 file misses its budget, once everything is written.
    """
    began, cluster = time.monotonic(), Cluster(devices, workers, worker, coordinator)
    _check_arguments(stop_after, resume, overwrite, minutes, folds, workers)
    file, data, run = _target(Path(recipe).expanduser(), data, out, resume)
    if resume and folds is None and run.folds():
        folds = (run.folds()[0].settings().fold or (1, None))[1]
    runs = [run.fold(index + 1) for index in range(folds or 0)] or [run]
    earlier = runs[0].settings() if resume and runs[0].has("run") else None
    if max_dice_drop is None:
        max_dice_drop = earlier.max_dice_drop if earlier else DEFAULT_BUDGET
    Quantization(max_dice_drop)
    for folder in {run, *runs} if worker == 0 else ():
        _check_folder(folder, resume, overwrite, holds_folds=folder not in runs)
    require("train", "keras", *["tensorflow"] * (stop_after != "train"))
    given = DataSource.given(data, images, masks, classes, ignore, patients, splits)
    source = _source(given, file, runs[0] if resume else None, lambda: cluster.start(backend))
    if earlier and file is None and folds and Path(earlier.recipe) != runs[0].recipe.resolve():
        # The folds that have not begun take the user's recipe too. A chosen one is chosen anew.
        file = runs[0].recipe
    request = TrainingRequest(
        recipe=file,
        settings=dict(settings or {}),
        data=source,
        backend=backend or (earlier.backend if earlier else None),
        precision=precision or (earlier.precision if earlier else None),
        seed=seed if seed is not None else earlier.seed if earlier else 0,
        cluster=cluster,
        max_dice_drop=max_dice_drop,
        minutes=minutes,
        began=began,
    )
    if worker:
        with cluster.connected():
            assist(request, source.load())
        return run
    with run.locked():
        dataset = source.load()
        if folds is None:
            _run(run, request, dataset, resume, stop_after)
        else:
            _cross_validate(run, runs, request, dataset, resume, stop_after)
    for own in runs if stop_after != "train" else ():
        check_budget(own, run)
    return run


def _cross_validate(
    whole: RunFolder,
    runs: list[RunFolder],
    request: TrainingRequest,
    data: Dataset,
    resume: bool,
    stop_after: str,
) -> None:
    for index in range(len(runs)):
        # A fold that cannot be split must fail now, not after the others have trained.
        random_split(mark_fold(data, index + 1, len(runs)))
    request = replace(request, replaces=(whole, *whole.folds()))
    for index, run in enumerate(runs, start=1):
        say(f"Fold {index} of {len(runs)}.")
        with run.locked():
            _run(run, replace(request, fold=(index, len(runs))), data, resume, stop_after)
        first = runs[0].settings()
        steps = {name: value for name, value in first.arguments.items() if name == "steps"}
        request = replace(request, minutes=None, settings=steps | first.settings, replaces=())
    if stop_after == "report":
        write_comparison(runs, whole)


def _run(
    run: RunFolder, request: TrainingRequest, data: Dataset, resume: bool, stop_after: str
) -> None:
    try:
        with request.cluster.connected():
            split = train_run(run, request, data, resume and run.has_begun())
        if run.read("history")["predicts_nothing"]:
            raise ModelError(
                f"Training failed: {run.model} marks nothing in any validation image. Look at the "
                "labels with `kerasseg check`, then train for longer or at another learning rate."
            )
        if stop_after != "train" and not run.is_exported(request.max_dice_drop):
            quantization = Quantization(request.max_dice_drop)
            run.write_export(asdict(export_files(run.model, vars(split), run.path, quantization)))
        if stop_after == "report":
            report_run(run, split.test)
    except (KeyboardInterrupt, OSError) as error:
        if run.has_begun():
            folder = shlex.quote(str(run.path.parent if request.fold else run.path))
            devices = ", with the same device options" * (request.cluster != Cluster())
            until = f" --stop-after {stop_after}" * (stop_after != "report")
            say(f"Stopped. To go on{devices}, run: kerasseg fit {folder} --resume{until}")
        elif isinstance(error, KeyboardInterrupt):
            say("Stopped before training began.")
        raise


def _check_arguments(
    stop_after: str,
    resume: bool,
    overwrite: bool,
    minutes: float | None,
    folds: int | None,
    workers: int,
) -> None:
    if stop_after not in STAGES:
        raise SettingError(f"stop_after must be one of {', '.join(STAGES)}, not {stop_after}.")
    if resume and overwrite:
        raise SettingError("Pass --resume or --overwrite, not both.")
    if minutes is not None and not 0 < minutes <= 1e5:
        raise SettingError(f"--minutes must be above 0 and at most 100000, not {minutes}.")
    if folds is not None and not 2 <= folds <= 1000:
        raise SettingError(f"--folds must be from 2 to 1000, not {folds}.")
    if workers > 1 and (minutes or folds):
        raise SettingError("--minutes and --folds work on one machine only.")


def _target(
    named: Path, data: PathLike | None, out: PathLike | None, resume: bool
) -> tuple[Path | None, PathLike | None, RunFolder]:
    """Return the recipe file, the data and the run that the first argument stands for."""
    if RunFolder(named).has("run") or RunFolder(named).folds():
        if not resume or (out and Path(out).resolve() != named.resolve()):
            raise SettingError(f"{named} is a run. Go on with --resume, or fit its recipe.py anew.")
        return None, data, RunFolder(named)
    if named.is_dir():
        if data is not None:
            raise SettingError(f"{named} is a data folder already. Leave out --data.")
        return None, named, RunFolder(Path(out or Path("runs", named.resolve().name)))
    if named.suffix != ".py" or not named.is_file():
        raise SettingError(f"{named} is not a data folder or a recipe file.")
    return named, data, RunFolder(Path(out or Path("runs", named.stem)))


def _source(
    given: dict[str, Any], file: Path | None, resumed: RunFolder | None, start: Callable[[], object]
) -> DataSource:
    """What is not given comes from the run that is resumed, or from the recipe or its run."""
    if resumed and resumed.has("run"):
        return replace(resumed.settings().data, **given)
    if "root" in given or file is None:
        return DataSource(**given)
    if (home := RunFolder(file.parent)).has("run") and file == home.recipe:
        return replace(home.settings().data, **given)
    # A recipe may import Keras, whose backend must be chosen first.
    start()
    if not isinstance(published := getattr(run_file(file), "DATA", None), Download | BySignUp):
        advice = f"{resumed.path} holds no run to resume. " if resumed else ""
        raise SettingError(f"{advice}Name the folder of images and masks with --data.")
    return DataSource(**{"root": str(published.fetch()), "classes": [*published.classes], **given})


def _check_folder(run: RunFolder, resume: bool, overwrite: bool, holds_folds: bool) -> None:
    if run.path.exists() and not run.path.is_dir():
        raise SettingError(f"{run.path} is a file. Name a folder with --out.")
    if holds_folds and run.has("run"):
        raise SettingError(f"{run.path} holds a single run. Name another folder with --out.")
    if run.folds() and not holds_folds:
        raise SettingError(f"{run.path} holds folds. Pass --folds, or another folder with --out.")
    if overwrite or (resume and (run.has("run") or holds_folds)):
        return
    # A run that stopped before its first epoch has left three files, and nothing to lose.
    if run.has("run") and len(run.files()) > 3:
        raise SettingError(
            f"{run.path} already holds a run. Pass --resume to go on with it, --overwrite to "
            "replace it, or another folder with --out."
        )
    if not run.has("run") and (files := run.files()):
        raise SettingError(f"This run would replace {files[0]}. Pass --overwrite or another --out.")
