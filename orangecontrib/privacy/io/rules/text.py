"""Text formats with one rule on each line. Each parser returns a header and rows of cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from ...core.utils.errors import PrivacyError
from ...tables.rule_layout import ANTECEDENT, CONSEQUENT, ITEMSET, split_rule

# Apriori prints "1. a=t b=t 6 ==> c=t 5 <conf:(0.83)>", and FPGrowth "[a=t, b=t]: 6 ==> ...".
WEKA_RULE = re.compile(r"(?m)^ *\d+\. (.+?):? (\d+) ==> (.+?):? (\d+) +<?\w+:\(")
SPMF_RULE = re.compile(r"(?m)^(?:(.*) ==> )?(.*?) +#(?:SUP|UTIL)\w*:(?:.*#CONF\w*: *([\d.,]+))?")
# A header that starts with "rules" or "items", or with "lhs rhs" as inspect() prints it.
ARULES_SIGNATURE = re.compile(r'\A[\s",;]*(?:rules|items|lhs +rhs)"?([ ,;\t].*)\s+[^{\n]*\{')
_ARULES_ROW = re.compile(r'[^{]*(\{.*\})"?(.*)')
_OPERATOR = re.compile(r"[<>{]|\w ?= ?\w|, [^\d]")


def _match_lines(pattern: re.Pattern[str], lines: Iterable[str]) -> Iterator[tuple[str, ...]]:
    """Yield the groups of `pattern` in each line. A line that does not match is an error."""
    for line in lines:
        if not (match := pattern.match(line)):
            raise PrivacyError(f"“{line.strip()[:60]}” is not in the format of the other rules.")
        yield match.groups("")


def parse_weka_rows(text: str) -> Iterator[list[str]]:
    def format_side(side: str) -> str:
        # Apriori separates items with spaces, so a value is assumed to contain none.
        is_list = side.startswith("[") and side.endswith("]")
        return side[1:-1] if is_list else re.sub(r"(=\S+) (?=.*=)", r"\1, ", side)

    yield [ANTECEDENT, CONSEQUENT, "Count", "Confidence"]
    lines = (line for line in text.splitlines() if "==>" in line)
    for antecedent, coverage, consequent, count in _match_lines(WEKA_RULE, lines):
        confidence = str(int(count) / max(1, int(coverage)))
        yield [format_side(antecedent), format_side(consequent), count, confidence]


def parse_spmf_rows(text: str) -> Iterator[list[str]]:
    has_rules = "==>" in text
    yield [ANTECEDENT, CONSEQUENT, "Confidence"] if has_rules else [ITEMSET]
    lines = (line for line in text.splitlines() if line.strip()[:1] not in "#%@`")
    for *sides, confidence in _match_lines(SPMF_RULE, lines):
        # Sequential rules separate items with commas, and sequential patterns with -1.
        left, right = (
            ", ".join(re.findall(r"[^\s,]+", f" {s} ".replace(" -1 ", " "))) for s in sides
        )
        yield [left, right, confidence] if has_rules else [right]


def parse_arules_rows(text: str) -> Iterator[list[str]]:
    """Parse the output of write() or inspect(), with any separator and optional quotes."""

    header, *lines = (line for line in text.splitlines() if line.strip(' \t,;"`'))
    separator = next((character for character in "\t;," if character in header), None)

    def split_cells(cells: str) -> list[str]:
        return [cell.strip(' "') for cell in cells.removeprefix(separator or "").split(separator)]

    names = [
        name for name in split_cells(header) if name not in ("", "rules", "items", "lhs", "rhs")
    ]
    yield [ITEMSET.lower() if "items" in split_cells(header) else "Rule", *names]
    for rule, measures in _match_lines(_ARULES_ROW, lines):
        # A spreadsheet that has split an unquoted rule at its commas saves other separators.
        rule = re.sub(r'\t|"[,;]"', ",", rule).replace('""', '"')
        yield [rule, *split_cells(measures)[: len(names)]]


def parse_typed_rows(lines: list[str]) -> list[list[str]]:
    """Parse lines such as "a, b -> c". Comments and a title above the first rule are skipped."""
    lines = [line for line in lines if line and not line.startswith(("#", "//"))]
    if not any(len(split_rule(line)) == 2 for line in lines[:10]):
        return []
    if all(re.search(r", \d\.\d+$", line) for line in lines):
        raise PrivacyError("The rules are followed by numbers. Add a header, such as Rule,Support.")
    # A line with an operator or a list of items may be a mistyped rule, and is reported later.
    rules = dropwhile(lambda line: not _OPERATOR.search(line) and len(split_rule(line)) < 2, lines)
    return [["Rule"], *([line] for line in rules)]
