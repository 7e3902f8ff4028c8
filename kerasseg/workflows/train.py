"""The first stage of `fit`: check everything, record the run, and train it."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import Split, mark_fold
from kerasseg.errors import SettingError
from kerasseg.progress import duration, say
from kerasseg.workflows import backend as backends
from kerasseg.workflows.auto_recipe import auto_recipe, with_defaults
from kerasseg.workflows.cluster import Cluster
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.recipe_file import RecipeFile
from kerasseg.workflows.run_folder import RunFolder, RunSettings, package_versions

if TYPE_CHECKING:
    from kerasseg.training.distribution import OneDevice
    from kerasseg.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """What the user asked for. None means the default.

    With no `recipe`, one is chosen. `began` is when the `minutes` started to run. A new
    run `replaces` the files of those folders too.
    """

    recipe: Path | None
    settings: dict[str, Any]
    data: DataSource
    backend: str | None
    precision: str | None
    seed: int
    cluster: Cluster
    max_dice_drop: float
    began: float
    minutes: float | None = None
    fold: tuple[int, int] | None = None
    replaces: tuple[RunFolder, ...] = ()


def train_run(run: RunFolder, request: TrainingRequest, data: Dataset, resume: bool) -> Split:
    """Train to the end, starting afresh or going on. Return the run's split."""
    earlier = run.settings() if resume else None
    if earlier is not None:
        changes = {**earlier.settings, **request.settings}
        request = replace(request, settings=changes, fold=request.fold or earlier.fold)
    backend, devices = request.cluster.start(request.backend)
    from kerasseg.training.loop import Store, train

    data = mark_fold(data, *request.fold) if request.fold else data
    with _telling_workers(devices):
        file, settings = _settle(run, request, earlier, data, backend)
        if earlier is not None:
            _check_unchanged(run, earlier, settings)
            moved = replace(earlier, data=request.data, max_dice_drop=request.max_dice_drop)
            run.write("run", asdict(moved))
        else:
            _check_not_read(settings, [run, *request.replaces])
        if earlier is None and request.minutes:
            file, settings = _within_minutes(request, file, settings, data, devices)
    recipe, is_done = None, earlier is not None and run.has("history")
    order = {"settings": asdict(settings), "source": file.source}
    devices.gather(b"" if is_done else json.dumps(order).encode())
    if not is_done:
        recipe = _build(file, settings, data, devices)
        with _telling_workers(devices):
            if earlier is None:
                run.begin(file.source, settings, recipe, request.replaces)
            elif any(run.read("split")[part] != x for part, x in recipe.split.names().items()):
                raise SettingError(f"Cannot resume {run.path}: its split changes. Give it a seed.")
        _agree(devices, recipe)
        _announce(recipe, settings, devices)
        with file.blamed():
            trained = train(recipe, Store(run.model, run.checkpoint), settings.seed, devices)
        run.write("history", asdict(trained))
    devices.finish()
    run.checkpoint.unlink(missing_ok=True)
    return recipe.split if recipe else run.split(data)


def assist(request: TrainingRequest, data: Dataset) -> None:
    """Train as a worker beside the chief, which sends the recipe and writes the files."""
    devices = request.cluster.start(request.backend)[1]
    from kerasseg.training.loop import train

    if order := devices.gather(b"")[0]:
        told, home = json.loads(order), request.recipe or Path("recipe.py")
        settings = RunSettings.of(told["settings"])
        recipe = _build(RecipeFile.load(home, source=told["source"]), settings, data, devices)
        _agree(devices, recipe)
        say(f"Training as worker {request.cluster.worker}. Worker 0 writes the results.")
        train(recipe, None, settings.seed, devices)
    else:
        say("Worker 0 has nothing to train.")
    devices.finish()


