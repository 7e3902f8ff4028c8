"""The part of `export` that runs in a child process, on the TensorFlow backend."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.conversion.verify import Check, verify
from kerasseg.data.crops import random_crop
from kerasseg.data.dataset import Dataset
from kerasseg.files import written_whole
from kerasseg.metadata import Metadata
from kerasseg.resizing import Size, resize_image
from kerasseg.workflows.model_files import load_keras

CALIBRATION_IMAGES, CHECK_IMAGES = 100, 16


@dataclass(frozen=True)
class Job:
    """Convert `model` to the `targets`, calibrating on one set and checking on another."""

    model: Path
    targets: dict[str, Path]
    metadata: Metadata
    calibration: Dataset
    checking: Dataset

    def run(self) -> dict[str, Check]:
        from kerasseg import graph
        from kerasseg.conversion import convert
        from kerasseg.conversion.standard_metadata import write_tflite

        model = load_keras(self.model)
        graph.check_classes(model, len(self.metadata.classes))
        size = graph.input_size(model)
        images = self._images(self.checking, size, CHECK_IMAGES)
        expected = model.predict(images.astype(np.float32), batch_size=1, verbose=0)
        prepared = convert.prepare(model)
        in_float = convert.fragile_layers(prepared)
        with convert.Converter(prepared, in_float) as converter:
            contents = {
                "fp32": converter.fp32(),
                "fp16": converter.fp16(),
                "int8": converter.int8(self._images(self.calibration, size, CALIBRATION_IMAGES)),
            }
        checks = {}
        # No file appears until all have passed.
        with ExitStack() as drafts:
            for precision, target in self.targets.items():
                draft = drafts.enter_context(written_whole(target))
                write_tflite(draft, contents[precision], self.metadata)
                checks[precision] = verify(draft, precision, images, expected)
        checks["int8"] = replace(checks["int8"], in_float=tuple(layer.name for layer in in_float))
        return checks

    def _images(self, data: Dataset, size: Size, tiles: int) -> np.ndarray:
        """Return what the network sees: each image resized, or about `tiles` crops in all."""
        if self.metadata.tile_overlap is None:
            return np.stack([resize_image(s.image, size, self.metadata.resize) for s in data])
        rng, each = np.random.default_rng(0), range(max(1, tiles // len(data)))
        pairs = ((sample.image, sample.mask) for sample in data)
        return np.stack([random_crop(*pair, size, rng)[0].copy() for pair in pairs for _ in each])
