"""Score a model file on a data folder."""

from collections.abc import Sequence
from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import PARTS
from kerasseg.errors import DataError, SettingError
from kerasseg.evaluation.protocols import DEFAULT_PROTOCOL, find_protocol
from kerasseg.evaluation.scores import Scores, score_dataset
from kerasseg.files import PathLike
from kerasseg.progress import say
from kerasseg.resizing import Size
from kerasseg.runtime.names import DEFAULT_RUNTIME
from kerasseg.workflows.data_source import DataSource
from kerasseg.workflows.model_data import check_classes, load_for, parts_for, unseen
from kerasseg.workflows.model_files import Foreign, open_segmenter


def evaluate(
    model: PathLike,
    data: PathLike,
    *,
    split: str | None = None,
    protocol: str = DEFAULT_PROTOCOL,
    threads: int | None = None,
    runtime: str = DEFAULT_RUNTIME,
    input_range: str | None = None,
    size: Size | None = None,
    output: int | None = None,
    layers: PathLike | None = None,
    trust_code: bool = False,
    images: PathLike | None = None,
    masks: PathLike | None = None,
    classes: Sequence[str] | None = None,
    ignore: int | None = None,
    patients: PathLike | None = None,
    splits: PathLike | None = None,
) -> Scores:
    """Score a `.tflite` or `.keras` file image by image.

    Args:
        model: The file.
        data: The data folder.
        split: train, val, test or all. The default is every image that the model was neither
            trained nor validated on.
        protocol: original scores at each image's own size. biunet and bise_unet score as those
            papers do, which gives figures that compare with theirs only.
        threads, runtime: For a `.tflite` file. The defaults are all cores and ai-edge-litert.
        input_range, size, output, layers, trust_code: For a model from elsewhere. See `export`.
        images, masks, classes, ignore, patients, splits: See `load_dataset`.
    """
    if split not in (None, "all", *PARTS):
        raise SettingError(f"The split must be {', '.join(PARTS)} or all, not {split}.")
    manner = find_protocol(protocol).description
    path = Path(model)
    segmenter = open_segmenter(
        path, threads, runtime, Foreign(input_range, size, output, layers, trust_code)
    )
    given = DataSource.given(data, images, masks, classes, ignore, patients, splits)
    dataset = load_for(path, DataSource(**given))
    check_classes(path, segmenter, dataset)
    chosen = _choose(path, dataset, split)
    which = split or "those new to the model"
    say(f"Scoring {len(chosen)} of {len(dataset)} images ({which}) {manner}.")
    return score_dataset(segmenter, chosen, protocol)


def _choose(model: Path, data: Dataset, split: str | None) -> Dataset:
    if split == "all":
        return data
    if split is not None:
        if chosen := parts_for(model, data).get(split):
            return chosen
        raise DataError(f"This folder has none of the {split} images of {model}.")
    if not (chosen := unseen(model, data)):
        raise DataError(f"{model} has seen all these images. To score them, pass --split all.")
    return chosen
