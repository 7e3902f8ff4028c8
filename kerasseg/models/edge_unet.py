from dataclasses import dataclass

import keras

from kerasseg.errors import SettingError
from kerasseg.files import PathLike
from kerasseg.layers import DSConv
from kerasseg.models.blocks import (
    Shape,
    Tensor,
    classify,
    conv_bn_relu,
    image_input,
    normalise,
    upsample,
)
from kerasseg.models.encoders import encode, freeze
from kerasseg.models.pretrained import IMAGENET, load_encoder_weights


@dataclass(frozen=True)
class _Size:
    input_shape: Shape
    encoder: str
    # By stride. Multiples of 16 fill the tiles of XNNPACK's int8 kernels on a Cortex-A76.
    widths: dict[int, int]


SIZES = {
    "small": _Size((176, 192, 3), "mobilenetv2", {16: 64, 8: 32, 4: 32, 2: 16}),
    "large": _Size((288, 288, 3), "efficientnet_lite0", {16: 96, 8: 64, 4: 48, 2: 32}),
}


def EdgeUNet(
    input_shape: Shape | None = None,
    num_classes: int = 2,
    *,
    size: str = "small",
    output_stride: int = 8,
    encoder: str | None = None,
    encoder_weights: PathLike | None = IMAGENET,
    drop_path: float = 0.2,
    frozen_stride: int = 0,
) -> keras.Model:
    """An ImageNet encoder and a light DSConv decoder, made of operators that XNNPACK runs in int8.

    It maps float (batch, H, W, 3) RGB in 0..255 to logits of the same height and width.

    Args:
        input_shape: (height, width, 3), with sides that are multiples of 16, or of 32 if left as
            None. The default is 176x192 for small and 288x288 for large.
        num_classes: Counts the background. Two classes give one logit.
        size: small or large.
        output_stride: The decoder stops at 1/8, 1/4 or 1/2, and the logits are enlarged from
            there. 8 suits lesions and organs, and 2 suits nuclei and vessels.
        encoder: mobilenetv2 (small's), efficientnet_lite0 (large's) or mobilenetv4.
        encoder_weights: "imagenet" to download them, a timm safetensors file, or None.
        drop_path: The chance that training skips one of the encoder's deepest residual blocks.
        frozen_stride: Training leaves the encoder alone down to maps of this stride. Its largest
            maps cost the most to train, and their pretrained filters suit most images.

    >>> EdgeUNet((48, 80, 3), num_classes=3, encoder_weights=None).output_shape
    (None, 48, 80, 3)
    """
    if size not in SIZES:
        raise SettingError(f"size must be {' or '.join(SIZES)}. Received: {size!r}")
    if output_stride not in (2, 4, 8):
        raise SettingError(f"output_stride must be 2, 4 or 8. Received: {output_stride!r}")
    if not 0 <= drop_path < 1:
        raise SettingError(f"drop_path must be from 0 to below 1. Received: {drop_path!r}")
    if frozen_stride not in (0, 2, 4, 8, 16, 32):
        raise SettingError(
            f"frozen_stride must be 0, 2, 4, 8, 16 or 32. Received: {frozen_stride!r}"
        )
    preset = SIZES[size]
    encoder = encoder or preset.encoder
    images = image_input(input_shape or preset.input_shape, multiple=16)
    features = encode(normalise(images), encoder, drop_path)
    x = features[32]
    for stride, width in preset.widths.items():
        if stride >= output_stride:
            x = _decode(x, features[stride], width, f"decoder{stride}")
    x = classify(x, num_classes)
    if output_stride == 8:
        # Export cuts only the last resize. MediaPipe enlarges probabilities, not logits, and from
        # 1/8 that would move the outlines.
        x = upsample(x, "logits4", dtype="float32")
    logits = upsample(x, "logits", min(output_stride, 4), dtype="float32")
    model = keras.Model(images, logits, name=f"edge_unet_{size}")
    freeze(model, frozen_stride)
    if encoder_weights is not None:
        load_encoder_weights(model, encoder, encoder_weights)
    return model


def _decode(x: Tensor, skip: Tensor, width: int, name: str) -> Tensor:
    # Narrowing before the resize, and adding in place of concatenating, keeps the big maps thin.
    x = conv_bn_relu(x, width, 1, f"{name}_reduce")
    if None in skip.shape[1:3]:
        x = upsample(x, f"{name}_up")
    else:
        x = keras.layers.Resizing(*skip.shape[1:3], name=f"{name}_up")(x)
    x = keras.layers.Add(name=f"{name}_join")([x, conv_bn_relu(skip, width, 1, f"{name}_skip")])
    return DSConv(width, name=name)(x)
