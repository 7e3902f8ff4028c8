import keras

from kerasseg.models.blocks import (
    Shape,
    classify,
    image_input,
    join,
    pooled_encoder,
    to_unit_range,
    two_convs,
    upsample,
)


def UNetPlusPlus(input_shape: Shape = (224, 224, 3), num_classes: int = 2) -> keras.Model:
    """UNet++ (Zhou et al.) as the BiUNet paper sizes it: nested dense skips and one head.

    It maps float (batch, H, W, 3) RGB in 0..255, with sides that are multiples of 16, to logits
    of the same height and width. `num_classes` counts the background; two give one logit.

    >>> UNetPlusPlus((32, 48, 3)).output_shape
    (None, 32, 48, 1)
    """
    images = image_input(input_shape, multiple=16)
    maps = pooled_encoder(to_unit_range(images), base=64, bias=True)
    below = [maps[16]]
    for stride in (8, 4, 2, 1):
        row = [maps[stride]]
        for index, deeper in enumerate(below, start=1):
            name = f"node{stride}_{index}"
            x = join([*row, upsample(deeper, f"{name}_up")], name)
            row.append(two_convs(x, 64 * stride, name, bias=True))
        below = row
    return keras.Model(images, classify(below[-1], num_classes), name="unet_plus_plus")