def _settle(
    run: RunFolder,
    request: TrainingRequest,
    earlier: RunSettings | None,
    data: Dataset,
    backend: str,
) -> tuple[RecipeFile, RunSettings]:
    home = Path(earlier.recipe) if earlier else (request.recipe or run.recipe).resolve()
    is_chosen = request.recipe is None and earlier is None
    source = auto_recipe(data) if is_chosen else None
    file = RecipeFile.load(request.recipe or run.recipe, home.parent, source)
    arguments = file.arguments(request.settings)
    if is_chosen:
        file = replace(file, source=with_defaults(file.source, arguments))
    if not 0 <= request.seed < 2**32:
        raise SettingError(f"The seed must be from 0 to {2**32 - 1}. Received: {request.seed}")
    return file, RunSettings(
        recipe=str(home),
        recipe_sha256=_digest(file.source),
        settings={name: str(arguments[name]) for name in request.settings},
        arguments={name: str(value) for name, value in arguments.items()},
        data=request.data,
        data_sha256=data.sha256(),
        backend=backend,
        precision=backends.choose_precision(request.precision, backend),
        seed=request.seed,
        max_dice_drop=request.max_dice_drop,
        versions=package_versions(),
        minutes=request.minutes,
        fold=request.fold,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _build(
    file: RecipeFile, settings: RunSettings, data: Dataset, devices: "OneDevice"
) -> "Recipe":
    backends.prepare_to_train(settings.seed)
    with backends.precision_scope(settings.precision), devices.building():
        recipe = file.build(data, file.arguments(settings.settings))
    if recipe.batch_size % devices.replicas:
        raise SettingError(
            f"batch_size is {recipe.batch_size}, which {devices.replicas} devices cannot share. "
            "Use a multiple."
        )
    tested = [sample.name for sample in data if sample.split == "test"]
    if settings.fold and recipe.split.names()["test"] != tested:
        raise SettingError(f"For --folds, {file.path} must split with kerasseg.random_split(data).")
    return recipe


def _within_minutes(
    request: TrainingRequest,
    file: RecipeFile,
    settings: RunSettings,
    data: Dataset,
    devices: "OneDevice",
) -> tuple[RecipeFile, RunSettings]:
    """Set the recipe's steps or epochs so that training ends when the minutes do."""
    from kerasseg.training.pace import measure_pace

    name = next((name for name in ("steps", "epochs") if name in settings.arguments), None)
    if name is None or name in settings.settings:
        raise SettingError("--minutes needs a recipe whose steps or epochs are left for it to set.")
    say("Timing a few steps.")
    before = time.monotonic()
    trial = _build(file, settings, data, devices)
    with file.blamed():
        building, pace = time.monotonic() - before, measure_pace(trial, devices)
    spent = time.monotonic() - request.began + building
    left = 60 * (request.minutes or 0) - spent
    count = pace.epochs_within(left, trial.length()[1]) if trial.epochs else pace.steps_within(left)
    if count < 1:
        raise SettingError(
            f"--minutes is too short: starting takes {duration(spent + pace.start)}."
        )
    say(f"At {pace.step:.2f} s a step, {count} {name} fit into {request.minutes:g} min.")
    if request.recipe is None:
        file = replace(file, source=with_defaults(file.source, {name: count}))
    return file, replace(
        settings,
        recipe_sha256=_digest(file.source),
        settings={**settings.settings, name: str(count)},
        arguments={**settings.arguments, name: str(count)},
    )


@contextmanager
def _telling_workers(devices: "OneDevice") -> Iterator[None]:
    """If the chief fails in the block, the workers that wait for it get an empty message."""
    try:
        yield
    except Exception:
        devices.gather(b"")
        raise


def _agree(devices: "OneDevice", recipe: "Recipe") -> None:
    if devices.shard[1] > 1:
        parts = [(part.sha256(), part.classes) for part in vars(recipe.split).values()]
        if len(set(answers := devices.gather(json.dumps(parts).encode()))) > 1:
            cause = "The workers' data or data options differ" if answers[0] else "Worker 0 failed"
            raise SettingError(f"{cause}.")


def _announce(recipe: "Recipe", settings: RunSettings, devices: "OneDevice") -> None:
    from kerasseg.counting import count

    counts = "/".join(str(len(names)) for names in recipe.split.names().values())
    cost, spread = count(recipe.model), f" on {devices.replicas} devices" * (devices.replicas > 1)
    say(
        f"Training {recipe.model.name} ({cost.parameters:,} parameters, {cost.macs / 1e9:.3g} "
        f"GMAC) on {settings.backend} in {settings.precision}{spread}, split {counts}."
    )


def _check_not_read(settings: RunSettings, replaced: list[RunFolder]) -> None:
    read = [text for text in settings.arguments.values() if os.path.exists(text)]
    for path in (path for run in replaced for path in run.files()):
        if any(map(path.samefile, read)):
            raise SettingError(f"This run reads {path} and would replace it. Pass another --out.")


def _check_unchanged(run: RunFolder, earlier: RunSettings, now: RunSettings) -> None:
    if differences := list(_differences(earlier, now)):
        raise SettingError(f"Cannot resume {run.path}: {'; '.join(differences)}.")


def _differences(earlier: RunSettings, now: RunSettings) -> Iterator[str]:
    if now.recipe_sha256 != earlier.recipe_sha256:
        yield "the recipe file has changed"
    if now.data_sha256 != earlier.data_sha256:
        yield f"the files in {now.data.root} are not those that it started with"
    before, after = (_choices(x, now.settings) for x in (earlier, now))
    for name in before.keys() & after.keys():
        if before[name] != after[name] and (name, after[name]) != ("--minutes", None):
            yield f"{name} was {before[name]} and is now {after[name]}"


def _choices(settings: RunSettings, changed: dict[str, str]) -> dict[str, Any]:
    return {
        **{name: value for name, value in settings.arguments.items() if name in changed},
        "--backend": settings.backend,
        "--precision": settings.precision,
        "--seed": settings.seed,
        "--minutes": settings.minutes,
        "the fold": settings.fold,
        "--classes": settings.data.classes,
        "--ignore": settings.data.ignore,
        "--patients": settings.data.patients,
        "--splits": settings.data.splits,
    }
