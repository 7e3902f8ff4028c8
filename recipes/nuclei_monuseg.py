"""EdgeUNet on MoNuSeg at the slides' own resolution: crops in training, tiles afterwards.

    kerasseg fit recipes/nuclei_monuseg.py --data monuseg --classes background,nucleus

The folder holds the BiUNet paper's 24/6/14 split as Train_Folder, Val_Folder and Test_Folder.
Nine tiles span a 1000 px slide. `--set tile_overlap=24` needs six, for 0.003 less validation Dice.
"""

from functools import partial

import kerasseg

DATA = kerasseg.datasets.MONUSEG
# Stains and scanners differ between hospitals far more than magnification does.
STAINS = kerasseg.Augmentation(
    rotation=45,
    zoom=1.3,
    stretch=1.2,
    contrast=0.25,
    brightness=25,
    saturation=0.5,
    tint=0.12,
    colour_chance=0.9,
    blur=1.5,
)


def recipe(
    data: kerasseg.Dataset,
    *,
    epochs: int = 50,
    tile: int = 192,
    tile_overlap: int = 91,
    crops: int = 32,
    batch_size: int = 8,
    learning_rate: float = 3e-3,
    encoder_learning_rate: float = 1e-3,
    weight_decay: float = 0.05,
    encoder_weights: str | None = "imagenet",
) -> kerasseg.Recipe:
    split = kerasseg.random_split(data)
    model = kerasseg.models.EdgeUNet(
        (tile, tile, 3), len(data.classes), output_stride=2, encoder_weights=encoder_weights
    )
    schedule = partial(
        kerasseg.cosine_schedule,
        train=split.train,
        epochs=epochs,
        batch_size=batch_size,
        crops=crops,
    )
    return kerasseg.Recipe(
        model=model,
        optimizer=kerasseg.adamw(
            schedule(learning_rate), weight_decay, encoder_rate=schedule(encoder_learning_rate)
        ),
        loss=kerasseg.losses.DiceCrossentropy(),
        split=split,
        augmentation=STAINS,
        tile_overlap=tile_overlap,
        epochs=epochs,
        batch_size=batch_size,
        crops=crops,
    )
