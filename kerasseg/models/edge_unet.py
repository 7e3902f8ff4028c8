
import keras

from kerasseg.layers import DSConv
from kerasseg.models.blocks import (
    classify,
    conv_bn_relu,
    image_input,
    normalise,
    upsample,
)
from kerasseg.models.encoders import encode
from kerasseg.models.pretrained import IMAGENET, load_encoder_weights


def EdgeUNet(
    input_shape,
    num_classes=2,
    *,
    encoder="mobilenetv4",
    encoder_weights=IMAGENET,
    widths=(96, 64, 32),
    context=True,
):
    images = image_input(input_shape, multiple=32)
    features = encode(normalise(images), encoder)
    x = features[32]
    if context:
        mean = keras.layers.GlobalAveragePooling2D(keepdims=True, name="global_pool")(x)
        x = keras.layers.Add(name="context")(
            [
                x,
                keras.layers.Conv2D(x.shape[-1], 1, name="global", kernel_initializer="zeros")(
                    mean
                ),
            ]
        )
    stride = 32
    for width in widths[1:]:
        stride //= 2
        name = f"decoder{stride}"
        x = upsample(conv_bn_relu(x, width, 1, f"{name}_reduce"), f"{name}_up")
        x = keras.layers.Add(name=f"{name}_join")(
            [x, conv_bn_relu(features[stride], width, 1, f"{name}_skip")]
        )
        x = DSConv(width, name=name)(x)
    model = keras.Model(
        images, upsample(classify(x, num_classes), "logits", stride, "float32"), name="edge_unet"
    )
    if encoder_weights is not None:
        load_encoder_weights(model, encoder, encoder_weights)
    return model
