"""Score, draw and time model files side by side."""

import gzip
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL
from kerasseg.evaluation.scores import score_dataset
from kerasseg.files import sha256
from kerasseg.progress import say
from kerasseg.reports.samples import draw_samples
from kerasseg.workflows.benchmark import time_models
from kerasseg.workflows.model_data import check_classes
from kerasseg.workflows.model_files import UNTOLD, Foreign, open_segmenter
from kerasseg.workflows.results import Results


def measure(
    results: Results,
    files: Mapping[str, Path],
    test: Dataset,
    protocol: str = DEFAULT_PROTOCOL,
    told: Foreign = UNTOLD,
    pair: tuple[str, str] = ("fp32", "int8"),
) -> None:
    """Write samples, benchmark and scores. The report judges the second of `pair` by the first."""
    say(f"Scoring {len(files)} models on {len(test)} test images.")
    segmenters = {name: open_segmenter(path, told=told) for name, path in files.items()}
    for name, segmenter in segmenters.items():
        check_classes(files[name], segmenter, test)
    scores = {name: score_dataset(model, test, protocol) for name, model in segmenters.items()}
    results.remove("scores")
    drawn = draw_samples(test, {x: segmenters[x] for x in pair}, scores[pair[0]], scores[pair[1]])
    results.write("samples", {"samples": drawn})
    say("Timing them.")
    results.write("benchmark", asdict(time_models(list(files.values()), seconds=1.0, told=told)))
    # The scores go last, because they say that the rest is current.
    results.write(
        "scores",
        {
            "sha256": {name: sha256(path) for name, path in files.items()},
            "files": {name: _sizes(path) for name, path in files.items()},
            "pair": pair,
            "classes": test.classes,
            "test_sha256": test.sha256(),
            "models": {name: asdict(score) for name, score in scores.items()},
        },
    )


def _sizes(path: Path) -> dict[str, str | int]:
    content = path.read_bytes()
    return {"name": path.name, "bytes": len(content), "gzip_bytes": len(gzip.compress(content, 6))}
