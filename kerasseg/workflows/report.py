"""Measure a run's three models and write its report."""

from dataclasses import asdict
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.errors import DataError, SettingError
from kerasseg.evaluation.scores import score_dataset
from kerasseg.files import PathLike, sha256, write_text
from kerasseg.progress import say
from kerasseg.reports.samples import draw_samples
from kerasseg.workflows.backend import require
from kerasseg.workflows.benchmark import benchmark
from kerasseg.workflows.model_files import open_segmenter
from kerasseg.workflows.run_folder import RESULTS, RunFolder


def report(run: PathLike) -> Path:
    """Write a run's `report.html` from its JSON results, and return the path.

    The models are scored and timed first if they have not been, or if their files have changed.
    """
    return write_report(RunFolder.open(Path(run)), None)


def write_report(run: RunFolder, test: Dataset | None) -> Path:
    require("train", "jinja2")
    from kerasseg.reports.page import render

    if not (run.has("history") and run.is_exported()):
        raise SettingError(f"{run.path} is not finished. Run its fit command again with --resume.")
    hashes = {name: sha256(path) for name, path in run.models().items()}
    if not run.has("scores") or run.read("scores")["sha256"] != hashes:
        _measure(run, test or _test_images(run), hashes)
    write_text(
        run.report, render(run.path.resolve().name, {name: run.read(name) for name in RESULTS})
    )
    return run.report


def _test_images(run: RunFolder) -> Dataset:
    settings = run.settings()
    data = settings.data.load()
    if data.sha256() != settings.data_sha256:
        raise DataError(f"The files in {settings.data.root} have changed since {run.path} began.")
    return data.select(run.read("split")["test"])


def _measure(run: RunFolder, test: Dataset, hashes: dict[str, str]) -> None:
    say(f"Scoring the Keras, FP32 and int8 models on {len(test)} test images.")
    segmenters = {name: open_segmenter(path) for name, path in run.models().items()}
    protocol = run.settings().protocol
    scores = {name: score_dataset(model, test, protocol) for name, model in segmenters.items()}
    run.write("samples", {"samples": draw_samples(test, segmenters, scores["int8"])})
    say("Timing them.")
    run.write("benchmark", asdict(benchmark(list(run.models().values()))))
    # The scores go last, because they say that the rest is current.
    models = {name: asdict(score) for name, score in scores.items()}
    run.write("scores", {"sha256": hashes, "classes": test.classes, "models": models})
