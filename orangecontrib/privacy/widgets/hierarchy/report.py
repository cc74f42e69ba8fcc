"""The report of Sensitivity Hierarchy."""

from collections.abc import Iterator
from html import escape

from ...core.hierarchy.tree import Node
from ...core.utils.text import format_list
from ..utils.text_table import format_html_table
from .outline import Outline
from .review import Findings, describe_proxy

_MAX_LINES = 500
_MAX_MEMBERS = 3


def iterate_report_sections(outline: Outline, findings: Findings) -> Iterator[tuple[str, str]]:
    """Yield the title and the HTML of each non-empty section."""
    nodes, dimensions = outline.tree.nodes, outline.tree.dimensions

    def format_row(node: Node) -> list[str]:
        ratings = (f"{nodes[node][name]:g}" if name in nodes[node] else "" for name in dimensions)
        members = [value.value for value in outline.list_values(node)] if node.is_group else []
        return [node.label, *ratings, format_list(members, _MAX_MEMBERS)]

    if rated := [node for node in outline.iterate_nodes() if nodes.get(node)]:
        header = ["Name", *dimensions, "Values in the group"]
        table = format_html_table(header, map(format_row, rated[:_MAX_LINES]))
        yield _format_title("Own ratings", len(rated)), table
    unmatched = findings.unmatched
    sections = {
        "Unmatched names that look misspelt": [str(name) for name in unmatched if name.dangerous],
        "Other unmatched names": [str(name) for name in unmatched if not name.dangerous],
        "Unlisted values": list(map(str, findings.unlisted)),
        "Proxy values": list(map(describe_proxy, findings.proxies)),
    }
    for title, lines in sections.items():
        if lines:
            html = "<br>".join(map(escape, lines[:_MAX_LINES]))
            yield _format_title(title, len(lines)), f"<p>{html}</p>"


def _format_title(title: str, line_count: int) -> str:
    is_truncated = line_count > _MAX_LINES
    return f"{title} (the first {_MAX_LINES} of {line_count:,})" if is_truncated else title
