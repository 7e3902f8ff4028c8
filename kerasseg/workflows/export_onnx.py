"""A Keras model to a checked ONNX file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kerasseg.conversion.verify import check_fp32
from kerasseg.data.dataset import Dataset
from kerasseg.extras import require
from kerasseg.files import written_whole
from kerasseg.resizing import resize_image
from kerasseg.runtime.foreign import probing_images
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.workflows.child import Child
from kerasseg.workflows.model_files import Foreign, load_keras

_CHECK_IMAGES = 16


@dataclass(frozen=True)
class OnnxFile:
    """`largest_error` is of its logits against the Keras model's, on `check_images` pictures."""

    path: str
    bytes: int
    largest_error: float
    check_images: int


def export_onnx(model: Path, target: Path, data: Dataset | None, told: Foreign) -> OnnxFile:
    """Check the file on some of `data`, and on generated pictures."""
    require("train,onnx", "onnx", "onnxruntime", "tf2onnx")
    job, failure = _Job(model, target, data, told), f"The ONNX exporter failed on {model}"
    with Child(job, failure, KERAS_BACKEND="tensorflow", CUDA_VISIBLE_DEVICES="") as child:
        written: OnnxFile = child.call("write")
    return written


@dataclass(frozen=True)
class _Job:
    model: Path
    target: Path
    data: Dataset | None
    told: Foreign

    def write(self) -> OnnxFile:
        network = load_keras(self.model, self.told)
        from kerasseg.conversion.onnx_file import run_onnx, write_onnx

        keras = Segmenter(network)
        size = keras.size
        samples = self.data.spread(_CHECK_IMAGES) if self.data else ()
        pictures = [*probing_images(size), *(resize_image(x.image, size) for x in samples)]
        images = np.stack(pictures).astype(np.uint8)
        with written_whole(self.target) as draft:
            write_onnx(draft, network, network.kerasseg_metadata)
            expected = np.stack(list(map(keras.logits, images)))
            error = check_fp32("ONNX", run_onnx(draft, images), expected)
        return OnnxFile(str(self.target), self.target.stat().st_size, error, len(images))
