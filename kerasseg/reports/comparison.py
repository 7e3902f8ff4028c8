"""One model's files side by side."""

from collections.abc import Iterator, Mapping

from kerasseg.reports import accuracy, sections, verdict
from kerasseg.reports.accuracy import MODEL
from kerasseg.reports.devices import benchmarks, timing_table
from kerasseg.reports.tables import Cell, Column, Json, Report, Section, Table

_LABELS = {"keras": "Keras", "fp32": "FP32", "int8_qat": "int8, QAT", "int8_pruned": "int8, pruned"}


def compare_models(title: str, results: Mapping[str, Json]) -> Report:
    """`results` maps the stem of each of a folder's JSON files to its content.

    The history, if there is one, also has the index of its `best` epoch.
    """
    scores, export = results["scores"], results.get("export")
    labels = {key: _label(key, export) for key in scores["models"]}
    models = {labels[key]: model for key, model in scores["models"].items()}
    first, second = scores["pair"]
    base, subject = (_LABELS.get(key, key) for key in (first, second))
    changes = {
        labels[key]: accuracy.paired_change(scores["models"][first], model)
        for key, model in scores["models"].items()
        if key not in (first, "keras")
    }
    by_hash = {scores["sha256"][key]: label for key, label in labels.items()}
    tables = [
        accuracy.accuracy_table(models),
        accuracy.change_table(changes, base, accuracy.interval_note(models[base]["images"])),
        _file_table(scores, labels, export),
        *(
            timing_table(benchmark, by_hash, scores["sha256"][first], device)
            for device, benchmark in benchmarks(results).items()
        ),
        accuracy.class_table(models, scores["classes"]),
        accuracy.size_table(models),
    ]
    words = results, base, subject, changes[labels[second]]["dice"]
    return Report(
        title,
        *verdict.judge(*words),
        list(verdict.explain(*words)),
        [table for table in tables if table.rows],
        list(_sections(results, labels, base, subject)),
    )


def _label(key: str, export: Json | None) -> str:
    label = _LABELS.get(key, key)
    if export and key == "int8_pruned":
        label += f" {export['quantization']['prune']:.0%}"
    failed = export and key in export and not export[key]["within_budget"]
    return f"{label} (over budget)" if failed else label


def _file_table(scores: Json, labels: Mapping[str, str], export: Json | None) -> Table:
    rows: list[list[Cell]] = [
        [
            *(labels[key], file["name"], file["bytes"] / 1e6, file["gzip_bytes"] / 1e6),
            scores["models"][key]["arithmetic"],
        ]
        for key, file in scores["files"].items()
    ]
    notes = ["Download is the size under gzip. Arithmetic is what the scores were computed in."]
    if "fp16" in labels:
        notes.append("fp16 computes in float16 only on a CPU that can, as the Pi 5's can.")
    if export and (export["int8_qat"] or export["int8_pruned"]):
        steps = export["quantization"]["tuning_steps"]
        notes.append(
            f"QAT and pruning each train for {steps} further steps, which may itself change Dice. "
            "QAT can win back accuracy, and changes neither size nor speed. Pruning shrinks the "
            "download, not the file on the device or its latency."
        )
    sizes = Column("Size (MB)", ".2f"), Column("Download (MB)", ".2f")
    return Table("Files", [MODEL, Column("File"), *sizes, Column("Arithmetic")], rows, notes)


def _sections(
    results: Mapping[str, Json], labels: Mapping[str, str], base: str, subject: str
) -> Iterator[Section]:
    scores = results["scores"]
    if "history" in results:
        yield sections.training(results["history"]["epochs"], results["history"]["best"])
    yield sections.image_by_image(scores, base, subject)
    if "samples" in results:
        yield sections.worst_cases(results["samples"]["samples"], scores, labels)
    if "export" in results:
        yield sections.diagnosis(results["export"])
        yield sections.export_checks(results["export"], labels)
    if "run" in results:
        yield sections.provenance(results["run"], results["split"], scores["classes"])
