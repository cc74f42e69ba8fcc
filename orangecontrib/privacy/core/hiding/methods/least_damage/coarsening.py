"""Merging or omitting values, where replacing them would exceed the cap."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....data.dependencies import find_dependent_columns
from ....data.transactions import MERGED_SEPARATOR, Item
from ....mining.lattice import mine_rules
from ....rules.ruleset import Rules
from ....utils.errors import PrivacyError
from ....utils.progress import Progress
from ...problem import HidingProblem


@dataclass(frozen=True, eq=False)
class CoarsenedProblem:
    """A problem on coarser data. `item_mapping` has the new index of each original item, or -1.

    Items keep their indices. Merged values are appended.
    """

    problem: HidingProblem
    item_mapping: np.ndarray

    def coarsen_values(
        self, infeasible: Rules, item_losses: np.ndarray, progress: Progress
    ) -> Self:
        """Merge or omit values until each of the `infeasible` rules has lost one."""
        problem, data = self.problem, self.problem.data
        # Rules × items, nonzero where merging the item removes the rule.
        removes = infeasible.itemsets.matrix[infeasible.union].astype(np.int32)
        removes.data[data.item_counts[removes.indices] == 0] = 0
        if problem.ratings is not None and problem.flag is not None:
            # The policy would flag the rule again unless its highest-rated value is diluted.
            rating = problem.ratings.max(axis=1)
            highest = infeasible.itemsets.gather_values(rating).max(axis=1)[infeasible.union]
            rule = np.repeat(np.arange(len(infeasible)), np.diff(removes.indptr))
            is_flagged = problem.is_flagged(infeasible) | (
                infeasible.find_in(problem.sensitive) < 0
            )
            removes.data[is_flagged[rule] & (rating[removes.indices] < highest[rule])] = 0

        determines = find_dependent_columns(data, progress)
        groups = {i: self._select_group(i, item_losses) for i in np.unique(removes.nonzero()[1])}
        removed = {i: self._list_removed_items(group, determines) for i, group in groups.items()}
        cost = np.full(data.n_items, np.inf)
        for item, removed_items in removed.items():
            cost[item] = 1 + item_losses[removed_items].sum()

        is_pending, merges = np.ones(len(infeasible), dtype=bool), []
        is_removed = np.zeros(data.n_items, dtype=bool)
        while (gain := (is_pending @ removes) / cost).any():
            progress(0)
            item = int(gain.argmax())
            is_pending &= removes[:, [item]].toarray()[:, 0] == 0
            # A value that has just been merged is considered again in the next round.
            if not is_removed[removed[item]].any():
                is_removed[removed[item]] = True
                column = data.item_columns[item]
                if column >= 0 and len(groups[item]) < len(self._list_values(column)):
                    merges.append(groups[item])
        if not is_removed.any():
            raise PrivacyError(
                f"Other columns reveal {infeasible[:1].labels()[0]}. Leave those columns out."
            )
        return self._apply_merges(merges, is_removed, progress)

    def _list_values(self, column: int) -> np.ndarray:
        data = self.problem.data
        return np.flatnonzero((data.item_columns == column) & (data.item_counts > 0))

    def _select_group(self, item: int, losses: np.ndarray) -> np.ndarray:
        """Return `item` and the cheapest lower-rated values that are together as common."""
        data, ratings = self.problem.data, self.problem.ratings
        if data.item_columns[item] < 0:
            return np.array([item])
        values, counts = self._list_values(data.item_columns[item]), data.item_counts
        lower = values[values != item]
        if ratings is not None:
            lower = lower[(ratings[lower] <= ratings[item]).all(axis=1)]
            if ratings[item].any():
                lower = lower[(ratings[lower] < ratings[item]).any(axis=1)]
        if counts[lower].sum() < counts[item]:
            return values
        lower = lower[np.lexsort((-counts[lower], losses[lower] / counts[lower]))]
        several = lower[: np.searchsorted(np.cumsum(counts[lower]), counts[item]) + 1]
        for value in several[np.argsort(counts[several], kind="stable")]:
            if counts[several].sum() - counts[value] >= counts[item]:
                several = several[several != value]
        singles = [np.array([value]) for value in lower if counts[value] >= counts[item]]
        partners = min([several, *singles], key=lambda items: (losses[items].sum(), len(items)))
        return np.append(item, partners)

    def _list_removed_items(self, group: np.ndarray, determines: np.ndarray) -> np.ndarray:
        """Return the items of `group`, and those of the columns that would undo its merge."""
        column = self.problem.data.item_columns[group[0]]
        revealing = np.flatnonzero(determines[:, column]).tolist() if column >= 0 else []
        return np.concatenate([group, *map(self._list_values, revealing)])

    def _apply_merges(
        self, merges: list[np.ndarray], is_removed: np.ndarray, progress: Progress
    ) -> Self:
        old = self.problem.data
        mapping = np.where(is_removed, -1, np.arange(old.n_items))
        items = list(old.items)
        for group in merges:
            mapping[group] = len(items)
            members = [old.items[i] for i in np.flatnonzero(np.isin(self.item_mapping, group))]
            item = Item(members[0].attribute, MERGED_SEPARATOR.join(m.value for m in members))
            while item in old.items:
                item = Item(item.attribute, item.value + " (merged)")
            items.append(item)

        problem, data = self.problem.with_items(items), old.map_items(items, mapping)
        if problem.ratings is not None:
            for item_index, group in enumerate(merges, start=old.n_items):
                weights = old.item_counts[group]
                problem.ratings[item_index] = np.average(problem.ratings[group], 0, weights)
        is_gone = np.append(is_removed, False)[problem.sensitive.union_members].any(axis=1)
        problem = replace(
            problem,
            data=data,
            sensitive=problem.sensitive[~is_gone].recount(data, progress),
            original=mine_rules(data, problem.thresholds, progress),
        )
        return type(self)(problem, np.append(mapping, -1)[self.item_mapping])
