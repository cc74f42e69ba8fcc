"""The function, dimension and threshold that travel with a table of rules."""

from Orange.data import Table

from ..core.scoring.functions import RANDOM, Policy

# Stored as text, which Orange saves beside a CSV file without a pickle.
_KEYS = ("Sensitivity threshold", "Sensitivity function", "Sensitivity dimension")


def store_policy(rules: Table, policy: Policy | None) -> None:
    """Replace the policy in `rules.attributes`. The random baseline is never stored."""
    rules.attributes = {key: value for key, value in rules.attributes.items() if key not in _KEYS}
    if policy and policy.function != RANDOM:
        values = repr(float(policy.threshold)), policy.function, policy.dimension or ""
        rules.attributes.update(zip(_KEYS, values, strict=True))


def get_stored_policy(rules: Table) -> Policy | None:
    """Return the policy in `rules.attributes`, or None if it is missing or invalid."""
    try:
        threshold, function, dimension = (str(rules.attributes[key]) for key in _KEYS)
        policy = Policy(float(threshold), function, dimension or None)
    except (KeyError, ValueError):
        return None
    return None if function == RANDOM else policy
