"""Count and time the peers and the shipped files in one run: measure.py FOLDER RESULT.json"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnxruntime

from kerasseg.cores import in_parallel
from kerasseg.files import sha256, write_json, write_text
from kerasseg.runtime.device import device_name
from kerasseg.runtime.interpreter import TFLiteModel
from kerasseg.runtime.timing import interleave, take_turn

ROOT = Path(__file__).parents[2]
RUNTIMES = {".onnx": "onnxruntime", ".tflite": "ai-edge-litert"}
SECONDS = 1.5


def instructions(path: Path, cache: Path) -> float:
    """Millions of Cortex-A76 instructions. A count is repeatable and slow, so it is kept."""
    kept = cache / f"{sha256(path)}.count"
    if not kept.exists():
        command = [str(ROOT / "tools/a76"), "count", RUNTIMES[path.suffix], str(path)]
        write_text(
            kept, subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        )
    return float(kept.read_text())


def inference(path: Path, threads: int) -> Callable[[], object]:
    pixels = partial(np.random.default_rng(0).integers, 0, 3)
    if path.suffix == ".tflite":
        model = TFLiteModel(path, threads)
        return partial(model, pixels(model.input_shape).astype(model.input["dtype"]))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session would otherwise spin on the cores that the next model needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    image = session.get_inputs()[0]
    return partial(session.run, None, {image.name: pixels(image.shape).astype(np.float32)})


def main(folder: Path, result: Path) -> None:
    found = [*sorted(folder.iterdir()), *sorted((ROOT / "tflite").iterdir())]
    paths = [path for path in found if path.suffix in RUNTIMES]
    counts = in_parallel(partial(instructions, cache=folder), paths)
    rows = {
        path.name: {"sha256": sha256(path), "bytes": path.stat().st_size, "a76_millions": count}
        for path, count in zip(paths, counts, strict=True)
    }
    for threads in (1, 2):
        turns = [partial(take_turn, inference(path, threads)) for path in paths]
        times = interleave(turns, SECONDS)
        for row, taken in zip(rows.values(), times, strict=True):
            row[f"ms_{threads}_threads"] = round(float(np.median(taken)), 3)
    versions = {name: version(name) for name in RUNTIMES.values()}
    write_json(result, {"device": device_name(), "versions": versions, "files": rows})
    for name, row in rows.items():
        print(f"{name:44}", *(f"{value:>10}" for value in list(row.values())[1:]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
