"""Captions and HTML tooltips of the Rule Map views."""

from collections.abc import Sequence
from html import escape

import numpy as np

from ...core.rulemap.index import RuleIndex
from ...core.utils.text import format_count
from ..utils.colors import get_sensitivity_color, get_text_color


def format_rule_count(count: int, index: RuleIndex) -> str:
    return format_count(count, "itemset" if index.rules.are_itemsets else "rule")


def format_measures(index: RuleIndex, rule: int) -> str:
    """Return the support, confidence and lift of `rule`, omitting those that are unknown."""
    measures = {"support {:.1%}": index.support[rule]}
    if not index.rules.are_itemsets:
        measures |= {"confidence {:.0%}": index.confidence[rule], "lift {:.2f}": index.lift[rule]}
    return ", ".join(text.format(value) for text, value in measures.items() if not np.isnan(value))


def format_rule_tooltip(index: RuleIndex, rule: int) -> str:
    """Return the score and measures of `rule`, and a row for each item with its rating."""
    rows = []
    for keyword, itemsets in (("If", index.rules.left), ("then", index.rules.right)):
        for position, item in enumerate(index.get_members(itemsets[rule])):
            prefix = "" if index.rules.are_itemsets else "and" if position else keyword
            rating, label = _format_rating_cell(index.ratings[item]), escape(index.labels[item])
            rows.append(f"<td>{prefix}</td>{rating}<td>{label}</td>")
    title = f"<b>Score {round(index.sensitivity[rule], 2):g}</b> {format_measures(index, rule)}"
    return _format_table(title, rows)


def format_histogram_tooltip(title: str, histogram: np.ndarray, index: RuleIndex) -> str:
    """Return a row for each sensitivity level with its number of rules, the highest first."""
    rows = [
        f"{_format_rating_cell(level)}<td>{format_rule_count(histogram[level], index)}</td>"
        for level in np.flatnonzero(histogram)[::-1].tolist()
    ]
    return _format_table(f"<b>{escape(title)}</b>", rows)


def _format_rating_cell(rating: float) -> str:
    fill, color = get_sensitivity_color(rating).name(), get_text_color(rating).name()
    style = f' bgcolor="{fill}" style="color:{color}"' if rating else ""
    return f'<td align="center"{style}>&nbsp;{rating:.2g}&nbsp;</td>'


def _format_table(title: str, rows: Sequence[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<nobr>{title}</nobr><table cellspacing="2" style="white-space:pre">{body}</table>'
