"""Train smp's U-Net/MobileNetV2 for a fixed wall time: train_smp.py DATA MINUTES RESULT.json

It has EdgeUNet's split, augmentation, resizing and evaluator, ImageNet weights, and a schedule
that ends with the time. The best epoch by validation Dice is scored once on the test split.
"""

import copy
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
from networks import SIZE, smp_unet
from torch import Tensor, nn

import kerasseg
from kerasseg.cores import cpu_has
from kerasseg.data.augmentation import STRONG
from kerasseg.evaluation.scores import Scores, score_dataset
from kerasseg.files import write_json
from kerasseg.resizing import resize_image, resize_mask
from kerasseg.workflows.backend import keep_freed_memory

BATCH_SIZE, PEAK_RATE, WARMUP = 8, 1e-3, 0.03
# Scoring takes training time, and early epochs are never the best.
FIRST_SCORED = 0.8


def logits(network: nn.Module, images: np.ndarray, bfloat16: bool) -> Tensor:
    pixels = torch.from_numpy(images).float() / 255
    x = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.autocast("cpu", enabled=bfloat16):
        return network(x.permute(0, 3, 1, 2)).float()


@torch.no_grad()
def score(network: nn.Module, data: kerasseg.Dataset, bfloat16: bool) -> Scores:
    def predict(images: np.ndarray) -> Tensor:
        return logits(network.eval(), images, bfloat16).permute(0, 2, 3, 1)

    return score_dataset(kerasseg.Segmenter(predict, size=(SIZE, SIZE)), data)


def epochs(data: kerasseg.Dataset) -> Iterator[list[tuple[np.ndarray, ...]]]:
    size, rng = (SIZE, SIZE), np.random.default_rng(0)
    pairs = [(resize_image(s.image, size), resize_mask(s.mask, size)) for s in data]
    while True:
        order = rng.permutation(len(pairs))[: len(pairs) // BATCH_SIZE * BATCH_SIZE]
        yield [
            tuple(map(np.stack, zip(*(STRONG(*pairs[i], rng) for i in chosen), strict=True)))
            for chosen in order.reshape(-1, BATCH_SIZE)
        ]


def main(folder: Path, minutes: float, result: Path) -> None:
    keep_freed_memory()
    torch.manual_seed(0)
    split, bfloat16 = kerasseg.random_split(kerasseg.load_dataset(folder)), cpu_has("avx512_bf16")
    network = smp_unet(pretrained=True).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    dice, entropy = smp.losses.DiceLoss("binary"), nn.BCEWithLogitsLoss()
    start, done, steps, best, weights = time.monotonic(), 0.0, 0, -1.0, network.state_dict()
    for batches in epochs(split.train):
        network.train()
        for images, masks in batches:
            if (done := (time.monotonic() - start) / (60 * minutes)) >= 1:
                break
            shape = min(0.1 + done / WARMUP, (1 + math.cos(math.pi * done)) / 2)
            optimizer.param_groups[0]["lr"] = PEAK_RATE * shape
            output, target = (
                logits(network, images, bfloat16),
                torch.from_numpy(masks)[:, None].float(),
            )
            optimizer.zero_grad()
            (dice(output, target) + entropy(output, target)).backward()
            optimizer.step()
            steps += 1
        if done >= FIRST_SCORED and (val := score(network, split.val, bfloat16).dice) > best:
            best, weights = val, copy.deepcopy(network.state_dict())
        print(f"{done:.0%} of the time, {steps} steps, best validation Dice {best:.4f}", flush=True)
        if done >= 1:
            break
    network.load_state_dict(weights)
    test = score(network, split.test, bfloat16=False)
    write_json(result, {"minutes": minutes, "steps": steps, "val_dice": best, **asdict(test)})
    print(f"Test Dice {test.dice:.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), Path(sys.argv[3]))
