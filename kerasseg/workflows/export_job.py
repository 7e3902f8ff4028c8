"""The part of `export` that runs in a child process, on the TensorFlow backend."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from kerasseg.conversion.verify import Check, verify
from kerasseg.data.augmentation import Augmentation
from kerasseg.data.crops import random_crop
from kerasseg.data.dataset import Dataset
from kerasseg.errors import ModelError
from kerasseg.evaluation.scores import image_dices
from kerasseg.files import written_whole
from kerasseg.metadata import Metadata, attach_metadata
from kerasseg.quantization import Budget, LayerLoss
from kerasseg.resizing import resize_image, resize_mask
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.workflows.backend import keep_freed_memory, start_keras
from kerasseg.workflows.model_files import Foreign, load_keras
from kerasseg.workflows.run_folder import tflite_path

if TYPE_CHECKING:
    from kerasseg.conversion.network import Network

CALIBRATION_IMAGES, CHECK_IMAGES, BUDGET_IMAGES = 100, 24, 500
# The run's own augmentation is unknown here, and a flip may swap left for right.
_MILD = Augmentation(flips=False, turns=False, rotation=15, zoom=1.2, shift=0.05)
_TUNING_BATCH = 8


@dataclass(frozen=True)
class ExportedFile:
    """`val_dice` is on the budget's images. `in_float` names an int8 file's float32 layers."""

    path: str
    bytes: int
    check: Check
    val_dice: float | None
    within_budget: bool
    in_float: tuple[str, ...]


@dataclass
class Job:
    """Call `convert`, then any of `repair`, `train_aware` and `prune`, then `write`."""

    model: Path
    told: Foreign
    metadata: Metadata
    train: Dataset
    val: Dataset
    max_dice_drop: float

    def convert(self, for_tuning: bool) -> tuple[float, float, bool]:
        """Return the validation Dice of FP32 and of plain int8, and whether that passes."""
        start_keras()
        from kerasseg import graph
        from kerasseg.conversion import convert
        from kerasseg.conversion.diagnose import images_needed
        from kerasseg.conversion.network import Network
        from kerasseg.conversion.repair import Plan, Repairer

        self.keras = graph.flatten(load_keras(self.model, self.told))
        graph.check_classes(self.keras, len(self.metadata.classes))
        if for_tuning:
            from kerasseg.conversion.twin import check_layers

            check_layers(self.keras)
        self.size, self.val = graph.input_size(self.keras), self.val.spread(BUDGET_IMAGES)
        self.checking, masks = self._pairs(self.val, CHECK_IMAGES)
        prepared = convert.prepare(self.keras)
        with convert.Converter(prepared) as converter:
            self.network = Network(prepared, converter.fp32())
            self.contents = {"fp32": self.network.content, "fp16": converter.fp16()}
        self.expected = dict.fromkeys(("fp32", "fp16", "int8"), self._logits())
        exact = self._dices(self.contents["fp32"])
        self.dices = {"fp32": fmean(exact)}
        self.calibration = self._pairs(self.train, CALIBRATION_IMAGES)[0]
        count = images_needed(self.network, len(masks))
        chosen = np.linspace(0, len(masks) - 1, count).round().astype(int)
        probes = self.checking[chosen], masks[chosen]
        self.repairer = Repairer(
            self.network, self.calibration, probes, self._dices, exact, self.max_dice_drop
        )
        self.plan = Plan()
        return self.dices["fp32"], self.repairer.dice(self.plan), self.repairer.passes(self.plan)

    def repair(self) -> None:
        self.plan = self.repairer.repair()

    def findings(self) -> dict[str, Any]:
        """Return the fields of `Export` that come from the graph."""
        from kerasseg.counting import count_parameters

        attempts = self.repairer.attempts
        diagnosis: tuple[LayerLoss, ...] = tuple(self.repairer.diagnosis.values())
        return {
            "budget": Budget(
                self.max_dice_drop,
                len(self.val),
                self.dices["fp32"],
                tuple(attempts.values()),
                attempts[self.plan],
                self.repairer.passes(self.plan),
            ),
            "diagnosis": diagnosis,
            "diagnosis_images": len(self.repairer.probes[0]),
            "calibration_images": len(self.calibration),
            "check_images": len(self.checking),
            "input_size": self.size,
            "macs": self.network.macs,
            "parameters": count_parameters(self.keras),
        }

    def train_aware(self, steps: int) -> None:
        from kerasseg.conversion.tune import train_aware

        ranges = self.repairer.ranges[self.plan.ranges]
        by_layer = {
            operator.stage.layers[-1]: ranges[operator.outputs[0]]
            for operator in self.network.operators
            if len(operator.outputs) == 1 and operator.stage not in self.plan.in_float
        }
        original = self.keras.get_weights()
        train_aware(self.keras, by_layer, self._batches(), steps)
        network = self._retrace()
        if network.tensors.keys() != ranges.keys():
            raise ModelError("Fine-tuning changed the converted graph. Export without --qat.")
        self._keep("int8_qat", network.quantize(ranges, self.plan.in_float), original)

    def prune(self, sparsity: float, steps: int) -> None:
        from kerasseg.conversion.calibrate import full_ranges
        from kerasseg.conversion.tune import train_pruned

        original = self.keras.get_weights()
        train_pruned(self.keras, sparsity, self._batches(), steps)
        network = self._retrace()
        content = network.quantize(full_ranges(network, self.calibration), self.plan.in_float)
        self._keep("int8_pruned", content, original)

    def write(self, folder: Path) -> dict[str, ExportedFile]:
        """Check and write every file. None appears until all have passed."""
        from kerasseg.conversion.standard_metadata import write_tflite

        self.contents["int8"] = self.repairer.build(self.plan)
        self.dices["int8"] = self.repairer.dice(self.plan)
        stages = dict.fromkeys(operator.stage for operator in self.network.operators)
        in_float = tuple(x.layers[0] for x in stages if x.fragile or x in self.plan.in_float)
        files = {}
        with ExitStack() as drafts:
            for name, expected in self.expected.items():
                dice, is_int8 = self.dices.get(name), name.startswith("int8")
                passes = not is_int8 or self.dices[name] >= self.repairer.least_dice
                drop = None if passes else self.dices["fp32"] - self.dices[name]
                target = tflite_path(folder, self.model.stem, name, passes)
                draft = drafts.enter_context(written_whole(target))
                write_tflite(draft, self.contents[name], replace(self.metadata, over_budget=drop))
                check, size = verify(draft, name[:4], self.checking, expected), draft.stat().st_size
                files[name] = ExportedFile(
                    str(target), size, check, dice, passes, in_float if is_int8 else ()
                )
        return files

    def _retrace(self) -> "Network":
        from kerasseg.conversion import convert
        from kerasseg.conversion.network import Network

        prepared = convert.prepare(self.keras)
        with convert.Converter(prepared) as converter:
            return Network(prepared, converter.fp32())

    def _keep(self, name: str, content: bytes, original: list[np.ndarray]) -> None:
        """Record a fine-tuned file, and give the Keras model its own weights again."""
        self.contents[name], self.expected[name] = content, self._logits()
        self.dices[name] = fmean(self._dices(content))
        self.keras.set_weights(original)

    def _logits(self) -> np.ndarray:
        return np.stack(list(map(Segmenter(self.keras).logits, self.checking)))

    def _dices(self, content: bytes) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "trial.tflite")).write_bytes(content)
            attach_metadata(path, self.metadata)
            return image_dices(Segmenter(path), self.val)

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        from kerasseg.training.batches import Batches

        keep_freed_memory()
        batches = Batches(
            self.train,
            self.size,
            _TUNING_BATCH,
            shuffle=True,
            augmentation=_MILD,
            resize=self.metadata.resize,
            crops=None if self.metadata.tile_overlap is None else _TUNING_BATCH,
        )
        while True:
            yield from (batches[index] for index in range(len(batches)))
            batches.on_epoch_end()

    def _pairs(self, data: Dataset, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return what the network sees, with its masks: images resized, or crops of them."""
        data, rng, pairs = data.spread(most), np.random.default_rng(0), []
        for sample in data:
            image, mask = sample.image, sample.mask
            if self.metadata.tile_overlap is None:
                resized = resize_image(image, self.size, self.metadata.resize)
                pairs.append((resized, resize_mask(mask, self.size)))
            else:
                crops = [random_crop(image, mask, self.size, rng) for _ in range(most // len(data))]
                pairs += [(pixels.copy(), labels.copy()) for pixels, labels in crops]
        images, masks = zip(*pairs, strict=True)
        return np.stack(images), np.stack(masks)
