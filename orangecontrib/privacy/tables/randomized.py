"""The public randomization parameters, stored as text in a table's `attributes`."""

from Orange.data import Table

RANDOMIZATION = "Randomization"


def get_randomization(table: Table) -> str:
    """Return the parameters as one line of text, or "" if `table` has none."""
    return str(table.attributes.get(RANDOMIZATION, ""))
