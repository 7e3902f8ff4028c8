"""Splits and patients, from lists, tables and patterns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from kerasseg.data.dataset import Dataset
from kerasseg.data.decoding import SUFFIXES
from kerasseg.data.images import list_files
from kerasseg.data.limits import read_bounded
from kerasseg.data.names import MASKS, composed, role_of, some, split_of, words
from kerasseg.errors import DataError
from kerasseg.files import PathLike

OWN_FOLDERS = "folders"
_LISTS = (".txt", ".csv", ".tsv")
_IMAGE_WORDS = {"file", "filename", "image", "imageid", "img", "name", "path"}
_PATIENT_WORDS = {"patient", "patients", "patientid", "subject", "participant", "pid", "case"}


class _Table:
    """The rows of a file that name a sample, by that sample. `header` is the row above them."""

    def __init__(self, path: Path, data: Dataset) -> None:
        self.path, rows, find = path, _read_rows(path), _Finder(data)
        if not rows:
            raise DataError(f"{path} is empty.")
        if len(rows) == 1 and all(map(find, cells := " ".join(rows[0]).split())):
            rows = [[cell] for cell in cells]
        width = max(map(len, rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
        self.column, names = _image_column(path, rows, find, len(data))
        first = next(index for index, name in enumerate(names) if name)
        self.header = rows[first - 1] if first else [""] * width
        body = list(zip(names[first:], rows[first:], strict=True))
        self.rows = [(name, row) for name, row in body if name]
        self.strangers = [row[self.column] for name, row in body if not name and row[self.column]]
        self.others = [i for i in range(width) if i != self.column and any(x[i] for _, x in body)]

    def values(self, column: int) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, row in self.rows:
            if found.setdefault(name, row[column]).casefold() != row[column].casefold():
                raise DataError(f"{self.path} gives {name} both {found[name]} and {row[column]}.")
        return found


class _Finder:
    """Finds a sample by its name, or by the name or path of its image or mask."""

    def __init__(self, data: Dataset) -> None:
        self._owners: dict[object, set[str]] = {}
        for sample in data:
            files = [sample.image_path, *sample.label.paths]
            ends = ["/".join(x.parts[-depth:]) for x in files for depth in (1, 2, 3)]
            for text in (sample.name, *ends):
                for key in self._keys(text):
                    self._owners.setdefault(key, set()).add(sample.name)

    @staticmethod
    def _keys(text: str) -> tuple[object, ...]:
        stem, dot, suffix = (text := composed(text)).rpartition(".")
        text = stem if f"{dot}{suffix}".lower() in SUFFIXES else text
        # A spreadsheet saves 007 as 7, and Windows ignores letter case.
        return text, words(text)

    def __call__(self, cell: str) -> str | None:
        for text in dict.fromkeys([cell, *cell.split()[:1]]):
            parts = PureWindowsPath(text).parts
            for start in range(max(0, len(parts) - 4), len(parts)):
                for key in self._keys("/".join(parts[start:])):
                    if len(owners := self._owners.get(key, ())) == 1:
                        return next(iter(owners))
        return None


def _image_column(
    path: Path, rows: list[list[str]], find: _Finder, count: int
) -> tuple[int, list[str | None]]:
    """Choose by heading and then by matches: row numbers and patients may match names too."""
    ranks, columns = {}, [[find(cell) for cell in cells] for cells in zip(*rows, strict=True)]
    for index, names in enumerate(columns):
        if found := set(names) - {None}:
            first = next(row for row, name in enumerate(names) if name)
            heading = set(words(rows[first - 1][index])) if first else set()
            numbers = [int(row[index]) for row in rows[first:] if row[index].isdecimal()]
            counts_rows = len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
            if not heading & _PATIENT_WORDS - {"case"} or len(found) == count:
                headed = bool(heading & _IMAGE_WORDS), not heading & _PATIENT_WORDS
                ranks[index] = (*headed, bool(heading) or not counts_rows, len(found))
    if not ranks:
        raise DataError(f"{path} has no column that names the images.")
    best = [index for index, rank in ranks.items() if rank == max(ranks.values())]
    if any(columns[index] != columns[best[0]] for index in best):
        raise DataError(f"Two columns of {path} could name the images. Head the right one `image`.")
    return best[0], columns[best[0]]


def _read_rows(path: Path) -> list[list[str]]:
    try:
        text = read_bounded(path).decode("utf-8-sig")
        lines = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t|", key=text.count))
        rows = [[cell.strip().strip('"') for cell in row] for row in lines]
    except (OSError, UnicodeError, csv.Error) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text: {error}") from error
    return [row for row in rows if any(row) and not row[0].startswith("#")]


def mark_listed(data: Dataset, part: str, listing: PathLike) -> Dataset:
    """Put the samples that a file names into one split. Only training images may move."""
    return _marked(data, dict.fromkeys(_names(Path(listing).expanduser(), data), part), listing)


def _names(path: Path, data: Dataset) -> Iterator[str]:
    table = _Table(path, data)
    _refuse_strangers(table)
    return (name for name, _ in table.rows)


def _refuse_strangers(table: _Table) -> None:
    # One row above the names is a header, unless it is a file's name or has a number in it.
    above = table.header[table.column]
    is_name = Path(above).suffix.lower() in SUFFIXES or any(map(str.isdecimal, above))
    strangers = [above] * is_name + table.strangers
    if strangers:
        raise DataError(
            f"{table.path} names {strangers[0]!r}, which the data lacks or has several of."
        )


def _marked(data: Dataset, parts: dict[str, str], source: PathLike) -> Dataset:
    for x in data:
        if x.name in parts and x.split not in (None, "train", parts[x.name]):
            raise DataError(f"{source} names {x.name}, which is in the {x.split} split.")
    return replace(data, samples=tuple(replace(x, split=parts.get(x.name, x.split)) for x in data))


def with_listed_splits(
    data: Dataset, root: Path, splits: PathLike | None, lists: Sequence[Path]
) -> Dataset:
    """Apply `splits` or, to data with no splits of its own, the lists that lie in its folder."""
    if splits is None and lists and not any(sample.split for sample in data):
        return _with_own_lists(data, lists)
    if splits is None or splits == OWN_FOLDERS:
        return data
    if not (source := root / Path(splits).expanduser()).exists():
        raise DataError(f"{splits}: no such file or folder of splits.")
    return _applied(data, source)


def _with_own_lists(data: Dataset, lists: Sequence[Path]) -> Dataset:
    folders = sorted({path.parent for path in lists if path.suffix.lower() in _LISTS})
    # Pascal VOC has a folder of lists for each of its tasks.
    folders = [folder for folder in folders if role_of(folder.name) == MASKS] or folders
    try:
        if len(folders) > 1:
            raise DataError(f"{folders[0]} and {folders[1]} both hold some.")
        return _applied(data, folders[0]) if folders else data
    except DataError as error:
        return data.noting(f"Passed over the lists of splits: {error} See --splits.")


def _applied(data: Dataset, source: Path) -> Dataset:
    parts = _from_lists(source, data) if source.is_dir() else _from_table(source, data)
    data = _marked(data, parts, source).noting(f"The splits are from {source}.")
    if "train" in parts.values() and (unlisted := [x.name for x in data if x.split is None]):
        listed = replace(data, samples=tuple(x for x in data if x.split))
        return listed.noting(f"Skipped {some(unlisted, 'image')} in no split.")
    return data


def _lists(folder: Path) -> dict[Path, str]:
    found = {path: split_of(path.stem) for path in list_files(folder, _LISTS)}
    # trainval.txt only repeats the two lists beside it.
    both = [x for x in found if "trainval" in "".join(words(x.stem)) and "val" in found.values()]
    return {path: part for path, part in found.items() if part and path not in both}


def _from_lists(folder: Path, data: Dataset) -> dict[str, str]:
    parts: dict[str, str] = {}
    if not (lists := _lists(folder)):
        raise DataError(f"{folder} holds no list with train, val or test in its name.")
    for path, part in lists.items():
        for name in _names(path, data):
            if parts.setdefault(name, part) != part:
                raise DataError(f"{path} names {name}, which is in the {parts[name]} list too.")
    return parts


def _from_table(path: Path, data: Dataset) -> dict[str, str]:
    table = _Table(path, data)
    _refuse_strangers(table)
    columns = [i for i in table.others if any(split_of(row[i]) for _, row in table.rows)]
    columns = [i for i in columns if not any(Path(x[i]).suffix for _, x in table.rows)]
    if not columns and (part := split_of(path.stem)):
        return {name: part for name, _ in table.rows}
    if len(columns) != 1:
        raise DataError(f"{path} must have one column that says train, val or test.")
    parts = {}
    for name, text in table.values(columns[0]).items():
        if (part := split_of(text)) is None:
            raise DataError(f"{path} puts {name} in {text!r}, which is not train, val or test.")
        parts[name] = part
    return parts


def with_listed_patients(data: Dataset, root: Path, patients: PathLike | None) -> Dataset:
    """Give the samples their patients, from a CSV file or from a pattern in their names."""
    if patients is None:
        return data
    if isinstance(patients, str) and not patients.lower().endswith(_LISTS):
        found = _from_pattern(patients, data)
    else:
        found = _from_patient_table(root / Path(patients).expanduser(), data)
    notes = [f"There are {len(set(found.values()))} patients."]
    if unknown := [x.name for x in data if x.name not in found]:
        notes.append(f"The pattern misses {some(unknown, 'image')}: each is its own patient.")
    return data.with_patients(found).noting(*notes)


def _from_pattern(pattern: str, data: Dataset) -> dict[str, str]:
    try:
        matches = {x.name: re.search(pattern, x.name) for x in data}
    except re.error as error:
        raise DataError(f"--patients is not a regular expression: {error}.") from error
    found = {name: x[min(1, x.re.groups)] for name, x in matches.items() if x}
    if not any(found.values()):
        raise DataError(
            f"--patients {pattern} matches no name, such as {data[0].name}. For the part before "
            "the first underscore, pass '^[^_]+'."
        )
    return {name: patient for name, patient in found.items() if patient}


def _from_patient_table(path: Path, data: Dataset) -> dict[str, str]:
    table = _Table(path, data)
    columns = [i for i in table.others if _PATIENT_WORDS & set(words(table.header[i]))]
    ids = [i for i in columns if set(words(table.header[i])) <= {*_PATIENT_WORDS, "id"}]
    unheaded = [i for i in table.others if words(table.header[i]) in ((), ("id",), ("group",))]
    columns = ids or columns or unheaded
    if len(columns) != 1:
        raise DataError(f"{path} must have one column of patients. Head it `patient`.")
    found = table.values(columns[0])
    if missing := [x.name for x in data if not found.get(x.name)]:
        raise DataError(f"{path} gives no patient for {some(missing, 'image')}.")
    spellings: dict[str, str] = {}
    return {name: spellings.setdefault(x.casefold(), x) for name, x in found.items()}
