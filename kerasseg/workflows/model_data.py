"""Read a data folder for a model that already exists."""

from pathlib import Path

from kerasseg.data.dataset import Dataset
from kerasseg.data.splits import PARTS, random_split
from kerasseg.errors import DataError, ModelError
from kerasseg.metadata import parts_by_fingerprint, read_metadata
from kerasseg.progress import say
from kerasseg.runtime.segmenter import Segmenter
from kerasseg.workflows.data_source import DataSource


def load_for(model: Path, source: DataSource) -> Dataset:
    """Read the masks as the model's own were read, unless `source` names its own classes."""
    metadata = read_metadata(model)
    if metadata is None:
        return source.load()
    if source.classes is not None and len(source.classes) != len(metadata.classes):
        raise DataError(
            f"{len(source.classes)} classes were named, but {model} predicts "
            f"{len(metadata.classes)}: {', '.join(metadata.classes)}."
        )
    return source.load(metadata if source.classes is None else None)


def known_parts(model: Path, data: Dataset) -> dict[str, Dataset]:
    """Find the images of the model's own splits, by content. A part with none is left out."""
    parts = parts_by_fingerprint(model)
    names: dict[str, list[str]] = {}
    for sample in data if parts else ():
        names.setdefault(parts.get(sample.fingerprint(), ""), []).append(sample.name)
    return {part: data.select(names[part], part) for part in PARTS if part in names}


def unseen(model: Path, data: Dataset) -> Dataset:
    """Return the images that the model was neither trained nor validated on, nor on a copy of."""
    known, metadata = known_parts(model, data), read_metadata(model)
    if not (metadata and metadata.split):
        # The model has no record, so the data's own splits are all that there is to go by.
        marked = {part: [x.name for x in data if x.split == part] for part in PARTS}
        known = {part: data.select(names) for part, names in marked.items()}
    seen = {x.original or x.name for part in ("train", "val") for x in known.get(part, ())}
    new = [x.name for x in data if (x.original or x.name) not in seen]
    return data.select([*new, *(x.name for x in known.get("test", ()))])


def check_classes(model: Path, segmenter: Segmenter, data: Dataset) -> None:
    if (predicted := segmenter.class_count) != len(data.classes):
        raise ModelError(
            f"{model} predicts {predicted} classes but the data has {len(data.classes)}, "
            "background included."
        )


def parts_for(model: Path, data: Dataset) -> dict[str, Dataset]:
    """Return the model's own splits in this data or, if it has none of them, the default split."""
    if parts := known_parts(model, data):
        return parts
    say(f"{model} has no record of these images, so they take the default split.")
    return vars(random_split(data))
