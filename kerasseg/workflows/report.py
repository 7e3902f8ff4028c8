"""Measure a run's models and write its report."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.errors import DataError, SettingError
from kerasseg.evaluation.scores import score_dataset
from kerasseg.files import PathLike, read_json, sha256, write_text
from kerasseg.metadata import check_format
from kerasseg.progress import say
from kerasseg.reports.devices import device_table
from kerasseg.reports.samples import draw_samples
from kerasseg.workflows.backend import require
from kerasseg.workflows.benchmark import benchmark as time_models
from kerasseg.workflows.model_files import open_segmenter
from kerasseg.workflows.run_folder import RESULTS, RunFolder


def report(run: PathLike, *, benchmark: PathLike | Sequence[PathLike] = ()) -> Path:
    """Write a run's `report.html` from its JSON results, and return the path.

    The models are scored and timed first if they have not been, or if their files have changed.
    `benchmark` names files from `kerasseg benchmark --json` on other devices, which the run keeps.
    """
    folder = RunFolder.open(Path(run))
    for file in [benchmark] if isinstance(benchmark, str | os.PathLike) else benchmark:
        _keep_benchmark(folder, Path(file))
    return write_report(folder, None)


def _keep_benchmark(run: RunFolder, file: Path) -> None:
    hashes = {name: sha256(path) for name, path in run.models().items() if path.exists()}
    try:
        result = read_json(file)
        check_format(result.pop("format_version"), file)
        table = device_table(result, hashes)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise SettingError(f"{file} is not the output of `kerasseg benchmark --json`.") from error
    if table is None:
        raise SettingError(
            f"{file} times none of the model files in {run.path}. Copy them to the device again."
        )
    kept = run.read("devices")["benchmarks"] if run.has("devices") else {}
    run.write("devices", {"benchmarks": {**kept, f"{result['device']}, {file.stem}": result}})


def write_report(run: RunFolder, test: Dataset | None) -> Path:
    require("train", "jinja2")
    from kerasseg.reports.page import render

    if not (run.has("history") and run.is_exported()):
        raise SettingError(f"{run.path} is not finished. Run its fit command again with --resume.")
    hashes = {name: sha256(path) for name, path in run.models().items()}
    if not run.has("scores") or run.read("scores")["sha256"] != hashes:
        _measure(run, test or _test_images(run), hashes)
    results = {name: run.read(name) for name in RESULTS if run.has(name)}
    write_text(run.report, render(run.path.resolve().name, results))
    return run.report


def _test_images(run: RunFolder) -> Dataset:
    settings = run.settings()
    data = settings.data.load()
    if data.sha256() != settings.data_sha256:
        raise DataError(f"The files in {settings.data.root} have changed since {run.path} began.")
    return data.select(run.read("split")["test"])


def _measure(run: RunFolder, test: Dataset, hashes: dict[str, str]) -> None:
    say(f"Scoring the Keras, FP32, fp16 and int8 models on {len(test)} test images.")
    segmenters = {name: open_segmenter(path) for name, path in run.models().items()}
    protocol = run.settings().protocol
    scores = {name: score_dataset(model, test, protocol) for name, model in segmenters.items()}
    run.write("samples", {"samples": draw_samples(test, segmenters, scores["int8"])})
    say("Timing them.")
    run.write(
        "benchmark", asdict(time_models(list(run.models().values()), seconds=1.0, frame=None))
    )
    # The scores go last, because they say that the rest is current.
    models = {name: asdict(score) for name, score in scores.items()}
    run.write("scores", {"sha256": hashes, "classes": test.classes, "models": models})
