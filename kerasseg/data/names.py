"""What the words in a file's or a folder's name say."""

import re
import unicodedata

IMAGES, MASKS = "images", "masks"
ROLE_WORDS = {
    MASKS: {
        *("ann", "anno", "annot", "annotation", "annotations", "groundtruth", "groundtruths"),
        *("gt", "gts", "label", "labelcol", "labels", "lbl", "manual", "mask", "masks", "msk"),
        *("seg", "segmentation", "segmentations", "segs", "target", "targets", "truth", "truths"),
    },
    IMAGES: {
        *("frames", "image", "images", "img", "imgs", "input", "inputs", "jpegimages", "original"),
        *("originals", "photos", "pictures", "raw", "scans"),
    },
}
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset", "traindata"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "valset", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "tests", "testset", "testdata", "holdout"), "test"),
}
# As in imagesTr and labelsTs. Alone, they could mean anything.
_SHORT_SPLIT_WORDS = {"tr": "train", "ts": "test"}
_WORD = re.compile(r"\d+|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_JOINED = re.compile(
    rf"^(train|valid|val|test)(?=({'|'.join(ROLE_WORDS[IMAGES] | ROLE_WORDS[MASKS])})$)"
)


def composed(text: str) -> str:
    """Spell accents one way. macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", text)


def words(name: str) -> tuple[str, ...]:
    """Cut a name into lower-case words and numbers without leading zeros."""
    found = _WORD.findall(_JOINED.sub(r"\1 ", composed(name)))
    return tuple(word.lstrip("0") or "0" if word.isdecimal() else word.casefold() for word in found)


def role_of(name: str) -> str | None:
    """Return MASKS, IMAGES or None. `image masks` holds masks."""
    return next((role for role, known in ROLE_WORDS.items() if known & {*words(name)}), None)


def split_of(name: str) -> str | None:
    """Return train, val, test or None. `train_val` is to train on; `train_test` says nothing."""
    known = _SPLIT_WORDS | (_SHORT_SPLIT_WORDS if role_of(name) else {})
    found = {known[word] for word in words(name) if word in known}
    if found == {"train", "val"}:
        return "train"
    return found.pop() if len(found) == 1 else None


def other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _SPLIT_WORDS)


def some(names: list[str], noun: str = "file") -> str:
    """Count names and show the first few, as in `2 files (a, b)`."""
    shown = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
    return f"{len(names)} {noun}{'s' * (len(names) > 1)} ({shown})" if names else f"no {noun}s"
