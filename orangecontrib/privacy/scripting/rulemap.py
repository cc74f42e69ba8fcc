"""Cached pipeline from a rules table to the views and outputs of Rule Map."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from Orange.data import Table

from ..core.data.transactions import Item
from ..core.hierarchy.tree import MAX_RATING, Node
from ..core.rulemap.graph import GraphLayout, Size, compute_layout, select_rules
from ..core.rulemap.index import Key, RuleFilter, RuleIndex, Selector
from ..core.rulemap.matrix import build_matrix
from ..core.rulemap.navigator import follow_path
from ..core.rulemap.redundancy import find_redundant_rules
from ..core.scoring.functions import DEFAULT_FUNCTION, Policy
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.catalog import Catalog
from ..tables.rule_layout import get_measure
from ..tables.rules import MAIN_MEASURES, add_columns
from .hierarchy import Hierarchy
from .scoring import SENSITIVITY, ScoredRules, ScoringJob

NAVIGATOR, GRAPH, MATRIX = VIEWS = ("navigator", "graph", "matrix")
_PROGRESS_RANGES = {
    "parse": (0, 0.5),
    "score": (0.5, 0.5),
    "filter": (0.5, 0.7),
    "select": (0.7, 0.7),
    "output": (0.7, 0.8),
    **dict.fromkeys(VIEWS, (0.8, 1)),
}


@dataclass(frozen=True)
class MapRequest:
    """The settings of Rule Map. Only the summary for `view` is computed."""

    view: str = NAVIGATOR
    function: str = DEFAULT_FUNCTION
    dimension: str | None = None
    rule_filter: RuleFilter = RuleFilter()
    omit_redundant: bool = True
    selectors: tuple[Selector, ...] = ()
    path: Key = ()
    order: str = "sensitivity"
    graph_rule_count: int = 30
    graph_size: Size = (800, 500)
    expanded_rows: tuple[Key, ...] = ()
    expanded_columns: tuple[Key, ...] = ()


@dataclass(frozen=True, eq=False)
class RuleMap:
    """The result of a `MapRequest`."""

    index: RuleIndex  # the rules that pass the filter and are not omitted as redundant
    filtered_count: int
    redundant_count: int
    notes: list[str]
    selectors: frozenset[Selector]
    is_selected: np.ndarray  # aligned with `index`
    outputs: tuple[Table | None, Table | None]  # the selected rules and the matching data
    summary: Any  # the view's Navigation, GraphLayout or GroupMatrix; None if `index` is empty


class MapJob:
    """Computes a `RuleMap` for fixed inputs, caching the last result of each stage."""

    def __init__(
        self,
        rules: Table,
        hierarchy: Hierarchy | None = None,
        data: Table | None = None,
        measure_label: Callable[[Item], Size] = lambda item: (100, 20),
    ) -> None:
        self._rules, self._hierarchy, self._data = rules, hierarchy, data
        self._measure_label = measure_label
        self._cache: dict[str, tuple[Hashable, Any]] = {}

    def compute_map(self, request: MapRequest, progress: Progress = ignore_progress) -> RuleMap:
        """Return the `RuleMap` for `request`, recomputing only the stages whose inputs changed."""

        def run_stage(name: str, key: Hashable, compute: Callable[..., Any], *args: Any) -> Any:
            if name not in self._cache or self._cache[name][0] != key:
                stage_progress = scale_progress(progress, *_PROGRESS_RANGES[name])
                stage_progress(0)
                self._cache[name] = key, compute(*args, stage_progress)
            return self._cache[name][1]

        job, nodes = run_stage("parse", (), self._parse_rules)
        score_key = request.function, request.dimension
        scored, full_index = run_stage("score", score_key, self._build_index, job, nodes, request)
        filter_key = score_key, request.rule_filter, request.omit_redundant
        passed, is_shown, index = run_stage(
            "filter", filter_key, _filter_rules, full_index, request
        )
        # The selection includes redundant rules: hiding an item's rules requires all of them.
        selectors = request.selectors
        mask = run_stage("select", (filter_key, selectors), passed.match_selectors, selectors)
        rows = passed.table_rows[mask]
        outputs = run_stage(
            "output", (score_key, rows.tobytes()), self._build_outputs, scored, rows
        )
        stages: dict[str, tuple[Any, ...]] = {
            NAVIGATOR: (follow_path, request.path),
            GRAPH: (self._build_graph, request.order, request.graph_rule_count, request.graph_size),
            MATRIX: (build_matrix, request.expanded_rows, request.expanded_columns),
        }
        summarize, *options = stages[request.view]
        summary = None
        if len(index):
            summary = run_stage(request.view, (filter_key, *options), summarize, index, *options)
        counts = len(full_index) - len(passed), len(passed) - len(index)
        selection = frozenset(selectors), mask[is_shown]
        return RuleMap(index, *counts, job.notes, *selection, outputs, summary)

    def _parse_rules(self, progress: Progress) -> tuple[ScoringJob, tuple[Node, ...]]:
        """Return the parsed rules, and the hierarchy node of each item."""
        hierarchy = Hierarchy() if self._hierarchy is None else self._hierarchy
        job = ScoringJob(self._rules, hierarchy, self._data, progress)
        tree = job.hierarchy if self._data is None else Catalog(self._data).fit_tree(job.hierarchy)
        progress(1)
        return job, tuple(map(tree.locate_item, job.rules.items))

    def _build_index(
        self, job: ScoringJob, nodes: tuple[Node, ...], request: MapRequest, _progress: Progress
    ) -> tuple[ScoredRules, RuleIndex]:
        """Score the rules. Without a hierarchy, use the table's Sensitivity column, if any."""
        dimension = None if self._hierarchy is None else request.dimension
        scored = job.apply_policy(Policy(0, request.function, dimension))
        sensitivity = scored.scores.sensitivity
        if self._hierarchy is None and (column := get_measure(job.table, SENSITIVITY)) is not None:
            sensitivity = np.clip(np.nan_to_num(column), 0, MAX_RATING)
        rows = np.arange(len(job.rules))
        measures = (job.measures.get(name, np.full(len(rows), np.nan)) for name in MAIN_MEASURES)
        return scored, RuleIndex(
            job.rules, nodes, scored.scores.item_ratings, rows, sensitivity, *measures
        )

    def _build_graph(
        self, index: RuleIndex, order: str, rule_count: int, size: Size, progress: Progress
    ) -> GraphLayout:
        rules = select_rules(index, order, rule_count, scale_progress(progress, 0, 0.2))
        layout_progress = scale_progress(progress, 0.2, 1)
        return compute_layout(index, rules, self._measure_label, size, layout_progress)

    def _build_outputs(
        self, scored: ScoredRules, rows: np.ndarray, progress: Progress
    ) -> tuple[Table | None, Table | None]:
        if not len(rows):
            return None, None
        columns = {} if self._hierarchy is None else scored.columns
        rules = add_columns(scored.job.table[rows], {name: columns[name][rows] for name in columns})
        progress(0)
        return rules, scored.job.select_matching_data(rows, progress)


def _filter_rules(
    index: RuleIndex, request: MapRequest, progress: Progress
) -> tuple[RuleIndex, np.ndarray, RuleIndex]:
    """Return the rules that pass the filter, a mask of those to show, and the masked rules.

    The filter is applied first, so that a rule is only omitted in favor of one that is shown.
    """
    passed = index[index.match_filter(request.rule_filter)]
    is_shown = np.ones(len(passed), dtype=bool)
    if request.omit_redundant:
        strength = passed.support if passed.rules.are_itemsets else passed.confidence
        is_shown = ~find_redundant_rules(passed.rules, strength, passed.sensitivity, progress)
    return passed, is_shown, passed[is_shown]
