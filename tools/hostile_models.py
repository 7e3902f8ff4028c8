"""Write two models that plain int8 quantization ruins, to measure the diagnosis and the repair.

    python tools/hostile_models.py KVASIR_SEG OUT

`rescaled.keras` is the shipped EdgeUNet small, with one layer's channels scaled and the scaling
undone in the next. `mobilenetv3.keras` is a U-Net on Keras's own MobileNetV3, which ends in a
sigmoid. It starts from timm's weights, so this needs torch and timm, and trains for a few minutes.
"""

import sys
from pathlib import Path

import numpy as np

import kerasseg
from kerasseg.workflows.backend import start_keras

SMALL = Path(__file__).parents[1] / "tflite/edge_unet_small_kvasir.keras"
SIZE, EPOCHS = (160, 160), 10


def rescale(norm: object, reader: object, factor: float = 1000) -> None:
    """Enlarge one channel in sixteen of a batch norm, and shrink the weights that read them."""
    gains = np.where(np.arange(norm.gamma.shape[0]) % 16 == 0, factor, 1).astype("float32")
    norm.gamma.assign(norm.gamma * gains)
    norm.beta.assign(norm.beta * gains)
    reader.kernel.assign(reader.kernel / gains[:, np.newaxis])


def write_rescaled(path: Path) -> None:
    from kerasseg import graph, saving

    model = kerasseg.load_model(SMALL)
    flat = graph.flatten(model)
    rescale(flat.get_layer("decoder16_pointwise_norm"), flat.get_layer("decoder8_reduce_conv"))
    saving.save_model(model, path, model.kerasseg_metadata)


def write_mobilenetv3(path: Path, data: Path) -> None:
    import keras
    import timm
    from keras import layers

    from kerasseg.training.kernels import fast_kernels

    encoder = keras.applications.MobileNetV3Small((*SIZE, 3), include_top=False, weights=None)
    state = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True).state_dict()
    trained = [value.numpy() for key, value in state.items() if "num_batches" not in key]
    for weight, value in zip(encoder.weights, trained, strict=False):
        if value.ndim == 4:
            value = value.transpose(2, 3, 1, 0).reshape(weight.shape)
        weight.assign(value)
    maps = {x.output.shape[1]: x.output for x in encoder.layers if "project_bn" in x.name}
    x = encoder.output
    for side, width in ((10, 64), (20, 32), (40, 16)):
        x = layers.Concatenate()([layers.UpSampling2D(interpolation="bilinear")(x), maps[side]])
        x = layers.Conv2D(width, 3, padding="same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization()(x))
    logits = layers.UpSampling2D(4, interpolation="bilinear")(layers.Conv2D(1, 1)(x))
    model = keras.Model(encoder.input, logits)
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.9
    train = kerasseg.random_split(kerasseg.load_dataset(data), as_published=True).train
    rate = kerasseg.cosine_schedule(2e-3, train, epochs=EPOCHS, batch_size=16)
    model.compile(keras.optimizers.Adam(rate), kerasseg.losses.DiceCrossentropy())
    batches = kerasseg.Batches(train, SIZE, 16, shuffle=True, augmentation=kerasseg.Augmentation())
    with fast_kernels(model):
        model.fit(batches, epochs=EPOCHS, shuffle=False, verbose=2)
    keras.Model(encoder.input, layers.Activation("sigmoid")(logits)).save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    start_keras()
    write_rescaled(folder / "rescaled.keras")
    write_mobilenetv3(folder / "mobilenetv3.keras", Path(sys.argv[1]))
