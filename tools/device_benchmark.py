"""Time and weigh the device's side of kerasseg on Linux: device_benchmark.py IMAGE

IMAGE should show a polyp, because the cost of a mask depends on its outline.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
from PIL import Image

import kerasseg
from kerasseg.data.images import read_image
from kerasseg.resizing import resize_image
from kerasseg.runtime.interpreter import TFLiteModel
from kerasseg.runtime.recording import recording
from kerasseg.runtime.timing import interleave, take_turn

MODEL = Path(__file__).parents[1] / "tflite/edge_unet_small_kvasir_int8.tflite"
COMMAND = "from kerasseg.cli.main import main; main()"
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
TILING = """
import sys, numpy as np, kerasseg
logits = np.random.default_rng(0).random((1, 32, 32, int(sys.argv[1])), np.float32)
segmenter = kerasseg.Segmenter(lambda batch: logits, size=(256, 256), tile_overlap=32)
segmenter(np.ones((10_000, 10_000, 3), np.uint8))
"""


def process(label: str, code: str, *arguments: object, repeats: int = 1) -> None:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-c", f"{PEAK}\n{code}", *map(str, arguments)]
        said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        times.append(time.perf_counter() - start)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", said)[0]) * 1024 / 1e6
    print(f"{label}: {statistics.median(times):.2f} s, {peak:.0f} MB", flush=True)


def main(path: Path, folder: Path) -> None:
    image, model = read_image(path), TFLiteModel(MODEL, threads=1)
    cv2.setNumThreads(1)
    for height, width in ((480, 640), (1080, 1920)):
        whole = partial(kerasseg.Segmenter(model), resize_image(image, (height, width)))
        times = interleave([partial(take_turn, call) for call in (model.invoke, whole)], 2)
        bare, full = map(statistics.median, times)
        print(f"{width}x{height}: {full:.2f} ms, {full / bare:.2f} times invoke's {bare:.2f} ms")

    predict = (COMMAND, "predict", MODEL)
    process("--help", COMMAND, "--help", repeats=5)
    process("One image", *predict, path, "--out", folder, "--overwrite", repeats=5)
    frame = resize_image(image, (480, 640))
    Image.fromarray(frame).save(folder / "frame.jpg")
    for count in (1000, 10_000):
        video, images = folder / f"{count}.mp4", folder / str(count)
        with recording(video, fps=30) as recorder:
            for index in range(count):
                recorder.add(frame, seconds=index / 30)
        process(f"{count} frames", *predict, video, "--out", folder / f"{count}_out.mp4")
        images.mkdir()
        for index in range(count):
            os.link(folder / "frame.jpg", images / f"{index}.jpg")
        process(f"{count} images", *predict, images, "--out", folder / f"{count}_out")
    for logits in (1, 255):
        process(f"Tiling 10,000x10,000, {logits} logits", TILING, logits)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(name))
