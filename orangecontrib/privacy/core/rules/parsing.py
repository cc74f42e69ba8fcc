"""Parse the text of antecedents and consequents into items. Text is never evaluated.

Associate and arules do not escape names, so a comma can separate two items or be part of one.
Each side is split into tokens at its commas. Where that could be wrong, dynamic programming
finds the segmentation that best matches the known names.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..data.itemsets import ITEM_SEPARATOR, normalize_members
from ..data.transactions import Item
from ..utils.arrays import expand_ranges
from ..utils.errors import PrivacyError
from ..utils.names import fold_name
from ..utils.progress import Progress, ignore_progress, iterate_with_progress, scale_progress

MAX_SIDE_LENGTH = 100  # tokens
_TRUE_VALUES = frozenset({"1", "1.0", "true", "t", "yes", "y"})

_UNIT_SEPARATOR = "\x1f"
_TYPED_SEPARATORS = r"\s*(?:[;\n∧]|&&)\s*|\s+(?:and|AND|And|[&+^])\s+|(?<=\w)[&+](?=\w)"
_WORD_JOINERS = ("and", "&", "+")  # separators that are common inside names too
_QUOTED = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\""""
_SET_MEMBER = re.compile(rf"(?:np\.\w+\()?(?:{_QUOTED}|([^,\s)][^,)]*))\)?")
_BATCH_SIZE = 20_000

# Maps a name to the indices of the first two items that have it. Thousands of lists would
# trigger a full garbage collection, which blocks the GUI.
type _Index = dict[str, tuple[int, ...]]


class Vocabulary:
    """The items that the text of a rule can refer to.

    It is `complete` if it lists every item of the data. Otherwise it has the names from a
    hierarchy, and `attributes` are columns whose values it need not list.
    """

    def __init__(
        self, items: Iterable[Item], attributes: Iterable[str] = (), complete: bool = True
    ) -> None:
        self.items, self.complete = tuple(dict.fromkeys(items)), complete
        self._labels = self._build_index(lambda item: [item.label])
        names = [*attributes, *(item.attribute for item in self.items if item.attribute)]
        self._attributes = {fold_name(name): name for name in dict.fromkeys(names)}

    def find_item(self, text: str, allow_aliases: bool) -> Item | None:
        """Return the item that `text` names. `allow_aliases` accepts forms such as `sex_Female`."""
        matches = self._labels.get(text, ())
        if text.startswith((" =", " +", " -", " @")):
            # The leading space may have been added by `escape_formulas`.
            matches += self._labels.get(text[1:], ())
        matches = matches or self._labels.get(text.strip(), ())
        matches = (
            matches
            or self._folded.get(fold_name(text), ())
            or self._integers.get(_normalize_integer(text), ())
        )
        if not matches and allow_aliases:
            matches = self._aliases.get(fold_name(text), ())
        elif not matches and self.complete:
            matches = self._binary_columns.get(text, ())
        if len(matches) > 1:
            raise _create_ambiguity_error(
                text.strip(), [self.items[matches[0]]], [self.items[matches[1]]]
            )
        return self.items[matches[0]] if matches else None

    def parse_attribute_value(self, text: str, delimiters: str = "=") -> Item | None:
        """Parse `text` as a known column, one of `delimiters`, and any value."""
        for index in reversed(
            [index for index, character in enumerate(text) if character in delimiters]
        ):
            if attribute := self._attributes.get(fold_name(text[:index])):
                return Item(attribute, text[index + 1 :].strip())
        return None

    def get_first_tokens(self, separator: str) -> set[str]:
        """Return the folded first token of each name that contains `separator`."""
        compound = [item for item in self.items if separator in item.label]
        names = [name for item in compound for name in (item.label, *_list_aliases(item))]
        names += self._attributes.values()
        return {fold_name(name.partition(separator)[0]) for name in names if separator in name}

    def count_max_separators(self, separators: re.Pattern[str]) -> int:
        """Return the largest number of separators inside one name."""
        names = [*self._labels, *self._attributes.values()]
        return max((len(separators.findall(name)) for name in names), default=0)

    @cached_property
    def _folded(self) -> _Index:
        return self._build_index(lambda item: [fold_name(item.label)])

    @cached_property
    def _integers(self) -> _Index:
        return self._build_index(lambda item: filter(None, [_normalize_integer(item.label)]))

    @cached_property
    def _aliases(self) -> _Index:
        return self._build_index(lambda item: set(map(fold_name, _list_aliases(item))))

    @cached_property
    def _binary_columns(self) -> _Index:
        """For sparse data, Associate writes only the name of a column for its second value."""
        counts = Counter(item.attribute for item in self.items)
        columns = self._build_index(lambda item: filter(None, [item.attribute]))
        return {name: indices[1:] for name, indices in columns.items() if counts[name] == 2}

    def _build_index(self, get_names: Callable[[Item], Iterable[str]]) -> _Index:
        name_index: _Index = {}
        for index, item in enumerate(self.items):
            for name in get_names(item):
                name_index[name] = (*name_index.get(name, ()), index)[:2]
        return name_index


