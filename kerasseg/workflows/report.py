"""Write the report of one run, of several, or of bare model files."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.errors import DataError, SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL
from kerasseg.files import PathLike, read_json, sha256
from kerasseg.metadata import check_format
from kerasseg.reports.comparison import compare_models
from kerasseg.reports.devices import times_any
from kerasseg.reports.formats import write_formats
from kerasseg.reports.runs import compare_runs
from kerasseg.training.history import best_epoch
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.measure import measure
from kerasseg.workflows.model_data import load_for, unseen
from kerasseg.workflows.model_files import Foreign, is_keras, open_segmenter
from kerasseg.workflows.results import Results
from kerasseg.workflows.run_folder import RunFolder

Paths = PathLike | Sequence[PathLike]


def report(
    *sources: Paths,
    data: PathLike | None = None,
    out: PathLike | None = None,
    benchmark: Paths = (),
    input_range: str | None = None,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
) -> Path:
    """Write `report.html`, with its tables as JSON, Markdown, CSV and LaTeX, and return its path.

    Args:
        sources: A folder of results, such as a run. Or several, to compare them. Or two or more
            model files, with `data`. A run's models are measured again only if they have changed.
        data: The folder that model files are scored on. It may also come last in `sources`.
        out: The folder for a comparison. The default is `comparison`.
        benchmark: Files from `kerasseg benchmark --json` on other devices. The folder keeps them.
        input_range: For model files from elsewhere. See `adapt`.
        images, masks, classes, ignore, patients, splits: See `load_dataset`.
    """
    paths = [path for source in sources for path in _paths(source)]
    for path in paths:
        if not path.exists():
            raise SettingError(f"{path}: no such run folder or model file.")
    runs = list(map(RunFolder, paths))
    if len(runs) == 1 and (folds := runs[0].folds()):
        paths, out = [fold.path for fold in folds], out or paths[0]
        runs += folds
    if data is None and len(paths) > 2 and paths[0].is_file() and paths[-1].is_dir():
        data = paths.pop()
    if len(paths) > 1 and data is not None and all(path.is_file() for path in paths):
        source = DataSource(
            **DataSource.given(data, images, masks, classes, ignore, patients, splits)
        )
        measured = _measure_files(paths, source, _comparison_folder(out), Foreign(input_range))
        return _report_folders([measured], benchmark, None)
    if paths and data is None and all(path.is_dir() for path in paths):
        with _locked(runs):
            return _report_folders([_current(path) for path in paths], benchmark, out)
    raise SettingError("Name one or more run folders, or two model files and --data.")


def report_run(run: RunFolder, test: Dataset | None = None) -> Path:
    """The caller holds the run's lock."""
    _measure_run(run, test)
    return write_report(run)


def write_report(results: Results, out: Results | None = None) -> Path:
    target, contents = (out or results).report, results.read_all()
    if history := contents.get("history"):
        history["best"] = best_epoch(history["epochs"])
    write_formats(target, compare_models(results.path.resolve().name, contents))
    return target


def write_comparison(folders: Sequence[Results], out: Results) -> Path:
    names = _distinct_names([folder.path for folder in folders])
    runs = {name: folder.read_all() for name, folder in zip(names, folders, strict=True)}
    write_formats(out.report, compare_runs(runs))
    return out.report


@contextmanager
def _locked(runs: Sequence[RunFolder]) -> Iterator[None]:
    """Keep `fit` and `export` out of the runs. A folder that is read-only can still be compared."""
    # filelock comes with the train extra, without which those two cannot run.
    lockable = [run for run in runs if os.access(run.path, os.W_OK) and find_spec("filelock")]
    distinct = {run.path.resolve(): run for run in lockable if run.has("run") or run.folds()}
    with ExitStack() as stack:
        for run in distinct.values():
            stack.enter_context(run.locked())
        yield


def _report_folders(folders: Sequence[Results], benchmarks: Paths, out: PathLike | None) -> Path:
    for file in _paths(benchmarks):
        _keep_benchmark(folders, file)
    if len(folders) > 1:
        return write_comparison(folders, _comparison_folder(out))
    return write_report(folders[0], None if out is None else _comparison_folder(out))


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """Give each path's last parts, as few as tell them apart."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    for path, count in Counter(parts).items():
        if count > 1:
            raise SettingError(f"{Path(*path)} is named twice.")
    length = next(n for n in range(1, 1000) if len({x[-n:] for x in parts}) == len(parts))
    return ["/".join(x[-length:]) for x in parts]


def _comparison_folder(out: PathLike | None) -> Results:
    """Only an earlier comparison is replaced, which can always be made again."""
    folder = Results(Path(out or "comparison"))
    if folder.has("run") or folder.has("export"):
        raise SettingError(f"{folder.path} holds a model's results. Name another with --out.")
    if folder.files() and not (folder.has("report") and folder.read("report")):
        raise SettingError(
            f"{folder.files()[0]} would be replaced. Name another folder with --out."
        )
    return folder


def _current(path: Path) -> Results:
    """Open a folder of results. If it is a run that still has its models, bring it up to date."""
    run = RunFolder(path)
    if run.has("run") and (run.model.exists() or not run.has("scores")):
        _measure_run(run, None)
    if not run.has("scores"):
        raise SettingError(f"{path} is not a run folder: it has no run.json or scores.json.")
    return run


def _measure_run(run: RunFolder, test: Dataset | None) -> None:
    if not run.is_exported():
        raise SettingError(f"{run.path} is not finished. Run `kerasseg fit` on it with --resume.")
    hashes = {name: sha256(path) for name, path in run.models().items()}
    if not run.has("scores") or run.read("scores")["sha256"] != hashes:
        measure(run, run.models(), test or run.split().test, run.settings().protocol)


def _measure_files(paths: list[Path], source: DataSource, out: Results, told: Foreign) -> Results:
    files = dict(zip(_distinct_names(paths), paths, strict=True))
    arithmetic = {
        name: "float32" if is_keras(path) else open_segmenter(path, told=told).arithmetic()
        for name, path in files.items()
    }
    base = next((name for name in files if arithmetic[name].startswith("float")), next(iter(files)))
    others = [name for name in files if name != base]
    subject = next((name for name in others if not arithmetic[name].startswith("float")), others[0])
    test = load_for(paths[0], source)
    for path in paths:
        if not (test := unseen(path, test)):
            raise DataError(f"Every image in {source.root} trained or validated one of the models.")
    measure(out, files, test, DEFAULT_PROTOCOL, told, (base, subject))
    return out


def _keep_benchmark(folders: Sequence[Results], file: Path) -> None:
    try:
        result = read_json(file)
        check_format(result.pop("format_version"), file)
        timed = [x for x in folders if times_any(result, x.read("scores")["sha256"].values())]
        name = f"{result['device']}, {file.stem}"
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise SettingError(f"{file} is not the output of `kerasseg benchmark --json`.") from error
    if not timed:
        raise SettingError(f"{file} times none of the model files. Copy them to the device again.")
    for folder in timed:
        kept = folder.read("devices")["benchmarks"] if folder.has("devices") else {}
        folder.write("devices", {"benchmarks": {**kept, name: result}})
