import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerasseg import metrics
from kerasseg.evaluation.image_scores import score_image

pytestmark = pytest.mark.every_backend


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([1, 2, 5]))
def test_metrics_agree_with_the_evaluator_over_uneven_batches(seed, channels):
    rng = np.random.default_rng(seed)
    # Maps this small often lack a class, or have no object at all.
    masks = rng.choice([0, 0, *range(max(2, channels)), 255], (7, 2, 2)).astype("uint8")
    logits = rng.normal(-0.5, 1, (7, 2, 2, channels)).astype("float32")
    predictions = (logits[..., 0] > 0 if channels == 1 else logits.argmax(-1)).astype("uint8")
    scores = [score_image("", *pair) for pair in zip(masks, predictions, strict=True)]
    for metric in (metrics.Dice(), metrics.IoU()):
        metric.update_state(masks[:5], logits[:5])
        metric.update_state(masks[5:], logits[5:])
        expected = np.mean([getattr(score, metric.name) for score in scores])
        assert float(metric.result()) == pytest.approx(expected, abs=1e-6)
