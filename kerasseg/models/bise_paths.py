"""The two paths that BiSe-UNet takes from BiSeNet, and the decoder that it shares with HarDNet."""

import keras

from kerasseg.layers import AttentionRefinement, DSConv
from kerasseg.models.blocks import Tensor, classify, conv_bn_relu, join, upsample


def context_path(x: Tensor, separable: bool = False) -> list[Tensor]:
    """Return the maps at 1/4, 1/8, 1/16 and 1/32."""
    features = []
    for stride, filters in {2: 32, 4: 64, 8: 128, 16: 128, 32: 256}.items():
        light = separable and stride > 2
        x = _block(x, filters, light, f"context{stride}a", strides=2)
        x = _block(x, filters, light, f"context{stride}b")
        features.append(x)
    return features[1:]


def spatial_detail(x: Tensor) -> Tensor:
    """Run the spatial path, to 1/8."""
    x = conv_bn_relu(x, 32, 7, "spatial2", strides=2)
    x = conv_bn_relu(x, 32, 3, "spatial4", strides=2)
    x = conv_bn_relu(x, 32, 3, "spatial8", strides=2)
    return conv_bn_relu(x, 32, 1, "spatial_projection")


def refine(x16: Tensor, x32: Tensor) -> Tensor:
    """Gate the two deepest maps and merge them, with the global mean, at 1/16."""
    mean = keras.layers.GlobalAveragePooling2D(keepdims=True, name="global_pool")(x32)
    x = keras.layers.Add(name="refine32")(
        [AttentionRefinement(256, name="arm32")(x32), conv_bn_relu(mean, 256, 1, "global")]
    )
    x = upsample(conv_bn_relu(x, 128, 1, "reduce"), "reduce_up")
    x = keras.layers.Add(name="refine16")([AttentionRefinement(128, name="arm16")(x16), x])
    return conv_bn_relu(x, 128, 1, "refined")


def decode(x32: Tensor, skips: list[Tensor], num_classes: int, separable: bool) -> Tensor:
    """Climb through the skips at 1/16, 1/8 and 1/4 to logits at full size."""
    x = x32
    for (stride, filters), skip in zip({16: 128, 8: 128, 4: 64}.items(), skips, strict=True):
        name = f"decoder{stride}"
        x = _block(join([upsample(x, f"{name}_up"), skip], name), filters, separable, name)
    x = upsample(classify(x, num_classes), "logits2", dtype="float32")
    return upsample(x, "logits", dtype="float32")


def _block(x: Tensor, filters: int, separable: bool, name: str, strides: int = 1) -> Tensor:
    if separable:
        return DSConv(filters, strides, name=name)(x)
    return conv_bn_relu(x, filters, 3, name, strides)
