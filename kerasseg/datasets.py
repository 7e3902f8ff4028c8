"""Published data sets. A recipe names one as `DATA`, for when `fit` is given no `--data`."""

import hashlib
import http.client
import os
import re
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from kerasseg.data.cache import cache_folder
from kerasseg.errors import DataError
from kerasseg.files import sha256
from kerasseg.progress import say

_PICTURE = re.compile(r"(?:.*/)?(images|masks)/(\w[\w-]*\.\w+)", re.ASCII)
_SECONDS_OF_SILENCE = 60


@dataclass(frozen=True)
class Download:
    """A zip archive of `images` and `masks`. `digest` is the `content_digest` of those."""

    name: str
    classes: tuple[str, ...]
    url: str
    terms: str
    digest: str
    most_bytes: int

    def fetch(self) -> Path:
        """Return the set's folder in the cache, downloading it unless it is there and whole."""
        folder = cache_folder() / "datasets" / self.name
        say(self.terms)
        if folder.is_dir():
            if content_digest(folder) != self.digest:
                raise DataError(f"{folder} has changed. Remove it, or name it with --data.")
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        mirror = os.environ.get("KERASSEG_MIRROR")
        url = f"{mirror.rstrip('/')}/{self.url.rpartition('/')[2]}" if mirror else self.url
        say(f"Downloading {url} into {folder}.")
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as draft:
            archive, content = Path(draft, "archive.zip"), Path(draft, "content")
            try:
                self._download(url, archive)
                self._unpack(archive, content)
                if content_digest(content) != self.digest:
                    raise ValueError("its files are not the published ones")
            except _FAILURES as error:
                raise DataError(
                    f"{url} could not be used: {error}. Get it yourself, unpack it, and name the "
                    "folder with --data."
                ) from error
            # Another run may have finished the same download meanwhile.
            if not folder.exists():
                content.rename(folder)
        return folder

    def _download(self, url: str, archive: Path) -> None:
        with urllib.request.urlopen(url, timeout=_SECONDS_OF_SILENCE) as reply:
            archive.write_bytes(reply.read(self.most_bytes + 1))
        if archive.stat().st_size > self.most_bytes:
            raise ValueError("it is too large")

    def _unpack(self, archive: Path, content: Path) -> None:
        """Take the pictures only, as plain files, under names that cannot leave the folder."""
        with zipfile.ZipFile(archive) as source:
            wanted = {
                x: name for x in source.infolist() if (name := _PICTURE.fullmatch(x.filename))
            }
            if sum(member.file_size for member in wanted) > self.most_bytes:
                raise ValueError("it unpacks too large")
            for member, name in wanted.items():
                (content / name[1]).mkdir(parents=True, exist_ok=True)
                with (
                    source.open(member) as packed,
                    (content / name[1] / name[2]).open("wb") as file,
                ):
                    shutil.copyfileobj(packed, file)


_FAILURES = (OSError, ValueError, http.client.HTTPException, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class BySignUp:
    """A set that its publisher gives only to people who have agreed to its terms."""

    classes: tuple[str, ...]
    instructions: str

    def fetch(self) -> Path:
        raise DataError(f"{self.instructions} Then name the folder with --data.")


def content_digest(folder: Path) -> str:
    """Hash the pictures' names and bytes, which do not depend on how they were packed."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
    lines = (f"{name} {sha256(folder / name)}\n" for name in names if _PICTURE.fullmatch(name))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


KVASIR_SEG = Download(
    "kvasir-seg",
    ("background", "polyp"),
    "https://datasets.simula.no/downloads/kvasir-seg.zip",
    "Kvasir-SEG is for research and education only, and other use needs its publisher's written "
    "permission. Cite Jha et al., MMM 2020. See https://datasets.simula.no/kvasir-seg/",
    "8ebef7947f52ca309c2d5586f0dc8a14906c4fafc3183afeded6832df7e9344e",
    most_bytes=200_000_000,
)
MONUSEG = BySignUp(
    ("background", "nucleus"),
    "MoNuSeg (Kumar et al., CC BY-NC-SA 4.0) comes from https://monuseg.grand-challenge.org/Data/. "
    "Sign up there, and unpack the training and test archives into folders named train and test.",
)
QATA_COV19 = BySignUp(
    ("background", "infection"),
    "QaTa-COV19 (Degerli et al.) comes from https://www.kaggle.com/datasets/aysendegerli/"
    "qatacov19-dataset. Sign in there, and unpack its QaTa-COV19-v2 folder.",
)
