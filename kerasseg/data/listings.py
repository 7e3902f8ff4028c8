"""Splits and patients, from lists, tables and patterns."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from kerasseg.data.dataset import Dataset
from kerasseg.data.decoding import SUFFIXES
from kerasseg.data.images import list_files
from kerasseg.data.limits import read_bounded
from kerasseg.data.names import composed, other_words, some, split_of, words
from kerasseg.errors import DataError
from kerasseg.files import PathLike

OWN_FOLDERS = "folders"
_LISTS = (".txt", ".csv", ".tsv")
_PATIENT_WORDS = {"patient", "patients", "patientid", "subject", "participant", "pid", "case"}


class _Table:
    """The rows of a file that name a sample, by that sample. `header` is the row above them."""

    def __init__(self, path: Path, data: Dataset) -> None:
        self.path, rows, find = path, _read_rows(path), _Finder(data)
        if not rows:
            raise DataError(f"{path} is empty.")
        width = max(map(len, rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
        columns = [[find(row[column]) for row in rows] for column in range(width)]
        # A column of row numbers or of patients may happen to match some names too.
        self.column = max(range(width), key=lambda i: find.strength([row[i] for row in rows]))
        names = columns[self.column]
        if not any(names):
            raise DataError(f"{path} names none of the images, such as {data[0].name}.")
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

    def strength(self, cells: list[str]) -> tuple[int, int]:
        found = {name: cell for cell in cells if (name := self(cell))}
        return len(found), sum(map(len, found.values()))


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
    # One row above the names is a header, unless it is a file's name.
    above = table.header[table.column]
    strangers = [above] * (Path(above).suffix.lower() in SUFFIXES) + table.strangers
    if strangers:
        raise DataError(
            f"{table.path} names {strangers[0]!r}, which the data lacks or has several of."
        )


def _marked(data: Dataset, parts: dict[str, str], source: PathLike) -> Dataset:
    for x in data:
        if x.name in parts and x.split not in (None, "train", parts[x.name]):
            raise DataError(f"{source} names {x.name}, which is in the {x.split} split.")
    return replace(data, samples=tuple(replace(x, split=parts.get(x.name, x.split)) for x in data))


def with_listed_splits(data: Dataset, root: Path, splits: PathLike | None) -> Dataset:
    """Apply `splits` or, to data with no splits of its own, the lists that lie in its folder."""
    if splits == OWN_FOLDERS or splits is None:
        places = [] if any(x.split for x in data) else [root, root / "splits"]
        own = (x for x in places if x.is_dir() and len(_lists(x, bare=True)) > 1)
        if (source := next(own, None)) is None:
            return data
    elif not (source := root / Path(splits).expanduser()).exists():
        raise DataError(f"{splits}: no such file or folder of splits.")
    parts = (
        _from_lists(source, data, splits is None) if source.is_dir() else _from_table(source, data)
    )
    data = _marked(data, parts, source).noting(f"The splits are from {source}.")
    if "train" in parts.values() and (unlisted := [x.name for x in data if x.split is None]):
        listed = replace(data, samples=tuple(x for x in data if x.split))
        return listed.noting(f"Skipped {some(unlisted, 'image')} in no split.")
    return data


def _lists(folder: Path, bare: bool) -> dict[Path, str]:
    found = {path: split_of(path.stem) for path in list_files(folder, _LISTS)}
    found = {x: part for x, part in found.items() if not (bare and other_words(x.stem))}
    # trainval.txt only repeats the two lists beside it.
    both = [x for x in found if "trainval" in "".join(words(x.stem)) and "val" in found.values()]
    return {path: part for path, part in found.items() if part and path not in both}


def _from_lists(folder: Path, data: Dataset, bare: bool) -> dict[str, str]:
    parts: dict[str, str] = {}
    if not (lists := _lists(folder, bare)):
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
    columns = ids or columns or table.others
    if len(columns) != 1:
        raise DataError(f"{path} must have one column of patients. Head it `patient`.")
    found = table.values(columns[0])
    if missing := [x.name for x in data if not found.get(x.name)]:
        raise DataError(f"{path} gives no patient for {some(missing, 'image')}.")
    spellings: dict[str, str] = {}
    return {name: spellings.setdefault(x.casefold(), x) for name, x in found.items()}
