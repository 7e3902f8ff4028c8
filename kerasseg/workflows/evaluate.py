"""Score a model file on a data folder."""

from collections.abc import Sequence
from pathlib import Path

from kerasseg.data.splits import PARTS
from kerasseg.errors import SettingError
from kerasseg.evaluation.scores import Scores, score_dataset
from kerasseg.files import PathLike
from kerasseg.progress import say
from kerasseg.workflows.model_data import load_for, split_for, training_names
from kerasseg.workflows.model_files import is_keras, load_keras, open_segmenter
from kerasseg.workflows.run_folder import DataSource


def evaluate(
    model: PathLike,
    data: PathLike,
    *,
    split: str | None = None,
    threads: int | None = None,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
) -> Scores:
    """Score a `.tflite` or `.keras` file image by image, at each image's original size.

    Args:
        model: The file.
        data: The data folder.
        split: train, val, test or all. The split is that of the model's run, or else the default
            one. The default is test if the run was trained on this data, and otherwise all.
        threads: For a `.tflite` file. The default is all cores.
        images, masks, classes, ignore: See `load_dataset`.
    """
    if split not in (None, "all", *PARTS):
        raise SettingError(f"The split must be {', '.join(PARTS)} or all, not {split}.")
    path = Path(model)
    segmenter = open_segmenter(path, threads)
    dataset = load_for(path, DataSource(**DataSource.given(data, images, masks, classes, ignore)))
    if segmenter.classes is None and is_keras(path):
        from kerasseg.graph import check_classes

        check_classes(load_keras(path), len(dataset.classes))
    if split is None:
        trained_on = training_names(path)
        split = "test" if trained_on and trained_on <= {s.name for s in dataset} else "all"
    if split != "all":
        dataset = getattr(split_for(path, dataset), split)
    say(f"Scoring {len(dataset)} images ({split}).")
    return score_dataset(segmenter, dataset)
