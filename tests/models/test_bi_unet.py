import keras
import numpy as np
import pytest
from numpy_network import Reference
from support import pixels, randomise

from kerasseg import SettingError, count
from kerasseg.layers import BiLevelRoutingAttention, DSConv
from kerasseg.models import BiUNet


@pytest.mark.parametrize(
    ("merge", "expand", "attention_in", "trainable"),
    [
        (True, False, "nowhere", 18_039_681),
        (False, True, "nowhere", 14_752_833),
        (False, False, "decoder", 16_140_673),
        (True, True, "nowhere", 18_040_641),
    ],
)
def test_the_parameters_of_table_4(merge, expand, attention_in, trainable):
    model = BiUNet(pixel_merge=merge, pixel_expand=expand, attention_in=attention_in)
    assert count(model).parameters == trainable


@pytest.mark.parametrize(
    ("attention_in", "sides"),
    [("encoder", [80, 40, 20]), ("decoder", [20, 40, 80]), ("both", [80, 40, 20, 40, 80])],
)
def test_the_places_of_table_5(attention_in, sides):
    layers = BiUNet((320, 320, 3), attention_in=attention_in, width=0.125).layers
    assert [x.output.shape[1] for x in layers if isinstance(x, BiLevelRoutingAttention)] == sides


@pytest.mark.parametrize("attention", [DSConv, keras.layers.DepthwiseConv2D(7, padding="same")])
def test_any_layer_takes_the_place_of_routing_attention(attention):
    def kinds(**arguments):
        return [type(layer) for layer in BiUNet((32, 32, 3), width=0.125, **arguments).layers]

    kind = attention if isinstance(attention, type) else type(attention)
    assert kinds(attention=attention) == [
        kind if own is BiLevelRoutingAttention else own for own in kinds()
    ]


def test_attention_that_changes_the_shape_is_refused():
    with pytest.raises(SettingError, match="must keep its input's shape"):
        BiUNet((32, 32, 3), width=0.125, attention=keras.layers.Dense(3))


def test_it_computes_the_authors_network_at_a_size_that_seven_does_not_divide():
    model, images = randomise(BiUNet((256, 80, 3), width=0.125)), pixels(1, 256, 80)
    net = Reference(model)
    x, skips = net.cbr(images / 255, "stem"), {}
    for stride in (2, 4, 8, 16):
        skips[stride // 2] = x
        x = net.cbr(net.pixel_merge(x, f"down{stride}"), f"encoder{stride}a")
        x = net.cbr(x, f"encoder{stride}b")
    x = net.bra(x, "encoder16_attention", heads=8, windows=7, top_k=16)
    for stride, routing in {8: (4, 7, 4), 4: (2, 7, 1), 2: None, 1: None}.items():
        x = np.concatenate([net.pixel_expand(x, f"up{stride}"), skips[stride]], -1)
        x = net.cbr(net.cbr(x, f"decoder{stride}a"), f"decoder{stride}b")
        x = net.bra(x, f"decoder{stride}_attention", *routing) if routing else x
    expected = net.conv(x, "classify")
    assert expected.std() > 0.1
    np.testing.assert_allclose(model.predict_on_batch(images), expected, atol=1e-4)
