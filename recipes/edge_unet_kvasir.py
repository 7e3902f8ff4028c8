"""EdgeUNet on Kvasir-SEG, from an ImageNet encoder, with the BiSe-UNet paper's split.

    kerasseg fit recipes/edge_unet_kvasir.py

Add `--set size=large --set epochs=80` for the larger network. That split is by image, so
for your own data run `kerasseg fit DATA`, which keeps copies together.
"""

from functools import partial

import kerasseg
from kerasseg.data.augmentation import STRONG

DATA = kerasseg.datasets.KVASIR_SEG


def recipe(
    data: kerasseg.Dataset,
    *,
    size: str = "small",
    height: int | None = None,
    width: int | None = None,
    epochs: int = 100,
    batch_size: int = 16,
    learning_rate: float = 3e-3,
    encoder_learning_rate: float = 1e-3,
    weight_decay: float = 0.05,
    boundary_weight: float = 5.0,
    patience: int | None = None,
    encoder: str | None = None,
    encoder_weights: str | None = "imagenet",
    start_from: str | None = None,
) -> kerasseg.Recipe:
    split = kerasseg.random_split(data, val=0.15, test=0.15, seed=42, as_published=True)
    model = kerasseg.models.EdgeUNet(
        input_shape=None
        if height is None and width is None
        else (height or width, width or height, 3),
        num_classes=len(data.classes),
        size=size,
        encoder=encoder,
        encoder_weights=None if start_from else encoder_weights,
    )
    if start_from:
        kerasseg.transfer_weights(start_from, model)
    schedule = partial(
        kerasseg.cosine_schedule, train=split.train, epochs=epochs, batch_size=batch_size
    )
    return kerasseg.Recipe(
        model=model,
        optimizer=kerasseg.adamw(
            schedule(learning_rate), weight_decay, encoder_rate=schedule(encoder_learning_rate)
        ),
        loss=kerasseg.losses.DiceCrossentropy(boundary_weight=boundary_weight),
        split=split,
        augmentation=STRONG,
        epochs=epochs,
        batch_size=batch_size,
        patience=patience,
    )
