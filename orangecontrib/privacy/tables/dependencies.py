"""Derived columns: those that a computation ties to another column of the table."""

from Orange.data import Table

from .data import get_value_columns
from .lineage import find_source_names


def find_column_sources(table: Table) -> dict[str, set[str]]:
    """Map each column to the others from which it is computed: all of them, if that is unknown."""
    variables = get_value_columns(table)
    names, sources = {variable.name for variable in variables}, {}
    for variable in variables:
        found = find_source_names(variable)
        sources[variable.name] = (names if found is None else names & found) - {variable.name}
    return sources


def list_derivations(table: Table) -> tuple[tuple[str, str], ...]:
    """List each pair of a column and another column whose edits it would reveal.

    A computed column reveals its sources, and they reveal it. The exception is a column that is
    also its own source, such as an imputed one: the others only fill its unknowns.
    """
    pairs = []
    for name, sources in find_column_sources(table).items():
        pairs += [(name, source) for source in sorted(sources)]
        found = find_source_names(table.domain[name])
        if found is not None and name not in found:
            pairs += [(source, name) for source in sorted(sources)]
    return tuple(pairs)
