import keras

from kerasseg.models.bise_paths import decode
from kerasseg.models.blocks import Shape, Tensor, conv_bn_relu, image_input, join, normalise

# By stride: the growth width, the layers and the output width.
_STAGES = {4: (32, 4, 64), 8: (64, 4, 128), 16: (64, 8, 128), 32: (128, 4, 256)}


def HarDNet(input_shape: Shape = (256, 256, 3), num_classes: int = 2) -> keras.Model:
    """The BiSe-UNet paper's HarDNet baseline. It is not HarDNet-68 or HarDNet-MSEG.

    It maps float (batch, H, W, 3) RGB in 0..255, with sides that are multiples of 32, to logits
    of the same height and width. `num_classes` counts the background; two give one logit.

    >>> HarDNet((64, 96, 3)).output_shape
    (None, 64, 96, 1)
    """
    images = image_input(input_shape, multiple=32)
    x = conv_bn_relu(conv_bn_relu(normalise(images), 32, 3, "stem_a", strides=2), 32, 3, "stem_b")
    maps = {}
    for stride, (growth, depth, filters) in _STAGES.items():
        name = f"stage{stride}"
        x = conv_bn_relu(_harmonic(x, growth, depth, name), filters, 1, f"{name}_squeeze")
        x = maps[stride] = conv_bn_relu(x, filters, 3, f"{name}_down", strides=2)
    logits = decode(x, [maps[16], maps[8], maps[4]], num_classes, separable=False)
    return keras.Model(images, logits, name="hardnet")


def _harmonic(x: Tensor, growth: int, depth: int, name: str) -> Tensor:
    layers: dict[int, Tensor] = {}
    for index in range(1, depth + 1):
        sources = [layers[index - back] for back in (1, 2, 4) if back < index] or [x]
        layers[index] = conv_bn_relu(join(sources, f"{name}_{index}"), growth, 3, f"{name}_{index}")
    return join([layers[index] for index in (1, 2, 4, 8) if index <= depth], name)
