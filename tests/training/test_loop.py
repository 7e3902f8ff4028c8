from dataclasses import replace

import keras
import numpy as np
import pytest
import tiny_recipe

import kerasseg
from kerasseg.training.loop import Store, train


@pytest.fixture
def build(lesions):
    data = kerasseg.load_dataset(lesions)

    def build(*callbacks, **settings):
        keras.utils.set_random_seed(0)
        return replace(tiny_recipe.recipe(data, **settings), callbacks=callbacks)

    return build


def run(recipe, folder):
    return train(recipe, Store(folder / "best.keras", folder / "state.npz"), seed=0).epochs


class Interrupt(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_train_batch_end(self, batch, logs=None):
        if (self.epoch, batch) == (2, 3):
            raise KeyboardInterrupt


class Scripted(keras.callbacks.Callback):
    """Dictates the validation Dice, and remembers the weights of each epoch."""

    def __init__(self, scores):
        super().__init__()
        self.scores, self.weights = scores, []

    def on_epoch_end(self, epoch, logs=None):
        logs["val_dice"] = self.scores[epoch]
        self.weights.append(self.model.get_weights())


@pytest.mark.every_backend
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(build, tmp_path):
    unbroken = build(epochs=4)
    expected = run(unbroken, tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        run(build(Interrupt(), epochs=4), tmp_path)
    resumed = build(epochs=4)
    history = run(resumed, tmp_path)
    assert [epoch["loss"] for epoch in history] == pytest.approx(
        [e["loss"] for e in expected], 1e-4
    )
    for ours, theirs in zip(resumed.model.get_weights(), unbroken.model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.every_backend
def test_the_best_epoch_is_kept_and_patience_stops_the_run(build, tmp_path, capsys):
    script = Scripted([0.2, 0.6, 0.5, 0.6, 0.9, 0.9])
    assert len(run(build(script, epochs=6, patience=2), tmp_path)) == 4
    best = kerasseg.load_model(tmp_path / "best.keras", {"Halve": tiny_recipe.Halve})
    for saved, second_epoch in zip(best.get_weights(), script.weights[1], strict=True):
        np.testing.assert_array_equal(saved, second_epoch)
    assert "best 0.6000 (epoch 2)" in capsys.readouterr().err.splitlines()[-1]
    assert len(run(build(epochs=6, patience=2), tmp_path)) == 4


def test_a_loss_that_is_not_finite_stops_the_run(build, tmp_path):
    with pytest.raises(kerasseg.ModelError, match="epoch 1"):
        run(build(rate=1e30), tmp_path)


def test_a_loss_that_turns_nan_leaves_the_best_model(build, tmp_path):
    def poison(epoch, logs):
        if epoch == 2:
            recipe.model.trainable_weights[0].assign(recipe.model.trainable_weights[0] * np.nan)

    recipe = build(keras.callbacks.LambdaCallback(on_epoch_begin=poison), epochs=4)
    with pytest.raises(kerasseg.ModelError, match=r"epoch 3.*best\.keras"):
        run(recipe, tmp_path)
    best = kerasseg.load_model(tmp_path / "best.keras", {"Halve": tiny_recipe.Halve})
    assert all(np.isfinite(weight).all() for weight in best.get_weights())


def test_keras_callbacks_see_the_validation_scores(build, tmp_path):
    stopper = keras.callbacks.EarlyStopping("val_loss", min_delta=9, patience=1)
    history = run(
        build(stopper, keras.callbacks.CSVLogger(tmp_path / "log.csv"), epochs=9), tmp_path
    )
    assert len(history) == 2
    assert str(history[1]["val_dice"]) in (tmp_path / "log.csv").read_text()


@pytest.mark.full
def test_tensorboard_gets_both_curves(build, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run(build(keras.callbacks.TensorBoard(tmp_path, write_graph=False)), tmp_path)
    for part in ("train", "validation"):
        events = EventAccumulator(str(tmp_path / part)).Reload().Tensors("epoch_dice")
        assert [event.step for event in events] == [0, 1]


def test_a_recipe_that_cannot_train_is_refused(build):
    recipe = build()
    images = keras.Input((32, 32, 3))
    for logits, cause in [
        (keras.layers.Conv2D(3, 1)(images), "predicts 3 classes but the data has 2"),
        (keras.layers.Conv2D(1, 1, activation="sigmoid")(images), "must return logits"),
        (keras.layers.Conv2D(1, 1, 2)(images), r"logits are \(16, 16\)"),
    ]:
        with pytest.raises(kerasseg.ModelError, match=cause):
            replace(recipe, model=keras.Model(images, logits))
    pooled = keras.Model(images, kerasseg.layers.AttentionRefinement(1)(images))
    with pytest.raises(kerasseg.SettingError, match="at least 2"):
        replace(recipe, model=pooled, batch_size=1)
