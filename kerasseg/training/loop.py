"""Run a recipe through `model.fit`, keeping the best model and a checkpoint to resume from."""

import json
import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from kerasseg import metrics
from kerasseg.errors import ModelError
from kerasseg.progress import duration, say
from kerasseg.saving import save_model
from kerasseg.training.batches import Epochs
from kerasseg.training.checkpoint import restore_checkpoint, save_checkpoint
from kerasseg.training.distribution import OneDevice
from kerasseg.training.history import History, best_epoch, is_finished
from kerasseg.training.kernels import fast_kernels
from kerasseg.training.recipe import Recipe
from kerasseg.training.validation import Validator

_ONE_DEVICE = OneDevice()
_WRITERS = (keras.callbacks.TensorBoard, keras.callbacks.CSVLogger, keras.callbacks.ModelCheckpoint)


@dataclass(frozen=True)
class Store:
    """Where the best model by validation Dice goes, and the state after each epoch."""

    best: Path
    checkpoint: Path


@dataclass(frozen=True)
class Trained:
    epochs: History
    predicts_nothing: bool


def train(
    recipe: Recipe, store: Store | None, seed: int, devices: OneDevice = _ONE_DEVICE
) -> Trained:
    """Train, from the store's checkpoint if it exists. With no store, write and print nothing."""
    model, validator, (epochs, _) = recipe.model, Validator(recipe), recipe.length()
    saved = store.checkpoint.read_bytes() if store and store.checkpoint.exists() else b""
    with devices.building():
        model.compile(recipe.optimizer, recipe.loss, metrics=[metrics.Dice()])
        # Left to the first step, this would make TensorFlow trace that step twice.
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        saved = devices.gather(saved)[0]
        history = restore_checkpoint(saved, model) if saved else []
    if not is_finished(history, epochs, recipe.patience):
        if history and store:
            say(f"Resuming after epoch {len(history)}.")
        batches = recipe.training_batches(seed, devices.shard)
        # Inside Keras's loader, an augmentation's error would lose its place.
        batches.batch(0, 0)
        callbacks = [
            _SeedTorch(seed),
            _Validate(validator, devices, store),
            *(x for x in recipe.callbacks if store or not isinstance(x, _WRITERS)),
            _Keeper(recipe, validator, history, store, devices),
        ]
        with devices.fitting(model), fast_kernels(model, recipe.batch_size == devices.replicas):
            model.fit(
                Epochs(batches, range(len(history), epochs)),
                steps_per_epoch=len(batches),
                initial_epoch=len(history),
                epochs=epochs,
                callbacks=callbacks,
                shuffle=False,
                verbose=0,
            )
    if store:
        validator.model.load_weights(store.best)
    return Trained(history, bool(store) and validator.predicts_nothing())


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


class _Validate(keras.callbacks.Callback):
    """Add the chief's validation scores to the logs, so that all workers decide alike."""

    def __init__(self, validator: Validator, devices: OneDevice, store: Store | None) -> None:
        super().__init__()
        self.validator, self.devices, self.store = validator, devices, store

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        weights, scores = self.model.get_weights(), {}
        if not (math.isfinite(logs["loss"]) and all(np.isfinite(x).all() for x in weights)):
            best = self.store.best if self.store and self.store.best.exists() else None
            raise ModelError(
                f"The loss became NaN or infinite in epoch {epoch + 1}. Lower the learning rate."
                + (f" The best model so far is {best}." if best else "")
            )
        if self.devices.shard[0] == 0:
            with self.devices.alone():
                self.validator.model.set_weights(weights)
                scores = self.validator.scores()
        logs.update(json.loads(self.devices.gather(json.dumps(scores).encode())[0]))


class _Keeper(keras.callbacks.Callback):
    """After each epoch: record it, save, print the time left, and stop when patience runs out."""

    def __init__(
        self,
        recipe: Recipe,
        validator: Validator,
        history: History,
        store: Store | None,
        devices: OneDevice,
    ) -> None:
        super().__init__()
        self.validator, self.history, self.store = validator, history, store
        self.epochs, self.patience = recipe.length()[0], recipe.patience
        self.alone, self.clock = devices.alone, time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        now = time.monotonic()
        scores = {name: float(value) for name, value in logs.items() if np.ndim(value) == 0}
        self.history.append({**scores, "seconds": now - self.clock})
        self.clock = now
        if self.store:
            # The model goes first: if the checkpoint is then lost, the epoch only runs again.
            if best_epoch(self.history) == epoch:
                with self.alone():
                    save_model(self.validator.model, self.store.best, self.validator.metadata)
            save_checkpoint(self.store.checkpoint, self.model, self.history)
            say(self._progress())
        if is_finished(self.history, self.epochs, self.patience):
            self.model.stop_training = True

    def _progress(self) -> str:
        done, last, best = len(self.history), self.history[-1], best_epoch(self.history)
        pace = statistics.median_low(epoch["seconds"] for epoch in self.history[-5:])
        return (
            f"Epoch {done}/{self.epochs}  loss {last['loss']:.4f}  "
            f"val Dice {last['val_dice']:.4f}  "
            f"best {self.history[best]['val_dice']:.4f} (epoch {best + 1})  "
            f"{duration(last['seconds'])}, {duration(pace * (self.epochs - done))} left"
        )
