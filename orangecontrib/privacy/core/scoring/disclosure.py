"""Complementary suppression: the rules whose measures would determine a withheld rule.

The measures of a rule give the counts of three itemsets: its antecedent, its consequent and their
union. The counts of a column's values add up, so `{Female, X} = {X} - {Male, X}`.

To protect an itemset, each of its values is paired with another value of the same column, and each
other column is fixed at one value. Adding and removing rows alternately at the corners of that
hypercube changes the count of the itemset. It changes another itemset only if that consists of a
corner and fixed values. If none of those is published, no linear combination of published counts
equals the protected one. The least published values are chosen, since they suppress the least.
"""

from collections import defaultdict

import numpy as np

from ..data.itemsets import Itemsets, normalize_members, stack_members
from ..rules.ruleset import Rules
from ..utils.arrays import factorize_rows
from ..utils.progress import Progress, ignore_progress


def find_revealed_rules(
    candidates: Rules, withheld: Rules, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return, for each candidate, the index of a rule in `withheld` that it reveals, or -1.

    No support in `withheld` is a linear combination of the counts of the candidates with -1.
    Both must be indexed by the same items. A column's values are those in either collection,
    so the result does not depend on the data, and a rare value does not count as protection.
    """
    if not len(candidates) or not len(withheld):
        return np.full(len(candidates), -1)
    usage = candidates.count_items()
    indices = np.arange(len(usage))
    paired, canonical, without_fixed = indices.copy(), indices.copy(), indices.copy()
    for values in _rank_column_values(candidates, usage, usage + withheld.count_items() > 0):
        # The two least used values are a pair. One index for both avoids enumerating its corners.
        least_used, second, *others = values
        canonical[second] = least_used
        if usage[least_used]:
            paired[others], without_fixed[least_used] = least_used, -1

    candidates = candidates.drop_unused_itemsets()
    wholes, rule_indices = np.unique(withheld.union, return_index=True)
    corners, corner_owners = _expand_variants(withheld.itemsets[wholes], paired, progress)
    variants, owners = _expand_variants(candidates.itemsets, without_fixed, progress)
    members = (normalize_members(part.gather_values(canonical, -1)) for part in (corners, variants))
    ids, first_rows = factorize_rows(stack_members(*members))
    corner_indices = first_rows[ids[len(corners) :]]
    is_corner = corner_indices < len(corners)
    revealed = np.full(len(candidates.itemsets), -1)
    revealed[owners[is_corner]] = rule_indices[corner_owners[corner_indices[is_corner]]]
    sides = candidates.union, candidates.left, candidates.right
    return np.maximum.reduce([revealed[side] for side in sides])


def _rank_column_values(rules: Rules, usage: np.ndarray, is_used: np.ndarray) -> list[list[int]]:
    """Return the used items of each column that has several, by ascending `usage`."""
    columns = defaultdict(list)
    for index in sorted(np.flatnonzero(is_used), key=lambda i: (usage[i], rules.items[i])):
        columns[rules.items[index].attribute].append(index)
    return [values for name, values in columns.items() if name and len(values) > 1]


def _expand_variants(
    itemsets: Itemsets, replacements: np.ndarray, progress: Progress
) -> tuple[Itemsets, np.ndarray]:
    """Replace each subset of the items i of each itemset with `replacements[i]`, which may be -1.

    Returns the variants, with unsorted members, and the index in `itemsets` of each.
    """
    members, owners = itemsets.members, np.arange(len(itemsets))
    replacements = np.append(replacements, -1).astype(members.dtype)
    for column in range(members.shape[1]):
        progress(0)
        rows = np.flatnonzero(replacements[members[:, column]] != members[:, column])
        variants = members[rows]
        variants[:, column] = replacements[variants[:, column]]
        members, owners = np.vstack([members, variants]), np.append(owners, owners[rows])
    return Itemsets.from_members(itemsets.items, members), owners
