"""Run a recipe through `model.fit`, keeping the best model and a checkpoint to resume from."""

import math
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

import keras

from kerasseg import graph, metrics
from kerasseg.errors import ModelError
from kerasseg.evaluation.overlap import mean_dice
from kerasseg.progress import duration, say
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.saving import float32_copy, save_model
from kerasseg.training.batches import Batches, Epochs
from kerasseg.training.checkpoint import restore_checkpoint, save_checkpoint
from kerasseg.training.history import History, best_epoch, is_finished
from kerasseg.training.kernels import fast_kernels
from kerasseg.training.recipe import Recipe


def train(recipe: Recipe, *, best: Path, checkpoint: Path, seed: int) -> History:
    """Train, from `checkpoint` if it exists. The best model by validation Dice goes to `best`."""
    model, size = recipe.model, graph.input_size(recipe.model)
    model.compile(recipe.optimizer, recipe.loss, metrics=[metrics.Dice()])
    history = restore_checkpoint(checkpoint, model) if checkpoint.exists() else []
    if is_finished(history, recipe.epochs, recipe.patience):
        return history
    if history:
        say(f"Resuming after epoch {len(history)}.")
    batched = partial(
        Batches,
        size=size,
        batch_size=recipe.batch_size,
        resize=recipe.resize,
        mask_resize=recipe.mask_resize,
    )
    batches = batched(
        recipe.split.train,
        shuffle=True,
        augmentation=recipe.augmentation,
        crops=recipe.crops,
        seed=seed,
    )
    keeper = _Keeper(recipe, history, best, checkpoint)
    scoring = (
        [_ValidateInTiles(recipe, keeper.copy, keeper.metadata.tile_overlap)]
        if recipe.crops
        else []
    )
    with fast_kernels(model):
        model.fit(
            Epochs(batches, range(len(history), recipe.epochs)),
            steps_per_epoch=len(batches),
            validation_data=None if scoring else batched(recipe.split.val),
            initial_epoch=len(history),
            epochs=recipe.epochs,
            callbacks=[_SeedTorch(seed), *scoring, *recipe.callbacks, keeper],
            shuffle=False,
            verbose=0,
        )
    return history


class _SeedTorch(keras.callbacks.Callback):
    """On torch, Keras's dropout draws from the global generator, which no checkpoint holds."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        # Not sooner: starting the data loader draws from the generator too.
        if batch == 0 and keras.backend.backend() == "torch":
            import torch

            torch.manual_seed(hash((self.seed, self.epoch)))


class _ValidateInTiles(keras.callbacks.Callback):
    """Log the validation Dice of whole images, segmented as the device will segment them."""

    def __init__(self, recipe: Recipe, copy: keras.Model, overlap: int | None) -> None:
        super().__init__()
        self.copy, self.segmenter = copy, Segmenter(copy, tile_overlap=overlap)
        self.samples = [(sample.image, sample.mask) for sample in recipe.split.val]

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.copy.set_weights(self.model.get_weights())
        logs["val_dice"] = statistics.fmean(
            mean_dice(mask, self.segmenter(image)) for image, mask in self.samples
        )


class _Keeper(keras.callbacks.Callback):
    """After each epoch: record it, save, print the time left, and stop when patience runs out."""

    def __init__(self, recipe: Recipe, history: History, best: Path, checkpoint: Path) -> None:
        super().__init__()
        self.recipe, self.history, self.best, self.checkpoint = recipe, history, best, checkpoint
        self.copy = float32_copy(recipe.model)
        self.metadata = recipe.metadata()
        self.clock = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise ModelError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}. Lower the learning rate."
            )
        now = time.monotonic()
        scores = {name: float(value) for name, value in logs.items()}
        self.history.append({**scores, "seconds": now - self.clock})
        self.clock = now
        # The model goes first: if the checkpoint is then lost, the epoch only runs again.
        if best_epoch(self.history) == epoch:
            self.copy.set_weights(self.recipe.model.get_weights())
            save_model(self.copy, self.best, self.metadata)
        save_checkpoint(self.checkpoint, self.model, self.history)
        say(self._progress())
        if is_finished(self.history, self.recipe.epochs, self.recipe.patience):
            self.model.stop_training = True

    def _progress(self) -> str:
        done, last, best = len(self.history), self.history[-1], best_epoch(self.history)
        pace = statistics.median_low(epoch["seconds"] for epoch in self.history[-5:])
        return (
            f"Epoch {done}/{self.recipe.epochs}  loss {last['loss']:.4f}  "
            f"val Dice {last['val_dice']:.4f}  "
            f"best {self.history[best]['val_dice']:.4f} (epoch {best + 1})  "
            f"{duration(last['seconds'])}, {duration(pace * (self.recipe.epochs - done))} left"
        )
