"""EdgeUNet from an ImageNet encoder, with settings chosen from the training images.

REASONS

To try other settings, edit this file and run: kerasseg fit THIS_FILE --out ANOTHER_FOLDER
"""

import kerasseg


def recipe(
    data: kerasseg.Dataset,
    *,
    height: int = 176,
    width: int = 192,
    output_stride: int = 8,
    tiles: bool = False,
    steps: int = 4400,
    batch_size: int = 16,
    upright: bool = False,
    colour: bool = True,
    validation_images: int = 300,
    frozen_stride: int = 4,
    size: str = "small",
    learning_rate: float = 6e-3,
    encoder_learning_rate: float = 1.5e-3,
    weight_decay: float = 0.05,
    encoder_weights: str | None = "imagenet",
    start_from: str | None = None,
) -> kerasseg.Recipe:
    split = kerasseg.random_split(kerasseg.inherit_split(start_from, data) if start_from else data)
    # A run of few passes cannot overfit, and skipping blocks only slows its learning.
    is_brief = not tiles and steps * batch_size < 50 * len(split.train)
    model = kerasseg.models.EdgeUNet(
        (height, width, 3),
        len(data.classes),
        size=size,
        output_stride=output_stride,
        encoder_weights=None if start_from else encoder_weights,
        drop_path=0 if is_brief else 0.2,
        frozen_stride=frozen_stride if start_from or encoder_weights else 0,
    )
    if start_from:
        kerasseg.transfer_weights(start_from, model)
    return kerasseg.Recipe(
        model=model,
        optimizer=kerasseg.adamw(
            kerasseg.cosine_schedule(learning_rate, steps=steps),
            weight_decay,
            encoder_rate=kerasseg.cosine_schedule(encoder_learning_rate, steps=steps),
        ),
        loss=kerasseg.losses.DiceCrossentropy(boundary_weight=0 if tiles else 5),
        split=split,
        augmentation=kerasseg.Augmentation(
            flips=not upright,
            turns=not upright,
            rotation=15 if upright else 45,
            zoom=1.3,
            stretch=1.2,
            shift=0 if tiles else 0.1,
            outside=255 if tiles else 0,
            contrast=0.25,
            brightness=20,
            saturation=0.4 if colour else 0,
            tint=0.1 if colour else 0,
            colour_chance=0.8,
            blur=1.0,
        ),
        steps=steps,
        batch_size=batch_size,
        crops=1 if tiles else None,
        tile_overlap=min(height, width) // 4 if tiles else None,
        validation_images=validation_images,
    )
