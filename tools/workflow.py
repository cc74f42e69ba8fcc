"""Builds .ows files with Orange's own classes, which validate every widget and link."""

from __future__ import annotations

import struct
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme import Scheme, SchemeArrowAnnotation, SchemeNode, SchemeTextAnnotation
from orangecanvas.scheme.readwrite import PickleFallback
from orangecanvas.utils import name_lookup
from orangewidget.settings import Context
from orangewidget.utils.filedialogs import RecentPath

type Point = tuple[float, float]

# The code with which Orange's context settings refer to a categorical variable.
_CATEGORICAL_CONTEXT_TYPE = 101


@cache
def get_registry() -> WidgetRegistry:
    """Discover the installed widgets as the canvas does."""
    widgets = WidgetRegistry()
    Config.widget_discovery(widgets).run(Config.widgets_entry_points())
    return widgets


def build_file_settings(path: str | Path) -> dict[str, Any]:
    """Return settings for the File widget. A relative `path` is relative to the workflow."""
    text = Path(path).as_posix()
    location = (None, None) if Path(path).is_absolute() else ("basedir", text)
    # Version 1 is the format that Orange 3.40 and later versions all read.
    return {"__version__": 1, "recent_paths": [RecentPath(text, *location)]}


def build_save_settings() -> dict[str, Any]:
    """Return settings that make Save Data write a CSV file without type annotations."""
    # Migration from a version below 3 discards the filter.
    csv = "Comma-separated values (*.csv)"
    return {"__version__": 3, "filter": csv, "add_type_annotations": False}


def build_associate_settings(support: float, confidence: int) -> dict[str, Any]:
    """Return settings that make Association Rules mine automatically. Values are percentages."""
    return {"minSupport": support, "minConfidence": confidence, "autoFind": True}


def build_pivot_settings(row_column: str, header_column: str) -> dict[str, Any]:
    """Return settings that make Pivot Table count rows by two categorical columns."""
    values = {
        "row_feature": (row_column, _CATEGORICAL_CONTEXT_TYPE),
        "col_feature": (header_column, _CATEGORICAL_CONTEXT_TYPE),
        "val_feature": None,
        "__version__": 2,
    }
    return {
        "__version__": 2,
        "auto_commit": True,
        "sel_agg_functions": {0},  # Count
        "context_settings": [Context(attributes={}, metas={}, values=values)],
        "savedWidgetGeometry": _encode_window_geometry(900, 540),  # The default cuts off columns.
    }


def _encode_window_geometry(width: int, height: int) -> bytes:
    """Encode a size in version 1.0 of `QWidget.saveGeometry`'s format, which fits any screen."""
    rectangle = (100, 100, 100 + width, 100 + height)
    return struct.pack(">IHH8ii??", 0x1D9D0CB, 1, 0, *rectangle, *rectangle, 0, False, False)


def _get_default_settings(widget: Any) -> dict[str, Any]:
    """Return the default values of the settings that would otherwise get the user's last value."""
    settings = widget.settingsHandler.provider.settings
    return {"__version__": widget.settings_version} | {
        name: deepcopy(getattr(widget, name).default)
        for name, setting in sorted(settings.items())
        if not setting.schema_only and name != "savedWidgetGeometry"
    }


class Workflow:
    """A workflow builder. Nodes are identified by their titles."""

    def __init__(self, title: str = "", description: str = "") -> None:
        self.scheme = Scheme(title=title, description=description)
        self.nodes: dict[str, SchemeNode] = {}

    def add_node(
        self, widget: str, position: Point = (0, 0), title: str = "", **settings: Any
    ) -> None:
        """Add a node for the widget named `widget`. `title` defaults to that name."""
        description = {entry.name: entry for entry in get_registry().widgets()}[widget]
        if description.qualified_name.startswith("orangecontrib."):
            settings = _get_default_settings(name_lookup(description.qualified_name)) | settings
        node = self.scheme.new_node(description, title or widget, position, settings)
        self.nodes[node.title] = node

    def add_link(self, source: str, output: str, sink: str, input: str = "") -> None:
        """Link an output to an input, by default the one of the same name."""
        start, end = self.nodes[source], self.nodes[sink]
        self.scheme.new_link(
            start, start.output_channel(output), end, end.input_channel(input or output)
        )

    def add_proposed_link(self, source: str, sink: str) -> None:
        """Add the link that the canvas proposes. Raises LookupError if that is ambiguous."""
        start, end = self.nodes[source], self.nodes[sink]
        (output, input, weight), *others = self.scheme.propose_links(start, end)
        if others and others[0][-1] == weight:
            raise LookupError(f"The link from {source} to {sink} is ambiguous.")
        self.scheme.new_link(start, output, end, input)

    def add_note(self, position: Point, width: float, text: str) -> None:
        """Add a text annotation whose top left corner is at `position`."""
        line_count = len(text) * 8 // width + 1
        font = {"family": "Helvetica", "size": 14}
        self.scheme.add_annotation(
            SchemeTextAnnotation((*position, width, 19 * line_count + 12), text, font=font)
        )

    def add_arrow(self, start: Point, end: Point) -> None:
        self.scheme.add_annotation(SchemeArrowAnnotation(start, end, "#C1272D"))

    def save(self, path: Path) -> Path:
        with open(path, "wb") as file:
            self.scheme.save_to(file, pretty=True, pickle_fallback=PickleFallback.RESTRICTED)
        return path
