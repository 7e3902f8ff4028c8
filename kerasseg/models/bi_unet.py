from collections.abc import Callable
from typing import TypeAlias

import keras

from kerasseg.errors import SettingError
from kerasseg.layers import BiLevelRoutingAttention, PixelExpand, PixelMerge, stock
from kerasseg.models.blocks import (
    Shape,
    Tensor,
    classify,
    conv_bn_relu,
    image_input,
    join,
    max_pool,
    to_unit_range,
    two_convs,
)

Attention: TypeAlias = keras.Layer | Callable[[int], keras.Layer]

# By stride: the heads, and the windows that each window attends to.
_ROUTING = {4: (2, 1), 8: (4, 4), 16: (8, 16)}
# The bottleneck belongs to both halves, and has one attention layer.
_PLACES = {
    "decoder": {"encoder16", "decoder8", "decoder4"},
    "encoder": {"encoder4", "encoder8", "encoder16"},
    "both": {"encoder4", "encoder8", "encoder16", "decoder8", "decoder4"},
    "nowhere": set(),
}


def BiUNet(
    input_shape: Shape = (224, 224, 3),
    num_classes: int = 2,
    *,
    pixel_merge: bool = True,
    pixel_expand: bool = True,
    attention_in: str = "decoder",
    attention: Attention | None = None,
    width: float = 1.0,
) -> keras.Model:
    """BiUNet (Dong et al.): a U-Net with pixel merging, pixel expanding and routing attention.

    It maps float (batch, H, W, 3) RGB in 0..255 to logits of the same height and width. Where the
    paper's text and the authors' code differ, it follows the code.

    Args:
        input_shape: (height, width, 3), with sides that are multiples of 16.
        num_classes: Counts the background. Two classes give one logit.
        pixel_merge: Table 4's PM. False is max-pooling.
        pixel_expand: Table 4's PE. False is a transposed convolution.
        attention_in: Table 5's decoder, encoder or both; nowhere is Table 4 without BRA.
        attention: Takes BRA's place, as in Table 6: a layer that keeps its input's shape, which
            is copied to each place, or a function from a channel count to one.
        width: Scales the channels, in steps of 1/8. The cost falls with its square.

    >>> BiUNet((64, 80, 3), num_classes=3, width=0.25).output_shape
    (None, 64, 80, 3)
    """
    if attention_in not in _PLACES:
        raise SettingError(f"attention_in must be {', '.join(_PLACES)}. Received: {attention_in!r}")
    if not width > 0:
        raise SettingError(f"width must be above zero. Received: {width}")
    base = 8 * max(1, round(8 * width))

    def stage(x: Tensor, filters: int, half: str, stride: int) -> Tensor:
        name = f"{half}{stride}"
        x = two_convs(x, filters, name, bias=True)
        if name in _PLACES[attention_in]:
            return _attend(x, attention, stride, f"{name}_attention")
        return x

    images = image_input(input_shape, multiple=16)
    x = conv_bn_relu(to_unit_range(images), base, 3, "stem", bias=True)
    skips = {}
    for stride, filters in {2: 2 * base, 4: 4 * base, 8: 8 * base, 16: 8 * base}.items():
        skips[stride // 2], name = x, f"down{stride}"
        x = PixelMerge(filters, name=name)(x) if pixel_merge else max_pool(x, name)
        x = stage(x, filters, "encoder", stride)
    for stride, filters in {8: 4 * base, 4: 2 * base, 2: base, 1: base}.items():
        channels, name = x.shape[-1], f"up{stride}"
        if pixel_expand:
            x = PixelExpand(channels, name=name)(x)
        else:
            x = stock.transposed(channels, name, use_bias=True)(x)
        x = stage(join([x, skips[stride]], f"decoder{stride}"), filters, "decoder", stride)
    return keras.Model(images, classify(x, num_classes), name="bi_unet")


def _attend(x: Tensor, attention: Attention | None, stride: int, name: str) -> Tensor:
    if attention is None:
        heads, top_k = _ROUTING[stride]
        layer = BiLevelRoutingAttention(heads, windows=7, top_k=top_k, name=name)
    elif isinstance(attention, keras.Layer):
        layer = type(attention).from_config({**attention.get_config(), "name": name})
    else:
        layer = attention(x.shape[-1])
    attended = layer(x)
    if attended.shape != x.shape:
        raise SettingError(
            f"The attention layer must keep its input's shape. It maps {x.shape} to "
            f"{attended.shape}."
        )
    return attended
