"""Column lineage: the columns that a variable's `compute_value` reads."""

from __future__ import annotations

from collections.abc import Iterator

from Orange.data import Domain, Variable
from Orange.data.util import SharedComputeValue
from Orange.preprocess.transformation import Transformation


def find_source_names(variable: Variable) -> set[str] | None:
    """Return the names of all columns from which `variable` is computed, directly or indirectly.

    The set is empty for a column that is not computed. It contains the variable's own name if a
    source has that name, as after Discretize. The result is None if the sources cannot be
    determined; callers must then assume that the variable reads every column.
    """
    sources: dict[int, Variable] = {}
    pending = [variable]
    while pending:
        compute_value = pending.pop().compute_value
        if compute_value is None:
            continue
        inputs = list(_iterate_variables(compute_value, set()))
        if not inputs or not _has_declared_inputs(compute_value):
            return None
        new_sources = {id(source): source for source in inputs if id(source) not in sources}
        sources |= new_sources
        pending += new_sources.values()
    return {source.name for source in sources.values() if source is not variable}


def _has_declared_inputs(compute_value: object) -> bool:
    """Return whether `compute_value` is of a type that stores every variable that it reads.

    That holds for Orange's own classes. Any other callable may look up columns by name.
    """
    if isinstance(compute_value, SharedComputeValue):
        compute_value = compute_value.compute_shared
    module = type(compute_value).__module__
    return isinstance(compute_value, Transformation) or module.startswith("Orange.")


def _iterate_variables(value: object, visited_ids: set[int]) -> Iterator[Variable]:
    """Yield the variables that `value` stores in its attributes and containers, at any depth."""
    if id(value) in visited_ids:
        return
    visited_ids.add(id(value))
    if isinstance(value, Variable):
        yield value
    elif isinstance(value, Domain):
        yield from value.variables
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for element in value.values() if isinstance(value, dict) else value:
            yield from _iterate_variables(element, visited_ids)
    elif attributes := getattr(value, "__dict__", None):
        if isinstance(attributes.get("pre_domain"), Domain):  # a projection; `domain` is its output
            yield from attributes["pre_domain"].attributes
        elif isinstance(attributes.get("domain"), Domain):  # a fitted model
            yield from attributes["domain"].variables
        else:
            yield from _iterate_variables(attributes, visited_ids)
