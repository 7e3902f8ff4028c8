from itertools import pairwise

import numpy as np
import pytest
from numpy_network import Reference, upsample
from support import pixels, randomise

from kerasseg import count
from kerasseg.models import BiSeUNet


@pytest.mark.parametrize(
    ("switches", "trainable"),
    [
        ({"spatial_path": False}, 2_509_153),
        ({"spatial_path": False, "separable_decoder": False}, 3_253_665),
        ({"spatial_path": False, "separable_encoder": True}, 1_225_025),
    ],
)
def test_parameter_counts(switches, trainable):
    assert count(BiSeUNet(**switches)).parameters == trainable


def test_a_separable_encoder_replaces_the_eight_convolutions_from_a_quarter_down():
    widths = [32, 64, 64, 128, 128, 128, 128, 256, 256]
    saved = sum(9 * a * b - (9 * a + 2 * a + a * b) for a, b in pairwise(widths))
    assert count(BiSeUNet(separable_encoder=True)).parameters == 2_554_305 - saved


@pytest.mark.every_backend
def test_it_computes_the_papers_network():
    model, images = randomise(BiSeUNet((64, 96, 3))), pixels(1, 64, 96)
    net = Reference(model)
    x = normalised = (images / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    maps = {}
    for stride in (2, 4, 8, 16, 32):
        x = maps[stride] = net.cbr(net.cbr(x, f"context{stride}a", 2), f"context{stride}b")
    x = net.arm(maps[32], "arm32") + net.cbr(maps[32].mean(axis=(1, 2), keepdims=True), "global")
    refined = net.cbr(upsample(net.cbr(x, "reduce")) + net.arm(maps[16], "arm16"), "refined")
    x = normalised
    for stride in (2, 4, 8):
        x = net.cbr(x, f"spatial{stride}", 2)
    fused = net.cbr(np.concatenate([maps[8], net.cbr(x, "spatial_projection")], -1), "fuse")
    x = maps[32]
    for stride, skip in ((16, refined), (8, fused), (4, maps[4])):
        x = net.ds_conv(np.concatenate([upsample(x), skip], -1), f"decoder{stride}")
    expected = upsample(net.conv(upsample(x), "classify"))
    assert expected.std() > 0.1
    np.testing.assert_allclose(model.predict_on_batch(images), expected, atol=1e-4)
