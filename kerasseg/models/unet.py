import keras

from kerasseg.errors import SettingError
from kerasseg.models.bi_unet import BiUNet
from kerasseg.models.blocks import (
    Shape,
    classify,
    image_input,
    join,
    normalise,
    pooled_encoder,
    two_convs,
    upsample,
)


def UNet(
    input_shape: Shape = (256, 256, 3), num_classes: int = 2, *, paper: str = "biunet"
) -> keras.Model:
    """U-Net (Ronneberger et al.), in the form that each paper compares with.

    It maps float (batch, H, W, 3) RGB in 0..255 to logits of the same height and width.

    Args:
        input_shape: (height, width, 3), with sides that are multiples of 16.
        num_classes: Counts the background. Two classes give one logit.
        paper: biunet is BiUNet without its three additions. bise_unet is half as wide, upsamples
            bilinearly, and has no skip at full size.

    >>> UNet((32, 48, 3), paper="bise_unet").output_shape
    (None, 32, 48, 1)
    """
    if paper == "biunet":
        plain = BiUNet(
            input_shape, num_classes, pixel_merge=False, pixel_expand=False, attention_in="nowhere"
        )
        return keras.Model(plain.inputs[0], plain.outputs[0], name="unet")
    if paper != "bise_unet":
        raise SettingError(f"paper must be biunet or bise_unet. Received: {paper!r}")
    images = image_input(input_shape, multiple=16)
    maps = pooled_encoder(normalise(images), base=32, bias=False)
    x = maps[16]
    for stride in (8, 4, 2):
        name = f"decoder{stride}"
        x = two_convs(join([upsample(x, f"{name}_up"), maps[stride]], name), 32 * stride, name)
    logits = upsample(classify(x, num_classes), "logits", dtype="float32")
    return keras.Model(images, logits, name="unet")
