"""BiUNet (Dong et al.) on MoNuSeg, trained and scored as the authors' code does.

    kerasseg fit recipes/biunet_monuseg.py --data monuseg --classes background,nucleus

The folder holds the paper's 24/6/14 split as Train_Folder, Val_Folder and Test_Folder. The Dice
is at 224 px against thickened masks, so it compares with the paper's and with no other.

- Table 3's baselines: `--set model=unet`, `unet_plus_plus` or `attention_unet`.
- Table 4: `--set pixel_merge=false`, `pixel_expand=false` and `attention_in=nowhere`.
- Table 5: `--set attention_in=encoder` or `both`.

It stops at the end of the fourth cosine. The authors' limit is `--set epochs=2000`.
"""

import re
from collections.abc import Callable

import keras

import kerasseg
from kerasseg import models
from kerasseg.data.augmentation import biunet_augmentation
from kerasseg.data.dataset import Sample
from kerasseg.data.listings import mark_listed

DATA = kerasseg.datasets.MONUSEG
BASELINES: dict[str, Callable[..., keras.Model]] = {
    "unet": models.UNet,
    "unet_plus_plus": models.UNetPlusPlus,
    "attention_unet": models.AttentionUNet,
}


def recipe(
    data: kerasseg.Dataset,
    *,
    model: str = "biunet",
    epochs: int = 150,
    size: int = 224,
    batch_size: int = 2,
    learning_rate: float = 1e-3,
    patience: int | None = 101,
    pixel_merge: bool = True,
    pixel_expand: bool = True,
    attention_in: str = "decoder",
    width: float = 1.0,
    val_names: str | None = None,
    patient: str | None = None,
) -> kerasseg.Recipe:
    def group(sample: Sample) -> str:
        found = patient and re.search(patient, sample.name)
        return found[0] if found else sample.name

    if val_names:
        data = mark_listed(data, "val", val_names)
    split = kerasseg.random_split(data, val=0.2, group=group if patient else None)
    shape, classes = (size, size, 3), len(data.classes)
    if model == "biunet":
        network = models.BiUNet(
            shape,
            classes,
            pixel_merge=pixel_merge,
            pixel_expand=pixel_expand,
            attention_in=attention_in,
            width=width,
        )
    elif model in BASELINES and (pixel_merge, pixel_expand, attention_in, width) == (
        True,
        True,
        "decoder",
        1,
    ):
        network = BASELINES[model](shape, classes)
    else:
        raise kerasseg.SettingError(
            f"model must be biunet or, with none of its switches, {', '.join(BASELINES)}."
        )
    rate = kerasseg.warm_restarts(learning_rate, split.train, epochs=epochs, batch_size=batch_size)
    return kerasseg.Recipe(
        model=network,
        optimizer=keras.optimizers.AdamW(rate, weight_decay=1e-4, epsilon=1e-8),
        loss=kerasseg.losses.DiceCrossentropy(squared=True, balanced=True),
        split=split,
        augmentation=biunet_augmentation,
        epochs=epochs,
        batch_size=batch_size,
        patience=patience,
        resize="bilinear",
        mask_resize="thick",
        protocol="biunet",
    )
