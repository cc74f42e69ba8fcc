"""Approximate matching of names that users type."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import batched, zip_longest

import numpy as np

MIN_SIMILARITY = 0.7
"""The lowest similarity at which one name is suggested as a correction of another."""
_HASH_BUCKET_COUNT = 127
_CANDIDATE_COUNT = 6
_BATCH_SIZE = 200
_MIN_MISSPELT_WORD_LENGTH = 5
_INVISIBLE_CHARACTERS = dict.fromkeys([*range(32), 0xAD, 0x200B, 0xFEFF])


@lru_cache(maxsize=2**17)
def fold_name(name: str) -> str:
    """Normalize `name` for comparison: NFKC, case-folded, no whitespace or control characters."""
    visible = unicodedata.normalize("NFKC", name).translate(_INVISIBLE_CHARACTERS)
    return "".join(visible.casefold().split())


def compute_similarity(typed: str, known: str) -> float:
    """Return the similarity of two names, from 0 to 1."""
    a, b = fold_name(typed), fold_name(known)
    # Spreadsheets drop leading zeros, and users omit punctuation.
    stripped_a, stripped_b = ("".join(filter(str.isalnum, name)).lstrip("0") for name in (a, b))
    if stripped_a and stripped_a == stripped_b:
        return 0.99
    ratio = SequenceMatcher(None, a, b).ratio()
    is_substitution = len(a) == len(b) > 2 and sum(x != y for x, y in zip(a, b, strict=True)) == 1
    return max(ratio, MIN_SIMILARITY) if is_substitution or sorted(a) == sorted(b) else ratio


def is_misspelling(a: str, b: str) -> bool:
    """Return whether two names differ only in punctuation, or in one letter of a long word.

    Names that differ in a number or a short word, as "Type 1" or "Hepatitis A" do, are distinct.
    """
    if re.findall(r"[\d<>≤≥=+*]", a) != re.findall(r"[\d<>≤≥=+*]", b):
        return False
    words_a, words_b = (re.findall(r"[^\W_]+", name.casefold()) for name in (a, b))
    if "".join(words_a) == "".join(words_b):
        return not any(map(str.isdigit, a))
    differing = [(x, y) for x, y in zip_longest(words_a, words_b, fillvalue="") if x != y]
    if len(differing) != 1 or max(map(len, differing[0])) < _MIN_MISSPELT_WORD_LENGTH:
        return False
    variants_a, variants_b = map(_list_deletion_variants, differing[0])
    return not variants_a.isdisjoint(variants_b)


def find_nearest_names(typed: Sequence[str], known: Sequence[str]) -> Iterator[tuple[int, float]]:
    """Yield the index and similarity of the best match in `known` for each typed name.

    The index is -1 if `known` is empty. Only the candidates with the nearest n-gram vectors are
    passed to `compute_similarity`.
    """
    if not known:
        yield from [(-1, 0.0)] * len(typed)
        return
    known_vectors = _compute_ngram_vectors(known).T
    candidate_count = min(_CANDIDATE_COUNT, len(known))
    for batch in batched(typed, _BATCH_SIZE):
        cosines = _compute_ngram_vectors(batch) @ known_vectors
        candidates = np.sort(np.argpartition(cosines, -candidate_count)[:, -candidate_count:])
        for name, indices in zip(batch, candidates.tolist(), strict=True):
            matches = ((index, compute_similarity(name, known[index])) for index in indices)
            yield max(matches, key=lambda match: match[1])


def _list_deletion_variants(word: str) -> set[str]:
    """Return `word` and every string that results from deleting one of its characters."""
    return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}


def _compute_ngram_vectors(names: Sequence[str]) -> np.ndarray:
    """Return a unit vector of hashed unigram and bigram counts for each name."""
    padded = [f" {fold_name(name)} " for name in names]
    text = "".join(padded).encode("utf-32-le", "replace")
    code_points = np.frombuffer(text, dtype=np.uint32).astype(np.intp)
    rows = np.repeat(np.arange(len(names)), [len(name) for name in padded])
    vectors = np.zeros((len(names), 2 * _HASH_BUCKET_COUNT), dtype=np.float32)
    np.add.at(vectors, (rows, code_points % _HASH_BUCKET_COUNT), np.float32(1))
    is_same_name = rows[1:] == rows[:-1]
    bigrams = (code_points[1:] * 37 + code_points[:-1])[is_same_name] % _HASH_BUCKET_COUNT
    np.add.at(vectors, (rows[1:][is_same_name], _HASH_BUCKET_COUNT + bigrams), np.float32(1))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
