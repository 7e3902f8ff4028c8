"""BiSe-UNet (Hossain and Brattain) on Kvasir-SEG, from scratch.

    kerasseg fit recipes/bisenet_kvasir.py

With no `--data`, Kvasir-SEG is downloaded from its publisher.

The network, the 70/15/15 split, the loss, the batch size and the input size are the paper's.
The departures:

- The rate warms up to 2e-3 and falls along a cosine, with weight decay, and the run is not cut
  short. `--set patience=10` stops early, as the authors' follow-up code does.
- Besides the paper's flips, quarter turns, brightness and contrast, images are rotated, zoomed,
  stretched, shifted and tinted. `--set paper_augmentation=true` turns that off.
- Images take kerasseg's fast resize. `--set resize=area` is the authors'.
- The JPEG masks are cut at 127, not 0, which would count compression specks as polyp.
- Images are scored at their own size. `--set protocol=bise_unet` scores at 256 px.

Table 1's baselines are `--set model=unet`, `bisenet` and `hardnet`. Table 2's rows come from
`spatial_path`, `separable_encoder` and `separable_decoder`.
"""

from collections.abc import Callable
from functools import partial

import keras

import kerasseg
from kerasseg import models

DATA = kerasseg.datasets.KVASIR_SEG
BASELINES: dict[str, Callable[..., keras.Model]] = {
    "unet": partial(models.UNet, paper="bise_unet"),
    "bisenet": models.BiSeNet,
    "hardnet": models.HarDNet,
}


def recipe(
    data: kerasseg.Dataset,
    *,
    model: str = "bise_unet",
    epochs: int = 140,
    size: int = 256,
    batch_size: int = 8,
    learning_rate: float = 2e-3,
    weight_decay: float = 0.05,
    patience: int | None = None,
    paper_augmentation: bool = False,
    resize: str = "supersample",
    protocol: str = "original",
    spatial_path: bool = True,
    separable_encoder: bool = False,
    separable_decoder: bool = True,
) -> kerasseg.Recipe:
    split = kerasseg.random_split(data, val=0.15, test=0.15, seed=42, as_published=True)
    shape, classes = (size, size, 3), len(data.classes)
    if model == "bise_unet":
        network = models.BiSeUNet(
            shape,
            classes,
            spatial_path=spatial_path,
            separable_encoder=separable_encoder,
            separable_decoder=separable_decoder,
        )
    elif model in BASELINES and spatial_path and separable_decoder and not separable_encoder:
        network = BASELINES[model](shape, classes)
    else:
        raise kerasseg.SettingError(
            f"model must be bise_unet or, with none of its switches, {', '.join(BASELINES)}."
        )
    rate = kerasseg.cosine_schedule(
        learning_rate, split.train, epochs=epochs, batch_size=batch_size
    )
    stronger = kerasseg.Augmentation(
        rotation=45, zoom=1.35, stretch=1.25, shift=0.12, outside=0, saturation=0.2, tint=0.06
    )
    return kerasseg.Recipe(
        model=network,
        optimizer=kerasseg.adamw(rate, weight_decay),
        loss=kerasseg.losses.DiceCrossentropy(),
        split=split,
        augmentation=kerasseg.Augmentation() if paper_augmentation else stronger,
        epochs=epochs,
        batch_size=batch_size,
        patience=patience,
        resize=resize,
        protocol=protocol,
    )
