"""Train smp's U-Net/MobileNetV2 in a plain PyTorch loop, from ImageNet weights.

    train_smp.py DATA --minutes 21.6 --result RESULT.json   then scores the test split
    train_smp.py DATA --steps 1100 --size 160               prints each validation Dice

It has EdgeUNet's split, augmentation, resizing and evaluator, and a cosine schedule.
"""

import argparse
import copy
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
from networks import SIZE, smp_unet
from torch import Tensor, nn

import kerasseg
from kerasseg.cores import cpu_has, in_parallel
from kerasseg.data.augmentation import STRONG
from kerasseg.evaluation.overlap import mean_dice
from kerasseg.evaluation.scores import score_dataset
from kerasseg.files import write_json
from kerasseg.resizing import resize_image, resize_mask
from kerasseg.workflows.backend import keep_freed_memory

BATCH_SIZE, WARMUP = 8, 0.03
# Scoring takes training time, and the early weights are never the best.
FIRST_SCORED, SCORINGS = 0.5, 12
Pairs = list[tuple[np.ndarray, np.ndarray]]


def logits(network: nn.Module, images: np.ndarray, bfloat16: bool) -> Tensor:
    pixels = torch.from_numpy(images).float() / 255
    x = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.autocast("cpu", enabled=bfloat16):
        return network(x.permute(0, 3, 1, 2)).float()


def resized(data: kerasseg.Dataset, side: int) -> Pairs:
    size = side, side
    return in_parallel(lambda x: (resize_image(x.image, size), resize_mask(x.mask, size)), data)


@torch.no_grad()
def validate(network: nn.Module, pairs: Pairs, bfloat16: bool) -> float:
    """Score at the network's size, as kerasseg does in training."""
    images, masks = map(np.stack, zip(*pairs, strict=True))
    batches = np.array_split(images, len(images) // BATCH_SIZE)
    found = torch.cat([logits(network.eval(), batch, bfloat16)[:, 0] > 0 for batch in batches])
    return float(np.mean(list(map(mean_dice, masks, found.numpy().view(np.uint8)))))


def weakened(strength: float) -> kerasseg.Augmentation:
    """Short runs may learn faster from less than the strong augmentation."""
    ranges = ("rotation", "shift", "contrast", "brightness", "saturation", "tint", "blur")
    scaled = {name: strength * getattr(STRONG, name) for name in ranges}
    return replace(STRONG, zoom=STRONG.zoom**strength, stretch=STRONG.stretch**strength, **scaled)


def batches(pairs: Pairs, options: argparse.Namespace) -> Iterator[tuple[np.ndarray, ...]]:
    rng, augmentation = np.random.default_rng(options.seed), weakened(options.strength)
    while True:
        order = rng.permutation(len(pairs))[: len(pairs) // BATCH_SIZE * BATCH_SIZE]
        for chosen in order.reshape(-1, BATCH_SIZE):
            changed = (augmentation(*pairs[index], rng) for index in chosen)
            yield tuple(map(np.stack, zip(*changed, strict=True)))


def main(options: argparse.Namespace) -> None:
    keep_freed_memory()
    torch.manual_seed(options.seed)
    split = kerasseg.random_split(kerasseg.load_dataset(options.data), as_published=True)
    train, val = resized(split.train, options.size), resized(split.val, options.size)
    network = smp_unet(pretrained=True).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    dice, entropy = smp.losses.DiceLoss("binary"), nn.BCEWithLogitsLoss()
    group = 1 if options.per_image else BATCH_SIZE
    start, done, due, best = time.monotonic(), 0.0, FIRST_SCORED, -1.0
    bfloat16, weights = cpu_has("avx512_bf16"), network.state_dict()
    for steps, (images, masks) in enumerate(batches(train, options), 1):
        shape = min(0.1 + done / WARMUP, (1 + math.cos(math.pi * done)) / 2)
        optimizer.param_groups[0]["lr"] = options.rate * shape
        output = logits(network.train(), images, bfloat16)
        target = torch.from_numpy(masks)[:, None].float()
        optimizer.zero_grad()
        overlaps = list(map(dice, output.split(group), target.split(group)))
        (torch.stack(overlaps).mean() + entropy(output, target)).backward()
        optimizer.step()
        minutes = (time.monotonic() - start) / 60
        done = steps / options.steps if options.steps else minutes / options.minutes
        if done >= min(due, 1):
            due, score = due + 1 / SCORINGS, validate(network, val, bfloat16)
            if score > best:
                best, weights = score, copy.deepcopy(network.state_dict())
            print(f"Step {steps}  val Dice {score:.4f}", flush=True)
        if done >= 1:
            break
    if options.result:
        network.load_state_dict(weights)
        network.eval().requires_grad_(False)
        segmenter = kerasseg.Segmenter(
            lambda x: logits(network, x, False).permute(0, 2, 3, 1), size=(options.size,) * 2
        )
        test = asdict(score_dataset(segmenter, split.test))
        write_json(options.result, {"minutes": minutes, "steps": steps, "val_dice": best, **test})
        print(f"Test Dice {test['dice']:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--minutes", type=float)
    length.add_argument("--steps", type=int)
    parser.add_argument("--size", type=int, default=SIZE)
    parser.add_argument("--rate", type=float, default=1e-3)
    parser.add_argument("--strength", type=float, default=1, help="of the augmentation, up to 1")
    parser.add_argument("--per-image", action="store_true", help="Dice loss for each image")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--result", type=Path)
    main(parser.parse_args())
