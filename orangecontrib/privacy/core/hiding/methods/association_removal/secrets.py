"""The rules whose association a release must not show, including those of groups and links."""

from functools import reduce

import numpy as np
import scipy.sparse as sp

from ....data.itemsets import normalize_members
from ....data.transactions import Transactions, build_incidence
from ....rules.ruleset import Rules
from ....rules.significance import split_itemsets
from ...problem import HidingProblem

# Past this many rules, a further group replaces items in the listed rules alone.
MAX_COMBINED_RULES = 5000


class SecretRules:
    """Rules over `items`: those of the data, followed by one item for each group.

    Attributes
    ----------
    members : sparse matrix
        The data's items × `items`, true where the first is or belongs to the second.
    tested : Rules
        Rules that must not be significant: the sensitive ones, and the same at group level.
    link_pairs : Rules
        A rule for each pair of values of two linked columns. Neither sign may be significant.
    unmined : Rules
        Rules that must be weak, though mining does not report them as sensitive. One whose
        antecedent is an itemset and whose consequent is empty must be infrequent.
    """

    def __init__(self, problem: HidingProblem) -> None:
        data = problem.data
        self.items = (*data.items, *(group for group, _ in problem.groups))
        sets = [(item,) for item in range(data.n_items)] + [items for _, items in problem.groups]
        owners = np.repeat(np.arange(len(sets)), [len(items) for items in sets])
        self.members = build_incidence(np.concatenate(sets), owners, (data.n_items, len(sets)))

        sensitive = problem.sensitive
        is_withheld = sensitive.itemsets.gather_values(problem.is_withheld).any(axis=1)[
            sensitive.union
        ]
        sensitive = sensitive[~is_withheld].reindex(self.items)
        listed, _ = split_itemsets(sensitive)
        grouped = self._generalize_rules(listed, data.n_items)
        self.tested = Rules.merge(listed, grouped)
        self.link_pairs = self._list_link_pairs(problem)

        itemsets = sensitive[sensitive.itemsets.sizes[sensitive.left] == 0]
        unmined = [Rules.from_sides(self.items, itemsets.right_members, itemsets.left_members)]
        if problem.target.confidence:
            pairs = self.link_pairs
            reverse = Rules.from_sides(self.items, pairs.right_members, pairs.left_members)
            rules = reduce(Rules.merge, (grouped, pairs, reverse)).recount(self.add_groups(data))
            # A rule that its consequent's base rate makes strong discloses nothing.
            unmined.append(rules[rules.right_count < problem.target.confidence * data.n_rows])
        self.unmined = reduce(Rules.merge, unmined)

    def add_groups(self, data: Transactions) -> Transactions:
        """Return `data` over `items`, for counting. Its rows have the groups of their items."""
        return Transactions(self.items, self.add_group_columns(data.matrix))

    def add_group_columns(self, matrix: sp.csr_array) -> sp.csr_array:
        has_groups = len(self.items) > matrix.shape[1]
        return (matrix @ self.members).sorted_indices() if has_groups else matrix

    def _generalize_rules(self, listed: Rules, first_group: int) -> Rules:
        """Return the rules in which items of `listed` are replaced by groups that contain them."""
        combined, members = listed, self.members.tocsc()
        for group in range(first_group, len(self.items)):
            mapping = np.arange(len(self.items))
            mapping[members[:, [group]].indices] = group
            rules = combined if len(combined) < MAX_COMBINED_RULES else listed
            sides = rules.itemsets.gather_values(mapping, -1)
            has_group = (sides == group).any(axis=1)
            rules = rules[has_group[rules.left] != has_group[rules.right]]
            left, right = (normalize_members(sides[side]) for side in (rules.left, rules.right))
            combined = Rules.merge(combined, Rules.from_sides(self.items, left, right))
        grouped = combined[len(listed.drop_duplicates()) :]
        # Nested groups of one rule would only show that a group contains its members.
        coverage = grouped.itemsets.matrix[grouped.union].astype(np.int32) @ self.members.T
        return grouped[coverage.max(axis=1).toarray().ravel() <= 1] if len(grouped) else grouped

    def _list_link_pairs(self, problem: HidingProblem) -> Rules:
        data, pairs = problem.data, [np.zeros((2, 0), dtype=np.int32)]
        is_released = (data.item_counts > 0) & ~problem.is_withheld
        for link in problem.links:
            values = (is_released & (data.item_columns == data.attributes.index(c)) for c in link)
            pairs.append(np.reshape(np.meshgrid(*map(np.flatnonzero, values)), (2, -1)))
        left, right = np.hstack(pairs)
        return Rules.from_sides(self.items, left[:, None], right[:, None]).drop_duplicates()
