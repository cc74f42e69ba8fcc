"""The `Hierarchy` signal type. Importing it from this module registers its summary."""

from html import escape

from orangewidget.utils.signals import PartialSummary, summarize

from ...scripting.hierarchy import Hierarchy

__all__ = ["Hierarchy"]


@summarize.register(Hierarchy)
def summarize_hierarchy(hierarchy: Hierarchy) -> PartialSummary:
    rated_count = hierarchy.rated_count
    dimensions = escape(", ".join(hierarchy.dimensions))
    details = f"<nobr>Rated names: {rated_count}</nobr><br>Dimensions: {dimensions}"
    details += f"<br>Sensitive: {escape(str(hierarchy.policy))}"
    return PartialSummary(rated_count, details)
