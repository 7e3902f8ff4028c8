"""Kill a run at random moments, resume it each time, and compare it with an unbroken run.

python tools/kill_and_resume.py OUT KILLS FIT_ARGUMENT...
"""

import io
import random
import subprocess
import sys
import time
import zipfile
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from kerasseg.files import read_json


def weights(run: Path) -> np.ndarray:
    with zipfile.ZipFile(run / "model.keras") as archive:
        stored = h5py.File(io.BytesIO(archive.read("model.weights.h5")))
    arrays: list[np.ndarray] = []
    stored.visititems(lambda _, x: arrays.append(np.ravel(x)) if hasattr(x, "dtype") else None)
    return np.concatenate(arrays)


def curves(run: Path) -> list[dict[str, float]]:
    return [{**epoch, "seconds": 0} for epoch in read_json(run / "history.json")["epochs"]]


def main(out: Path, kills: int, arguments: list[str]) -> None:
    program = Path(sys.executable).with_name("kerasseg")
    command = [program, "fit", *arguments, "--stop-after=train", "--resume", "--out"]
    began = time.monotonic()
    subprocess.run([*command, out / "unbroken"], check=True, capture_output=True)
    seconds = [epoch["seconds"] for epoch in read_json(out / "unbroken/history.json")["epochs"]]
    starting, rng = time.monotonic() - began - sum(seconds), random.Random(0)
    for kill in range(kills):
        with subprocess.Popen([*command, out / "broken"], stderr=subprocess.PIPE, text=True) as run:
            # One kill in four falls in the start-up, and the rest among the steps and the saving.
            if kill % 4 == 0:
                time.sleep(rng.uniform(0, starting))
            else:
                ended = (line for line in run.stderr if line.startswith("Epoch"))
                print(*islice(ended, rng.randint(1, max(1, len(seconds) // (3 * kills)))), end="")
                time.sleep(rng.uniform(0, min(seconds)))
            if run.poll() is not None:
                sys.exit(f"The run ended before kill {kill + 1}. Give it more epochs.")
            run.kill()
    subprocess.run([*command, out / "broken"], check=True, capture_output=True)
    gap = np.abs(weights(out / "broken") - weights(out / "unbroken")).max()
    same = curves(out / "broken") == curves(out / "unbroken")
    print(f"After {kills} kills the weights differ by {gap:g}. The histories are equal: {same}.")
    sys.exit(bool(gap) or not same)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
