"""ImageNet encoders without their classifiers, laid out and named as timm's weights are."""

from collections.abc import Callable
from dataclasses import dataclass

import keras

from kerasseg.errors import SettingError
from kerasseg.layers import stock
from kerasseg.models.blocks import Tensor

PREFIX = "encoder_"


@dataclass(frozen=True)
class _Unit:
    """A convolution and its batch norm. With no `filters` it is depthwise."""

    conv: str
    norm: str
    filters: int | None
    kernel: int = 1
    stride: int = 1
    linear: bool = False


# A block gives its units for a number of input channels.
_Block = Callable[[int], list[_Unit]]


def _plain(filters: int, kernel: int, stride: int = 1) -> _Block:
    return lambda _: [_Unit("conv", "bn1", filters, kernel, stride)]


def _separable(filters: int) -> _Block:
    return lambda _: [
        _Unit("conv_dw", "bn1", None, 3),
        _Unit("conv_pw", "bn2", filters, linear=True),
    ]


def _inverted(filters: int, kernel: int, stride: int, repeats: int) -> list[_Block]:
    """A stage of MobileNetV2's inverted residual blocks."""

    def block(stride: int) -> _Block:
        return lambda channels: [
            _Unit("conv_pw", "bn1", 6 * channels),
            _Unit("conv_dw", "bn2", None, kernel, stride),
            _Unit("conv_pwl", "bn3", filters, linear=True),
        ]

    return [block(stride), *[block(1)] * (repeats - 1)]


def _universal(filters: int, expansion: int, start: int, middle: int, stride: int = 1) -> _Block:
    """MobileNetV4's block. `start` and `middle` are depthwise kernel sizes, or 0 for none."""

    def units(channels: int) -> list[_Unit]:
        candidates = [
            _Unit("dw_start.conv", "dw_start.bn", None, start, linear=True),
            _Unit("pw_exp.conv", "pw_exp.bn", expansion * channels),
            _Unit("dw_mid.conv", "dw_mid.bn", None, middle, stride),
            _Unit("pw_proj.conv", "pw_proj.bn", filters, linear=True),
        ]
        return [unit for unit in candidates if unit.kernel]

    return units


@dataclass(frozen=True)
class Encoder:
    """An architecture and its weights on Hugging Face, all under Apache-2.0."""

    repository: str
    relu_cap: float | None
    stages: list[list[_Block]]


# Each ends before its last, widest stage, which serves classification and costs the most bytes.
ENCODERS = {
    "mobilenetv2": Encoder(
        "timm/mobilenetv2_100.ra_in1k",
        6.0,
        [
            [_separable(16)],
            _inverted(24, 3, 2, repeats=2),
            _inverted(32, 3, 2, repeats=3),
            _inverted(64, 3, 2, repeats=4),
            _inverted(96, 3, 1, repeats=3),
            _inverted(160, 3, 2, repeats=3),
        ],
    ),
    "mobilenetv4": Encoder(
        "timm/mobilenetv4_conv_small.e2400_r224_in1k",
        None,
        [
            [_plain(32, 3, stride=2), _plain(32, 1)],
            [_plain(96, 3, stride=2), _plain(64, 1)],
            [
                _universal(96, 3, 5, 5, stride=2),
                *[_universal(96, 2, 0, 3)] * 4,
                _universal(96, 4, 3, 0),
            ],
            [
                _universal(128, 6, 3, 3, stride=2),
                _universal(128, 4, 5, 5),
                _universal(128, 4, 0, 5),
                _universal(128, 3, 0, 5),
                *[_universal(128, 4, 0, 3)] * 2,
            ],
        ],
    ),
    "efficientnet_lite0": Encoder(
        "timm/efficientnet_lite0.ra_in1k",
        6.0,
        [
            [_separable(16)],
            _inverted(24, 3, 2, repeats=2),
            _inverted(40, 5, 2, repeats=2),
            _inverted(80, 3, 2, repeats=3),
            _inverted(112, 5, 1, repeats=3),
            _inverted(192, 5, 2, repeats=4),
        ],
    ),
}


def layer_name(key: str) -> str:
    """Name the layer that holds the weights under a timm key such as `blocks.1.0.conv_pw`."""
    return PREFIX + key.replace(".", "_")


def encode(pixels: Tensor, name: str, drop_path: float = 0.0) -> dict[int, Tensor]:
    """Run normalised pixels through an encoder. Return its last map at each stride, 2 to 32.

    In training, a residual block is skipped with a chance that rises by stage to `drop_path`.
    """
    if name not in ENCODERS:
        raise SettingError(f"The encoder must be one of {', '.join(ENCODERS)}. Received: {name!r}")
    encoder = ENCODERS[name]
    x = _apply(pixels, _Unit("conv_stem", "bn1", 32, 3, 2), "", encoder.relu_cap)
    stride, features = 2, {2: x}
    for stage_index, stage in enumerate(encoder.stages):
        for block_index, block in enumerate(stage):
            key, shortcut, units = f"blocks.{stage_index}.{block_index}.", x, block(x.shape[-1])
            for unit in units:
                x = _apply(x, unit, key, encoder.relu_cap)
            if any(unit.stride == 2 for unit in units):
                stride *= 2
            elif units[-1].linear and x.shape[-1] == shortcut.shape[-1]:
                if rate := drop_path * (stage_index + 1) / len(encoder.stages):
                    skip = keras.layers.Dropout(
                        rate, (None, 1, 1, 1), name=layer_name(f"{key}drop")
                    )
                    x = skip(x)
                x = keras.layers.Add(name=layer_name(f"{key}add"))([shortcut, x])
            features[stride] = x
    return features


def freeze(model: keras.Model, stride: int) -> None:
    """Stop training the encoder's layers whose maps have at most this stride."""
    reached = 1
    for layer in (layer for layer in model.layers if layer.name.startswith(PREFIX)):
        reached *= getattr(layer, "strides", [1])[0]
        layer.trainable = reached > stride


def _apply(x: Tensor, unit: _Unit, key: str, relu_cap: float | None) -> Tensor:
    name, padding = layer_name(key + unit.conv), "same"
    if unit.stride == 2:
        # The weights were trained with PyTorch's even padding; "same" would shift the maps.
        x = keras.layers.ZeroPadding2D(unit.kernel // 2, name=f"{name}_pad")(x)
        padding = "valid"
    if unit.filters is None:
        x = stock.depthwise(unit.kernel, name, strides=unit.stride, padding=padding)(x)
    else:
        x = stock.convolution(
            unit.filters, unit.kernel, name, strides=unit.stride, padding=padding
        )(x)
    x = stock.batch_norm(layer_name(key + unit.norm))(x)
    return x if unit.linear else keras.layers.ReLU(relu_cap, name=f"{name}_relu")(x)
