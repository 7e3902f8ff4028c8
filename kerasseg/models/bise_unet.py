import keras

from kerasseg.models.bise_paths import context_path, decode, refine, spatial_detail
from kerasseg.models.blocks import Shape, conv_bn_relu, image_input, join, normalise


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
    x4, x8, x16, x32 = context_path(pixels, separable_encoder)
    if spatial_path:
        x8 = conv_bn_relu(join([x8, spatial_detail(pixels)], "fuse"), 128, 1, "fuse")
    logits = decode(x32, [refine(x16, x32), x8, x4], num_classes, separable_decoder)
    return keras.Model(images, logits, name="bise_unet")
