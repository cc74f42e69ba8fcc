"""Write the review report: one HTML file without scripts or external resources."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import NamedTuple

from ..core.utils.errors import PrivacyError
from .files import FilePath
from .saving import replace_atomically

PASSED, NOT_MET, NOT_TESTED = "Passed", "Not met", "Not tested"

_STYLE = """
body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 54em;
       margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { border-bottom: 1px solid #bbb; margin-top: 1.6em; break-after: avoid }
h3 { font-size: 1em; margin: 1.3em 0 0 } section p { margin: .2em 0 }
section, tr { break-inside: avoid } svg { max-width: 100% }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3em .8em .3em 0;
         border-bottom: 1px solid #e4e4e4; overflow-wrap: break-word }
.confidential { border: 2px solid #a11; color: #a11; padding: .6em 1em; font-weight: bold }
.signatures td { height: 3em; width: 22%; vertical-align: bottom; border-color: #222 }
@page { @top-center { content: "CONFIDENTIAL: not for the recipient"; color: #a11 } }
"""
_BANNER = (
    '<p class="confidential">CONFIDENTIAL. For the owner of the data and its reviewers. '
    "This report discloses what the release protects. Never send it to the recipient.</p>"
)


class Bar(NamedTuple):
    """A bar of a chart. `text` is its formatted `value`."""

    label: str
    value: float
    text: str


class Evidence(NamedTuple):
    """A secret or a risk, with the `measure` that its `bars` show."""

    title: str
    description: str
    measure: str
    bars: Sequence[Bar]


@dataclass
class Review:
    """The content of the report, as plain text.

    A row of `columns` has a name, a type and a treatment. A row of `checks` has a description and
    a result that starts with `PASSED`, `NOT_MET` or `NOT_TESTED`.
    """

    file_name: str
    conclusion: str = ""
    facts: list[tuple[str, str]] = field(default_factory=list)
    columns: list[tuple[str, str, str]] = field(default_factory=list)
    evidence_title: str = "Secrets"
    evidence: list[Evidence] = field(default_factory=list)
    checks: list[tuple[str, str]] = field(default_factory=list)
    cost: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)


def write_review_report(review: Review, path: FilePath) -> None:
    """Write `review`. `path` must end in .html, so it cannot replace a release or its note."""
    if {Path(p).suffix.lower() for p in (path, os.path.realpath(path))} - {".html", ".htm"}:
        raise PrivacyError(f"The review report is saved as .html, not as “{Path(path).name}”.")
    with replace_atomically(path) as temporary:
        temporary.write_text(_format_page(review), encoding="utf-8")


def _format_page(review: Review) -> str:
    signatures = [(role, "", "", "") for role in ("Prepared by", "Reviewed by", "Approved by")]
    sections = {
        "Conclusion": f"<p>{escape(review.conclusion)}</p>",
        "Files and method": _format_table((), review.facts),
        review.evidence_title: "\n".join(map(_format_evidence, review.evidence)),
        "Columns": _format_table(("Column", "Type", "Treatment"), review.columns),
        "Checks": _format_table(("Check", "Result"), review.checks),
        "Cost": _format_table((), review.cost),
        "Notes": _format_list(review.notes),
        "What is not promised": _format_list(review.limits),
        "Sign-off": _format_table(("", "Name", "Date", "Signature"), signatures, "signatures"),
    }
    title = f"Review of the release {escape(review.file_name)}"
    body = "\n".join(f"<h2>{name}</h2>\n{html}" for name, html in sections.items() if html)
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f"<title>CONFIDENTIAL: {title}</title><style>{_STYLE}</style></head>\n"
        f"<body>{_BANNER}\n<h1>{title}</h1>\n{body}\n{_BANNER}</body></html>\n"
    )


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]], css_class: str = "") -> str:
    def format_row(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"

    body = "".join(format_row(row, "td") for row in rows)
    head = format_row(header, "th") if header else ""
    return body and f'<table class="{css_class}">{head}{body}</table>'


def _format_list(texts: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>" if texts else ""


def _format_evidence(evidence: Evidence) -> str:
    """Return a section with a horizontal bar chart, whose longest bar fills the width."""
    maximum = max((bar.value for bar in evidence.bars), default=0) or 1
    shapes = []
    for index, (label, value, text) in enumerate(evidence.bars):
        top, width = 22 * index, 320 * value / maximum
        color = {"Original": "#d98a2b", "Release": "#2b7bba"}.get(label, "#999")
        shapes.append(
            f'<text x="0" y="{top + 15}">{escape(label)}</text>'
            f'<rect x="160" y="{top + 3}" width="{width:.1f}" height="16" fill="{color}"/>'
            f'<text x="{width + 166:.1f}" y="{top + 15}">{escape(text)}</text>'
        )
    height = 22 * len(shapes)
    return (
        f"<section><h3>{escape(evidence.title)}</h3><p>{escape(evidence.description)}</p>"
        f"<p><i>{escape(evidence.measure)}</i></p>"
        f'<svg role="img" width="720" height="{height}" viewBox="0 0 720 {height}" '
        f'font-size="13">{"".join(shapes)}</svg></section>'
    )
