"""Match the names of label files to the names of images."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

from kerasseg.data.names import IMAGES, MASKS, ROLE_WORDS, split_of, words

Key = tuple[str, ...]

_ROLE_WORDS = ROLE_WORDS[IMAGES] | ROLE_WORDS[MASKS]
# A stray file must not hide a word that all the others share.
_SHARED = 0.8
# The first spellings set no word aside.
_PLAIN = 3
_MOST_SHARED_WORDS, _KEYS_SAMPLED = 6, 5


def match_names(images: Sequence[str], labels: Sequence[str]) -> dict[int, int]:
    """Map the place of each label that has an image to that image's place.

    A label belongs to the image whose words its own begin with. Words such as `mask`, and those
    that a whole side starts or ends with, are set aside if that gives more images a label.
    """
    best: dict[int, int] = {}
    for index, (image_keys, label_keys) in enumerate(_spellings(images, labels)):
        owners = {key: place for place, key in enumerate(image_keys)}
        if len(owners) == len(images) and () not in owners:
            found = _matched(owners, label_keys)
            # Names that fit only loosely, and mostly not at all, fit by chance.
            if index < _PLAIN or 2 * _score(found)[0] >= min(len(images), len(labels)):
                best = max(best, found, key=_score)
            if _score(best) == (min(len(images), len(labels)), len(labels)):
                break
    return best


def _score(found: dict[int, int]) -> tuple[int, int]:
    return len(set(found.values())), len(found)


def _matched(owners: dict[Key, int], labels: Sequence[Key]) -> dict[int, int]:
    # Where `scan_1` and `scan_1_2` are both images, `scan_1_3` is a third, not a part of the first.
    nested = any(key[:-1] in owners for key in owners)
    found = {}
    for index, key in enumerate(labels):
        length = next((n for n in range(len(key), 0, -1) if key[:n] in owners), 0)
        if length and not (nested and key[length:] and key[length].isdecimal()):
            found[index] = owners[key[:length]]
    return found


def _spellings(images: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[list[Key], ...]]:
    yield [(name,) for name in images], [(name,) for name in labels]
    yield [(name.casefold(),) for name in images], [(name.casefold(),) for name in labels]
    whole = [list(map(words, names)) for names in (images, labels)]
    bare = [[tuple(x for x in key if x not in _ROLE_WORDS) for key in keys] for keys in whole]
    for ours, theirs in (whole, bare):
        shortened = [x for keys in _without_starts(ours) for x in _without_ends(keys)]
        for keys in product(shortened, _without_starts(theirs)):
            # patient01 is not patient02, however many files say so.
            lost = [
                _facts(old) - _facts(new) for old, new in zip((ours, theirs), keys, strict=True)
            ]
            if not all(lost) or lost[0].keys() == lost[1].keys():
                yield keys


def _facts(keys: list[Key]) -> Counter[str]:
    return Counter(x for key in keys[:_KEYS_SAMPLED] for x in key if x.isdecimal() or split_of(x))


def _without_starts(keys: list[Key]) -> Iterator[list[Key]]:
    """Yield the keys whole, and then without each further word that nearly all start with."""
    yield keys
    for _ in range(_MOST_SHARED_WORDS if keys else 0):
        start, count = Counter(key[:1] for key in keys).most_common(1)[0]
        if not start or count < _SHARED * len(keys):
            return
        keys = [key[1:] if key[:1] == start else key for key in keys]
        yield keys


def _without_ends(keys: list[Key]) -> Iterator[list[Key]]:
    for shorter in _without_starts([key[::-1] for key in keys]):
        yield [key[::-1] for key in shorter]
