"""BiUNet on MoNuSeg with the paper's masks, loss and scoring, and steadier training.

    kerasseg fit recipes/biunet_monuseg_steady.py --data monuseg --classes background,nucleus

In the authors' batches of two, batch norm cancels each slide's stain during training but not
afterwards, and the validation Dice swings by 0.1 between epochs. This recipe doubles the batch,
varies the colours and follows one cosine.
"""

from dataclasses import replace

import biunet_monuseg
import keras

import kerasseg


def recipe(
    data: kerasseg.Dataset,
    *,
    epochs: int = 120,
    batch_size: int = 4,
    learning_rate: float = 1.5e-3,
    width: float = 1.0,
) -> kerasseg.Recipe:
    authors = biunet_monuseg.recipe(data, epochs=epochs, batch_size=batch_size, width=width)
    rate = kerasseg.cosine_schedule(
        learning_rate, authors.split.train, epochs=epochs, batch_size=batch_size
    )
    return replace(
        authors,
        optimizer=keras.optimizers.AdamW(rate, weight_decay=1e-4, epsilon=1e-8),
        augmentation=kerasseg.Augmentation(
            brightness=20, saturation=0.4, tint=0.08, colour_chance=0.8
        ),
        patience=None,
    )
