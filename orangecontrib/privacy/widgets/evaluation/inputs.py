"""The role of each input table. Orange assigns links to inputs in the order they are drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from Orange.data import Table
from orangecanvas.scheme import SchemeLink

from ...tables.rule_layout import is_verbatim

_RELEASE_OUTPUTS = {"Sanitized Data", "Anonymized Data", "Randomized Data"}


@dataclass(eq=False)
class InputTables:
    """The tables that Evaluate Hiding receives."""

    data: Table | None = None
    releases: list[Table] = field(default_factory=list)
    hidden: Table | None = None

    def assign_roles(self, is_swapped: bool) -> InputTables:
        """Return a copy in which a table of rules among the releases is `hidden`.

        If `is_swapped` and there is one release, it changes roles with `data`.
        """
        hidden = self.hidden
        if hidden is None:
            hidden = next(filter(is_verbatim, self.releases), None)
        releases = [table for table in self.releases if table is not hidden]
        if is_swapped and len(releases) == 1 and self.data is not None:
            return InputTables(releases[0], [self.data], hidden)
        return InputTables(self.data, releases, hidden)


def are_links_swapped(links: Sequence[SchemeLink]) -> bool:
    """Return whether Data is linked from a release, and Sanitized Data from plain data."""
    channels = {(link.source_channel.name, link.sink_channel.name) for link in links}
    has_release_as_data = any((name, "Data") in channels for name in _RELEASE_OUTPUTS)
    return has_release_as_data and ("Data", "Sanitized Data") in channels