def _list_aliases(item: Item) -> list[str]:
    """Return the names that pandas, arules or a person may use for `item`."""
    if not item.attribute:
        return [f"{item.value}=1", f"{item.value}=true", f"{item.value}=t"]
    names = [item.value, f"{item.attribute}_{item.value}", f"{item.attribute}:{item.value}"]
    return [*names, item.attribute] if fold_name(item.value) in _TRUE_VALUES else names


def _normalize_integer(text: str) -> str:
    """Return 7 for 007 and 7.0, which spreadsheets confuse, or "" if `text` is no integer."""
    match = re.fullmatch(r"\s*0*(\d{1,30})(?:\.0)?\s*", text)
    return match[1] if match else ""


def _create_ambiguity_error(
    text: str, first_items: Sequence[Item], other: Sequence[Item]
) -> PrivacyError:
    def format_items(items: Sequence[Item]) -> str:
        return " with ".join(
            f"“{i.value}”" + (f" in {i.attribute}" if i.attribute else "") for i in items
        )

    return PrivacyError(
        f"“{text}” is ambiguous: it may mean {format_items(first_items)}, "
        f"or {format_items(other)}. Name the column in the rule, or rename one in the data."
    )


def parse_sides(
    texts: Sequence[str],
    vocabulary: Vocabulary,
    verbatim: bool,
    progress: Progress = ignore_progress,
) -> tuple[tuple[Item, ...], np.ndarray]:
    """Return the known items followed by new ones, and an `Itemsets.members` row per text.

    `verbatim` text is known to be in Associate's form. Other text may also be in that of arules
    or mlxtend, or typed by hand.
    """
    if verbatim and not any(ITEM_SEPARATOR in text for text in texts):
        verbatim = not any(";" in text for text in texts)  # typed under Associate's headers
    separator = ITEM_SEPARATOR if verbatim else ","
    if not verbatim:
        texts = list(map(str.strip, texts))
        if any("frozenset(" in text for text in texts):
            texts, separator = (
                _join_set_members(texts, scale_progress(progress, 0, 0.5)),
                _UNIT_SEPARATOR,
            )
        else:
            _check_braces(texts)
            texts = [
                _strip_brackets(text, vocabulary)
                for text in iterate_with_progress(texts, scale_progress(progress, 0, 0.5))
            ]
    return _Parser(texts, vocabulary, separator).parse_texts(scale_progress(progress, 0.5, 1))


def _join_set_members(texts: Sequence[str], progress: Progress) -> list[str]:
    """Convert the repr of each frozenset to its members joined by `_UNIT_SEPARATOR`."""
    joined = []
    for text in iterate_with_progress(texts, progress):
        if text and not (text.startswith("frozenset(") and text.endswith(")")):
            raise PrivacyError(
                f"“{text[:60]}” is not a whole frozenset. If the File widget split the cells at "
                "their commas, open the file with CSV File Import, or use read_rules."
            )
        members = _SET_MEMBER.findall(text.removeprefix("frozenset(")[1:-2])
        joined.append(_UNIT_SEPARATOR.join(map("".join, members)))
    return [_decode_escapes(text) if "\\" in text else text for text in joined]


