import keras

from kerasseg.layers import stock
from kerasseg.models.bise_paths import context_path, refine, spatial_detail
from kerasseg.models.blocks import (
    Shape,
    Tensor,
    classify,
    conv_bn_relu,
    image_input,
    join,
    normalise,
    upsample,
)


def BiSeNet(input_shape: Shape = (256, 256, 3), num_classes: int = 2) -> keras.Model:
    """BiSeNet (Yu et al.) as the BiSe-UNet paper builds it: its two paths, fused at 1/8.

    It maps float (batch, H, W, 3) RGB in 0..255, with sides that are multiples of 32, to logits
    of the same height and width. `num_classes` counts the background; two give one logit.

    >>> BiSeNet((64, 96, 3)).output_shape
    (None, 64, 96, 1)
    """
    images = image_input(input_shape, multiple=32)
    pixels = normalise(images)
    _, _, x16, x32 = context_path(pixels)
    x = _fuse(spatial_detail(pixels), upsample(refine(x16, x32), "refined_up"))
    x = classify(conv_bn_relu(x, 64, 3, "head"), num_classes)
    return keras.Model(images, upsample(x, "logits", 8, dtype="float32"), name="bisenet")


def _fuse(spatial: Tensor, context: Tensor) -> Tensor:
    features = conv_bn_relu(join([spatial, context], "fuse"), 128, 1, "fuse")
    x = keras.layers.GlobalAveragePooling2D(keepdims=True, name="fuse_pool")(features)
    x = stock.convolution(32, 1, "fuse_squeeze", use_bias=True)(x)
    x = stock.convolution(128, 1, "fuse_excite", use_bias=True)(
        keras.layers.ReLU(name="fuse_squeeze_relu")(x)
    )
    gate = keras.layers.Activation("sigmoid", name="fuse_sigmoid")(x)
    gated = keras.layers.Multiply(name="fuse_multiply")([features, gate])
    return keras.layers.Add(name="fuse_add")([gated, features])
