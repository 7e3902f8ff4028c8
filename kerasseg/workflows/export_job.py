"""The child process of `export`, on the TensorFlow backend: `python -m ... JOB_FOLDER`."""

import pickle
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kerasseg.conversion.verify import Check, verify
from kerasseg.data.crops import random_crop
from kerasseg.data.dataset import Dataset
from kerasseg.errors import KerassegError
from kerasseg.files import written_whole
from kerasseg.metadata import Metadata, attach_metadata
from kerasseg.resizing import Size, resize_image
from kerasseg.workflows.model_files import load_keras

JOB, RESULT = "job.pickle", "result.pickle"
CALIBRATION_IMAGES, CHECK_IMAGES = 100, 16


@dataclass(frozen=True)
class Job:
    """Convert `model` to the two `targets`, calibrating on one set and checking on another."""

    model: Path
    targets: dict[str, Path]
    metadata: Metadata
    calibration: Dataset
    checking: Dataset

    def run(self) -> dict[str, Check]:
        from kerasseg import graph
        from kerasseg.conversion import convert

        model = load_keras(self.model)
        graph.check_classes(model, len(self.metadata.classes))
        size = graph.input_size(model)
        images = self._images(self.checking, size, CHECK_IMAGES)
        expected = model.predict(images.astype(np.float32), batch_size=1, verbose=0)
        prepared = convert.prepare(model)
        in_float = convert.fragile_layers(prepared)
        # Neither file appears until both have passed.
        with (
            written_whole(self.targets["fp32"]) as fp32,
            written_whole(self.targets["int8"]) as int8,
        ):
            fp32.write_bytes(convert.to_fp32(prepared))
            calibration = self._images(self.calibration, size, CALIBRATION_IMAGES)
            int8.write_bytes(convert.to_int8(prepared, calibration, in_float))
            checks = {}
            for precision, draft in {"fp32": fp32, "int8": int8}.items():
                attach_metadata(draft, self.metadata)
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


def main(folder: Path) -> None:
    job: Job = pickle.loads((folder / JOB).read_bytes())
    result: dict[str, Check] | Exception
    try:
        result = job.run()
    except (KerassegError, OSError) as error:
        result = error
    (folder / RESULT).write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
