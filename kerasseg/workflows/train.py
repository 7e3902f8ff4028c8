"""The first stage of `fit`: check everything, record the run, and train it."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kerasseg.data.splits import Split
from kerasseg.errors import SettingError
from kerasseg.files import write_text
from kerasseg.progress import say
from kerasseg.workflows import backend as backends
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.recipe_file import RecipeFile
from kerasseg.workflows.run_folder import RunFolder, RunSettings, package_versions


@dataclass(frozen=True)
class TrainingRequest:
    """What the user asked for. None means the default, or the earlier value when resuming."""

    recipe: Path
    settings: dict[str, Any]
    data: DataSource
    backend: str | None
    precision: str | None
    seed: int | None


def train_run(run: RunFolder, request: TrainingRequest, earlier: RunSettings | None) -> Split:
    """Train to the end, starting afresh or going on from `earlier`. Return the run's split."""
    data = request.data.load()
    backend = backends.start_keras(request.backend or (earlier.backend if earlier else None))
    import keras

    from kerasseg.counting import count
    from kerasseg.training.loop import train

    home = Path(earlier.recipe) if earlier else request.recipe.resolve()
    file = RecipeFile.load(request.recipe, home.parent)
    changes = {**(earlier.settings if earlier else {}), **request.settings}
    arguments = file.arguments(changes)
    precision = request.precision or (earlier.precision if earlier else None)
    settings = RunSettings(
        recipe=str(home),
        settings={name: str(arguments[name]) for name in changes},
        arguments={name: str(value) for name, value in arguments.items()},
        data=request.data,
        data_sha256=data.sha256(),
        backend=backend,
        precision=backends.choose_precision(precision, backend),
        seed=request.seed if request.seed is not None else earlier.seed if earlier else 0,
        versions=package_versions(),
    )
    if earlier is not None:
        if differences := list(_differences(run, file, earlier, settings)):
            raise SettingError(f"Cannot resume {run.path}: {'; '.join(differences)}.")
        run.write("run", asdict(replace(earlier, data=request.data)))
        if run.has("history"):
            return Split.from_names(data, run.read("split"))

    for path in run.files():
        if any(
            os.path.exists(text) and path.samefile(text) for text in settings.arguments.values()
        ):
            raise SettingError(f"This run reads {path} and would replace it. Pass another --out.")
    if not 0 <= settings.seed < 2**32:
        raise SettingError(f"The seed must be from 0 to {2**32 - 1}. Received: {settings.seed}")
    keras.utils.set_random_seed(settings.seed)
    with backends.precision_scope(settings.precision):
        recipe = file.build(data, arguments)
    if earlier is None:
        for path in run.files():
            path.unlink()
        run.write("run", asdict(replace(settings, protocol=recipe.protocol)))
        write_text(run.recipe, file.source)
        run.write("split", recipe.split.names())
    elif recipe.split.names() != run.read("split"):
        raise SettingError(f"Cannot resume {run.path}: the recipe's split changes. Give it a seed.")

    counts = "/".join(str(len(names)) for names in recipe.split.names().values())
    cost = count(recipe.model)
    say(
        f"Training {recipe.model.name} ({cost.parameters:,} parameters, {cost.macs / 1e9:.3g} "
        f"GMAC) on {backend} in {settings.precision}, split {counts}."
    )
    backends.keep_freed_memory()
    history = train(recipe, best=run.model, checkpoint=run.checkpoint, seed=settings.seed)
    run.write("history", {"epochs": history})
    run.checkpoint.unlink()
    return recipe.split


def _differences(
    run: RunFolder, file: RecipeFile, earlier: RunSettings, now: RunSettings
) -> Iterator[str]:
    if file.source != run.recipe.read_text(encoding="utf-8"):
        yield f"{file.path} has changed (the run's own copy is {run.recipe})"
    if now.data_sha256 != earlier.data_sha256:
        yield f"the files in {now.data.root} are not those that it started with"
    before, after = _choices(earlier), _choices(now)
    for name in before.keys() & after.keys():
        if before[name] != after[name]:
            yield f"{name} was {before[name]} and is now {after[name]}"


def _choices(settings: RunSettings) -> dict[str, Any]:
    return {
        **settings.arguments,
        "--backend": settings.backend,
        "--precision": settings.precision,
        "--seed": settings.seed,
        "--classes": settings.data.classes,
        "--ignore": settings.data.ignore,
    }
