"""Read a data folder for a model that already exists."""

from dataclasses import asdict
from pathlib import Path

from kerasseg.data.dataset import Dataset, load_dataset
from kerasseg.data.splits import Split, random_split
from kerasseg.errors import DataError
from kerasseg.metadata import read_metadata
from kerasseg.progress import say
from kerasseg.workflows.run_folder import DataSource, RunFolder


def load_for(model: Path, source: DataSource) -> Dataset:
    """Read the masks as the model's own were read, unless `source` names its own classes."""
    metadata = read_metadata(model)
    if metadata is None or source.classes is not None:
        data = source.load()
    else:
        arguments = {**asdict(source), "classes": metadata.classes}
        data = load_dataset(**arguments, encoding=metadata.mask_encoding)
    if metadata is not None and len(data.classes) != len(metadata.classes):
        raise DataError(
            f"{len(data.classes)} classes were named, but {model} predicts "
            f"{len(metadata.classes)}: {', '.join(metadata.classes)}."
        )
    say(f"{len(data)} images in {source.root}. " + " ".join(data.notes))
    return data


def training_names(model: Path) -> set[str]:
    """Return the names that a model was trained on, if its run folder says."""
    run = RunFolder.around(model)
    return set(run.read("split")["train"]) if run else set()


def split_for(model: Path, data: Dataset) -> Split:
    """Return the split of the model's run if this is that run's data, or else the default one."""
    run = RunFolder.around(model)
    if run is not None and training_names(model) & {sample.name for sample in data}:
        return Split.from_names(data, run.read("split"))
    return random_split(data)
