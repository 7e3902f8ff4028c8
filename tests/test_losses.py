import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from kerasseg import SettingError, losses

pytestmark = pytest.mark.every_backend


def reference(masks, logits):
    """Return the Dice and cross-entropy losses by a loop over images and classes."""
    if logits.shape[-1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
    dices, entropies = [], []
    for mask, scores in zip(masks, logits, strict=True):
        ids, p = mask[mask != 255], special.softmax(scores[mask != 255].astype(float), axis=-1)
        entropies.append(-np.log(p[np.arange(len(ids)), ids]).mean())
        for k in range(1, p.shape[1]):
            total = p[:, k].sum() + (ids == k).sum()
            dices.append(1 - (2 * p[ids == k, k].sum() + 1e-6) / (total + 1e-6))
    return np.mean(dices), np.mean(entropies)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([1, 2, 4]), st.booleans())
def test_losses_match_a_plain_loop(seed, channels, trailing_axis):
    rng = np.random.default_rng(seed)
    masks = rng.choice([*range(max(2, channels)), 255], (3, 6, 5)).astype("uint8")
    logits = rng.normal(0, 3, (3, 6, 5, channels)).astype("float32")
    dice, entropy = reference(masks, logits)
    masks = masks[..., None] if trailing_axis else masks
    assert float(losses.Dice()(masks, logits)) == pytest.approx(dice, abs=1e-5)
    assert float(losses.Crossentropy()(masks, logits)) == pytest.approx(entropy, abs=1e-5)
    both = losses.DiceCrossentropy(0.3, 2.0)(masks, logits)
    assert float(both) == pytest.approx(0.3 * dice + 2 * entropy, abs=1e-4)


def test_a_wholly_ignored_image_costs_nothing():
    loss = losses.DiceCrossentropy()(np.full((1, 4, 4), 255), np.ones((1, 4, 4, 1), "float32"))
    assert float(loss) == 0


def test_huge_logits_stay_finite():
    loss = losses.Crossentropy()(np.zeros((1, 2, 2)), np.full((1, 2, 2, 1), 1e4, "float32"))
    assert float(loss) == pytest.approx(1e4)


def test_a_loss_keeps_its_settings_when_saved():
    loss = losses.DiceCrossentropy(0.2, 0.7, ignore=9)
    copy = keras.losses.deserialize(keras.losses.serialize(loss))
    assert (copy.dice_weight, copy.crossentropy_weight, copy.ignore) == (0.2, 0.7, 9)


def test_bad_arguments_are_refused():
    with pytest.raises(SettingError, match="dice_weight=-1"):
        losses.DiceCrossentropy(-1)
    with pytest.raises(SettingError, match="not one-hot"):
        losses.Dice()(np.zeros((1, 4, 4, 3)), np.zeros((1, 4, 4, 3)))


def test_boundary_weight_favours_errors_near_an_outline():
    masks = np.zeros((1, 32, 64), "uint8")
    masks[..., :32] = 1
    loss, right = (
        losses.Crossentropy(boundary_weight=5),
        60 * masks[..., None].astype("float32") - 30,
    )

    def cost(column, masks=masks):
        logits = right.copy()
        logits[0, 16, column] *= -1
        return float(loss(masks, logits))

    # The 20 px window around column 32 is 47.5% foreground, and around column 50 it has none.
    assert cost(32) / cost(50) == pytest.approx(1 + 5 * 0.475, rel=1e-3)
    assert cost(0) == pytest.approx(cost(50), rel=1e-3)
    beside_ignored = np.where(masks == 1, masks, 255)
    assert cost(31, beside_ignored) == pytest.approx(cost(5, beside_ignored), rel=1e-3)


def test_the_biunet_authors_loss():
    rng = np.random.default_rng(0)
    masks = rng.random((3, 6, 5)) < np.reshape([0, 0.2, 0.7], (3, 1, 1))
    logits = rng.normal(0, 3, masks.shape).astype("float32")
    p = special.expit(logits.astype(float))
    entropy = -(np.log(p[masks]).mean() + np.log1p(-p[~masks]).mean()) / 2
    dice = 1 - (2 * (p * masks).sum((1, 2)) + 4e-5) / ((p**2 + masks).sum((1, 2)) + 4e-5)
    loss = losses.DiceCrossentropy(squared=True, balanced=True)
    loss = type(loss).from_config(loss.get_config())
    expected = (entropy + dice.mean()) / 2
    assert float(loss(masks.astype("uint8"), logits[..., None])) == pytest.approx(
        expected, abs=1e-5
    )
