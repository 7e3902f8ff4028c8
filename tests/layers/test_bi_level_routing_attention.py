import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy_network import Reference
from scipy import special
from support import randomise

from kerasseg import SettingError
from kerasseg.layers import BiLevelRoutingAttention

pytestmark = pytest.mark.every_backend


def around(sides=(None, None), **arguments):
    inputs = keras.Input((*sides, 8))
    return randomise(keras.Model(inputs, BiLevelRoutingAttention(name="bra", **arguments)(inputs)))


def maps(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 8)).astype("float32")


@settings(max_examples=10)
@given(st.integers(1, 17), st.integers(1, 17), st.integers(1, 7), st.integers(1, 9))
def test_it_matches_a_loop_over_windows(height, width, windows, top_k):
    model, x = around(num_heads=2, windows=windows, top_k=top_k), maps(2, height, width)
    expected = Reference(model).bra(x, "bra", 2, windows, top_k)
    np.testing.assert_allclose(keras.ops.convert_to_numpy(model(x)), expected, atol=1e-5)


@pytest.mark.parametrize("xla", [False, True])
def test_one_compiled_model_takes_any_batch_and_any_sides(xla):
    if xla and keras.backend.backend() == "torch":
        pytest.skip("XLA is not torch's compiler")
    model = around(num_heads=4, top_k=4)
    model.compile(jit_compile=xla)
    # At 16x16, a grid of 7 windows of 3 pixels has a whole row and column of padding.
    for shape in [(1, 14, 21), (3, 16, 16), (2, 9, 20), (5, 3, 2)]:
        expected = Reference(model).bra(maps(*shape), "bra", 4, 7, 4)
        np.testing.assert_allclose(model.predict_on_batch(maps(*shape)), expected, atol=1e-5)


def test_with_every_window_it_is_full_attention():
    model, x = around((10, 9), num_heads=2, windows=4, top_k=16), maps(1, 10, 9)
    net = Reference(model)
    q, k, v = np.split(net.conv(x, "bra_qkv"), 3, axis=-1)
    heads = [part.reshape(90, 2, 4) for part in (q, k, v)]
    weights = special.softmax(np.einsum("ihc,jhc->hij", *heads[:2]) / np.sqrt(8), axis=-1)
    attended = np.einsum("hij,jhc->ihc", weights, heads[2]).reshape(x.shape)
    expected = net.conv(attended + net.depthwise(v, "bra_local"), "bra_project")
    np.testing.assert_allclose(model.predict_on_batch(x), expected, atol=1e-5)


def test_images_of_a_batch_never_mix():
    model, x = around((16, 12), top_k=2), maps(3, 16, 12)
    alone = model.predict_on_batch(x[1:2])
    x[0], x[2] = np.nan, 100
    np.testing.assert_allclose(model.predict_on_batch(x)[1:2], alone, atol=1e-5)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_it_trains_in_mixed_precision_where_whole_windows_are_padding(policy):
    model, x = around((16, 16), top_k=49, dtype=policy), maps(2, 16, 16)
    outputs = model(x)
    assert keras.backend.standardize_dtype(outputs.dtype) == policy.removeprefix("mixed_")
    outputs = keras.ops.convert_to_numpy(keras.ops.cast(outputs, "float32"))
    np.testing.assert_allclose(outputs, Reference(model).bra(x, "bra", 1, 7, 49), atol=0.15)
    model.compile(keras.optimizers.SGD(0.05), "mse")
    losses = [model.train_on_batch(x, x) for _ in range(3)]
    assert losses[2] < losses[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"num_heads": 3}, "num_heads=3, channels=8"), ({"top_k": 0}, "top_k=0")],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(SettingError, match=cause):
        around(**arguments)
