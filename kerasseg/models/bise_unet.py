import keras

from kerasseg.layers import AttentionRefinement, DSConv
from kerasseg.models.blocks import (
    Shape,
    Tensor,
    classify,
    conv_bn_relu,
    image_input,
    normalise,
    upsample,
)


def BiSeUNet(
    input_shape: Shape = (256, 256, 3),
    num_classes: int = 2,
    *,
    spatial_path: bool = True,
    separable_encoder: bool = False,
    separable_decoder: bool = True,
) -> keras.Model:
    """BiSe-UNet (Hossain and Brattain): a context path, a spatial path and a DSConv decoder.

    It maps float (batch, H, W, 3) RGB in 0..255 to logits of the same height and width.
    Two things differ from a PyTorch build of the paper. Stride-2 convolutions pad as Keras's
    "same" does. The head's 1x1 convolution runs before the first of its two resizes: they
    commute, so the function is the same, and the resize has one channel in place of 64.

    Args:
        input_shape: (height, width, 3), with sides that are multiples of 32.
        num_classes: Counts the background. Two classes give one logit.
        spatial_path: Fuse the shallow path at 1/8. False is the network of the paper's Table 1.
        separable_encoder: Use DSConv in the context path's stages from 1/4 to 1/32.
        separable_decoder: Use DSConv in the decoder, in place of dense 3x3 convolutions.

    >>> BiSeUNet((64, 96, 3), num_classes=4).output_shape
    (None, 64, 96, 4)
    """
    images = image_input(input_shape, multiple=32)
    pixels = normalise(images)
    x4, x8, x16, x32 = _context_path(pixels, separable_encoder)
    detail = _fuse(x8, _spatial_path(pixels)) if spatial_path else x8
    x = _decode(x32, _refine(x16, x32), 128, separable_decoder, "decoder16")
    x = _decode(x, detail, 128, separable_decoder, "decoder8")
    x = _decode(x, x4, 64, separable_decoder, "decoder4")
    x = upsample(classify(x, num_classes), "logits2", dtype="float32")
    return keras.Model(images, upsample(x, "logits", dtype="float32"), name="bise_unet")


def _block(x: Tensor, filters: int, separable: bool, name: str, strides: int = 1) -> Tensor:
    if separable:
        return DSConv(filters, strides, name=name)(x)
    return conv_bn_relu(x, filters, 3, name, strides)


def _context_path(x: Tensor, separable: bool) -> list[Tensor]:
    features = []
    for stride, filters in {2: 32, 4: 64, 8: 128, 16: 128, 32: 256}.items():
        light = separable and stride > 2
        x = _block(x, filters, light, f"context{stride}a", strides=2)
        x = _block(x, filters, light, f"context{stride}b")
        features.append(x)
    return features[1:]


def _spatial_path(x: Tensor) -> Tensor:
    x = conv_bn_relu(x, 32, 7, "spatial2", strides=2)
    x = conv_bn_relu(x, 32, 3, "spatial4", strides=2)
    x = conv_bn_relu(x, 32, 3, "spatial8", strides=2)
    return conv_bn_relu(x, 32, 1, "spatial_projection")


def _fuse(x8: Tensor, spatial: Tensor) -> Tensor:
    return conv_bn_relu(keras.layers.Concatenate(name="fuse")([x8, spatial]), 128, 1, "fuse")


def _refine(x16: Tensor, x32: Tensor) -> Tensor:
    mean = keras.layers.GlobalAveragePooling2D(keepdims=True, name="global_pool")(x32)
    x = keras.layers.Add(name="refine32")(
        [AttentionRefinement(256, name="arm32")(x32), conv_bn_relu(mean, 256, 1, "global")]
    )
    x = upsample(conv_bn_relu(x, 128, 1, "reduce"), "reduce_up")
    x = keras.layers.Add(name="refine16")([AttentionRefinement(128, name="arm16")(x16), x])
    return conv_bn_relu(x, 128, 1, "refined")


def _decode(x: Tensor, skip: Tensor, filters: int, separable: bool, name: str) -> Tensor:
    x = keras.layers.Concatenate(name=f"{name}_join")([upsample(x, f"{name}_up"), skip])
    return _block(x, filters, separable, name)
