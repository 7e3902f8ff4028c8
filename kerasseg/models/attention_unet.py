import keras

from kerasseg.layers import stock
from kerasseg.models.blocks import (
    Shape,
    Tensor,
    classify,
    conv_bn_relu,
    image_input,
    join,
    pooled_encoder,
    to_unit_range,
    two_convs,
)


def AttentionUNet(input_shape: Shape = (224, 224, 3), num_classes: int = 2) -> keras.Model:
    """Attention U-Net (Oktay et al.) as the BiUNet paper sizes it: each skip passes a gate.

    It maps float (batch, H, W, 3) RGB in 0..255, with sides that are multiples of 16, to logits
    of the same height and width. `num_classes` counts the background; two give one logit.

    >>> AttentionUNet((32, 48, 3)).output_shape
    (None, 32, 48, 1)
    """
    images = image_input(input_shape, multiple=16)
    maps = pooled_encoder(to_unit_range(images), base=64, bias=True)
    x = maps[16]
    for stride in (8, 4, 2, 1):
        name, filters = f"decoder{stride}", 64 * stride
        x = keras.layers.UpSampling2D(name=f"{name}_nearest")(x)
        x = conv_bn_relu(x, filters, 3, f"{name}_up", bias=True)
        x = join([_gate(maps[stride], x, f"{name}_gate"), x], name)
        x = two_convs(x, filters, name, bias=True)
    return keras.Model(images, classify(x, num_classes), name="attention_unet")


def _gate(skip: Tensor, guide: Tensor, name: str) -> Tensor:
    def project(x: Tensor, filters: int, part: str) -> Tensor:
        x = stock.convolution(filters, 1, f"{name}_{part}_conv", use_bias=True)(x)
        return stock.batch_norm(f"{name}_{part}_norm")(x)

    half = skip.shape[-1] // 2
    x = keras.layers.Add(name=f"{name}_add")(
        [project(guide, half, "guide"), project(skip, half, "skip")]
    )
    x = project(keras.layers.ReLU(name=f"{name}_relu")(x), 1, "score")
    weights = keras.layers.Activation("sigmoid", name=f"{name}_sigmoid")(x)
    return keras.layers.Multiply(name=name)([skip, weights])