def _decode_escapes(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _check_braces(texts: Sequence[str]) -> None:
    unbraced = [text for text in texts if text and text[0] + text[-1] != "{}"]
    malformed = [text for text in unbraced if "{" in text or "}" in text]
    if malformed and 2 * len(unbraced) < len(texts):
        raise PrivacyError(
            f"“{malformed[0][:60]}” is not a whole set in braces, as the others are."
        )


def _strip_brackets(text: str, vocabulary: Vocabulary) -> str:
    """Remove the brackets around a set, tuple or list, unless they are part of a name."""
    if text[:1] + text[-1:] == "{}":
        return text[1:-1]
    if text[:1] + text[-1:] in ("()", "[]") and not vocabulary.find_item(text, allow_aliases=True):
        inner = text[1:-1]
        if not set(inner) & set("()[]") or inner[:1] in "'\"":
            quoted = re.findall(_QUOTED, inner) if inner[:1] in "'\"" else None
            return ",".join(map("".join, quoted)) if quoted else inner
    return text


class _Span(NamedTuple):
    start: int
    end: int
    item: Item | None  # None if the text is not a known item


class _Parser:
    """Parses many sides at once. Only those with ambiguous tokens are segmented one by one."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary, separator: str) -> None:
        self._texts, self._vocabulary, self._separator = texts, vocabulary, separator
        self._allow_aliases, self._is_typed = separator != ITEM_SEPARATOR, separator == ","
        self._separator_pattern = re.compile(
            separator + (f"|{_TYPED_SEPARATORS}" if self._is_typed else "")
        )
        self._item_indices = {item: index for index, item in enumerate(vocabulary.items)}
        self._match_cache: dict[str, Item | None] = {}

    def parse_texts(self, progress: Progress) -> tuple[tuple[Item, ...], np.ndarray]:
        texts, separator = self._texts, self._separator
        sizes = np.fromiter(map(str.count, texts, repeat(separator)), np.intp, len(texts)) + 1
        if sizes.max(initial=0) > MAX_SIDE_LENGTH:
            raise _create_length_error(texts[int(sizes.argmax())])
        codes: dict[str, int] = defaultdict(lambda: len(codes))
        token_codes = np.full((len(texts), sizes.max(initial=0)), -1, dtype=np.int32)
        for start in range(0, len(texts), _BATCH_SIZE):
            progress(0.5 * start / len(texts))
            batch, block = (
                sizes[start : start + _BATCH_SIZE],
                token_codes[start : start + _BATCH_SIZE],
            )
            tokens = separator.join(texts[start : start + _BATCH_SIZE]).split(separator)
            block[expand_ranges(np.zeros_like(batch), batch)] = list(map(codes.__getitem__, tokens))
        tokens = list(codes)

        def has_flagged_token(flags: Iterable[object]) -> np.ndarray:
            progress(0.5)
            flagged = np.array([*map(bool, flags), False])
            return np.asarray(
                flagged[token_codes].any(axis=1)
                if flagged.any()
                else np.zeros(len(token_codes), bool)
            )

        first_tokens = self._vocabulary.get_first_tokens(separator)
        starts_name, items = [], []
        for token in iterate_with_progress(tokens, scale_progress(progress, 0.5, 0.5)):
            starts_name.append(fold_name(token) in first_tokens)
            items.append(None if starts_name[-1] else self._find_item(token))
        new_names = [
            token.strip() if not item else "" for token, item in zip(tokens, items, strict=True)
        ]
        is_ambiguous = has_flagged_token(starts_name) | has_flagged_token(
            map(self._separator_pattern.search, new_names)
        )
        if separator != _UNIT_SEPARATOR:
            is_ambiguous |= has_flagged_token(
                p and "=" not in p for p in new_names
            ) & has_flagged_token("=" in token for token in tokens)
        progress(0.5)
        item_indices = np.full(len(tokens) + 1, -1, dtype=np.int32)
        for code in np.flatnonzero(np.bincount(token_codes[~is_ambiguous].ravel() + 1)[1:]):
            if item := items[code] or (new_names[code] and self._create_item(new_names[code])):
                item_indices[code] = self._get_item_index(item)

        segmentations: list[list[int]] = []
        for index in iterate_with_progress(
            np.flatnonzero(is_ambiguous).tolist(), scale_progress(progress, 0.5, 1)
        ):
            segmentations.append(
                [self._get_item_index(item) for item in self._parse_side(texts[index])]
            )
        progress(1)
        width = max([token_codes.shape[1], *map(len, segmentations)])
        members = np.full((len(texts), width), -1, dtype=np.int32)
        members[~is_ambiguous, : token_codes.shape[1]] = item_indices[token_codes[~is_ambiguous]]
        for index, segmentation in zip(
            np.flatnonzero(is_ambiguous).tolist(), segmentations, strict=True
        ):
            members[index, : len(segmentation)] = segmentation
        progress(1)
        return tuple(self._item_indices), normalize_members(members)

    def _get_item_index(self, item: Item) -> int:
        return self._item_indices.setdefault(item, len(self._item_indices))

    def _find_item(self, text: str) -> Item | None:
        if text not in self._match_cache:
            self._match_cache[text] = (
                self._vocabulary.find_item(text, self._allow_aliases) if text.strip() else None
            )
        return self._match_cache[text]

    def _create_item(self, text: str) -> Item:
        """Create an item for a name that is not in the vocabulary."""
        text = text.strip()
        item = self._vocabulary.parse_attribute_value(text)
        if not item and self._allow_aliases:
            item = self._vocabulary.parse_attribute_value(text, "_:")
        attribute, _, value = (token.strip() for token in text.partition("="))
        return item or (Item(attribute, value) if attribute and value else Item("", text))

    def _parse_side(self, text: str) -> list[Item]:
        """Return the items of a side in which separators may be part of names."""
        spans: list[_Span] = []
        for span in self._find_best_spans(text):
            token = text[span.start : span.end].strip()
            if not token:
                continue
            if spans and self._is_continuation(text, spans[-1], span):
                spans[-1] = _Span(spans[-1].start, span.end, None)
            else:
                spans.append(span)
        return [span.item or self._create_item(text[span.start : span.end]) for span in spans]

    def _find_best_spans(self, text: str) -> tuple[_Span, ...]:
        """Return the segmentation with the fewest unknown tokens, then the fewest word joiners."""
        separators = list(self._separator_pattern.finditer(text))
        if len(separators) >= MAX_SIDE_LENGTH:
            raise _create_length_error(text)
        starts, ends = (
            [0, *(c.end() for c in separators)],
            [*(c.start() for c in separators), len(text)],
        )
        best: list[tuple[tuple[int, int], list[tuple[_Span, ...]]]] = [((0, 0), [()])]
        for last, end in enumerate(ends):
            options: dict[tuple[int, int], list[tuple[_Span, ...]]] = defaultdict(list)
            for first in range(max(0, last - self._max_separators), last + 1):
                item = self._find_item(text[starts[first] : end])
                if item or first == last or self._spans_column_name(text, starts, first, last, end):
                    (unknown_count, word_joiner_count), segmentations = best[first]
                    word_joiner_count += first > 0 and separators[first - 1][0] != self._separator
                    span = _Span(starts[first], end, item)
                    options[unknown_count + (not item), word_joiner_count] += [
                        (*r, span) for r in segmentations
                    ]
            cost = min(options)
            best.append((cost, options[cost][:2]))
        first_items, *others = best[-1][1]
        if others:
            items = [
                [s.item or self._create_item(text[s.start : s.end]) for s in r]
                for r in (first_items, *others)
            ]
            raise _create_ambiguity_error(text, *items)
        return first_items

    def _spans_column_name(
        self, text: str, starts: list[int], first: int, last: int, end: int
    ) -> bool:
        """Return whether the tokens are a new value of a column whose name spans them."""
        item = self._vocabulary.parse_attribute_value(text[starts[first] : end])
        return item is not None and len(item.value) < end - starts[last]

    def _is_continuation(self, text: str, previous_span: _Span, span: _Span) -> bool:
        """Return whether the unknown token `span` is the rest of the name in `previous_span`."""
        token, previous = (
            text[span.start : span.end].strip(),
            text[previous_span.start : previous_span.end],
        )
        if span.item or (self._is_typed and self._vocabulary.parse_attribute_value(token, "_:")):
            return False
        joiner = text[previous_span.end : span.start].strip().lower()
        if not previous_span.item and joiner in _WORD_JOINERS:
            are_items = "=" in token and "=" in previous
            return not (are_items or {previous.strip(), token} <= self._standalone_tokens)
        if "=" in token:
            # The start of a column's name never ends a side.
            is_bare_name = not previous_span.item and "=" not in previous
            return (
                is_bare_name
                and not self._is_typed
                and previous.strip() not in self._boundary_tokens[1]
            )
        if not previous_span.item:
            return "=" in previous and token not in self._boundary_tokens[0]
        if (
            self._vocabulary.complete
            or not previous_span.item.attribute
            or token in self._boundary_tokens[0]
        ):
            return False
        if not self._is_typed and token in self._boundary_tokens[1]:
            return True
        raise PrivacyError(
            f"In “{text}”, it is not clear whether “{token}” belongs to “{previous.strip()}”. "
            "Give the data too, so that the items can be looked up."
        )

    @cached_property
    def _max_separators(self) -> int:
        return self._vocabulary.count_max_separators(self._separator_pattern)

    @cached_property
    def _standalone_tokens(self) -> set[str]:
        """The tokens that occur somewhere without a word joiner."""
        return {token.strip() for text in self._texts for token in re.split("[,;]", text)}

    @cached_property
    def _boundary_tokens(self) -> tuple[set[str], set[str]]:
        """The tokens that start a side, and those that end one."""
        return (
            {text.partition(self._separator)[0].strip() for text in self._texts},
            {text.rpartition(self._separator)[2].strip() for text in self._texts},
        )


def _create_length_error(text: str) -> PrivacyError:
    return PrivacyError(
        f"“{text[:40]}…” has more than {MAX_SIDE_LENGTH} items: too many for a rule."
    )
