"""Selection of the rules to draw, and an overlap-free layout of the graph of items and rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from ..data.transactions import Item, build_incidence
from ..utils.progress import Progress, ignore_progress, scale_progress
from .index import RuleIndex, argsort_by_keys

ORDERS = ("sensitivity", "lift", "confidence", "support")
_MIN_DIAMETER, _MAX_DIAMETER = 11.0, 26.0  # of rule nodes, in pixels
_PADDING = 9.0
_MAX_COVERAGE = 0.36  # fraction of the area that padded nodes may cover
_LARGE_NODE_COUNT = 150  # larger graphs get fewer optimization rounds

type Size = tuple[float, float]


@dataclass(frozen=True, eq=False)
class GraphLayout:
    """Node indices run through `items` and then through `rules`."""

    items: np.ndarray
    rules: np.ndarray
    edges: np.ndarray  # rows of (item node, rule node, 1 if the item is in the consequent)
    centers: np.ndarray
    node_sizes: np.ndarray  # rows of (width, height)
    area: np.ndarray  # (width, height)


def select_rules(
    index: RuleIndex, order: str, limit: int, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return the indices of the top `limit` rules by the measure `order`.

    For "sensitivity", rules are grouped by their highest-rated item and taken round-robin, so
    that one item does not fill the graph. Rules that score 0 follow, round-robin by consequent.
    """
    rules = index.rules
    lengths = rules.itemsets.sizes[rules.union]
    if order != "sensitivity":
        return argsort_by_keys([-getattr(index, order), lengths, -index.support], progress)[:limit]
    ranking = argsort_by_keys([-index.sensitivity, lengths, -index.lift, -index.support], progress)
    top_columns = rules.itemsets.gather_values(index.ratings, -1.0).argmax(axis=1)
    top_items = rules.itemsets.members[np.arange(len(top_columns)), top_columns]
    is_zero = index.sensitivity[ranking] == 0
    groups = top_items[np.where(is_zero, rules.right[ranking], rules.union[ranking])] * 2 + is_zero
    by_group = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.intp)  # within the group
    ranks[by_group] = np.arange(len(groups)) - np.searchsorted(groups[by_group], groups[by_group])
    return ranking[argsort_by_keys([is_zero, ranks], scale_progress(progress, 1, 1))[:limit]]


def compute_layout(
    index: RuleIndex,
    rules: np.ndarray,
    measure_label: Callable[[Item], Size],
    view_size: Size,
    progress: Progress = ignore_progress,
) -> GraphLayout:
    """Lay out `rules` in `view_size`, which is scaled up if the nodes do not fit."""
    selected = index.rules[rules]
    members = np.hstack([selected.left_members, selected.right_members])
    rows, columns = np.nonzero(members >= 0)
    items, item_nodes = np.unique(members[rows, columns], return_inverse=True)
    is_consequent = (columns >= members.shape[1] // 2) & (not index.rules.are_itemsets)
    edges = np.column_stack([item_nodes, len(items) + rows, is_consequent])

    support = np.nan_to_num(index.support[rules])
    diameters = (_MAX_DIAMETER * np.sqrt(support / (support.max() or np.inf))).clip(_MIN_DIAMETER)
    label_sizes = [measure_label(selected.items[item]) for item in items]
    sizes = np.vstack([label_sizes, np.column_stack([diameters, diameters])])
    padded = sizes + _PADDING
    area = np.array(view_size, dtype=float)
    area *= max(1, np.sqrt(padded.prod(axis=1).sum() / _MAX_COVERAGE / area.prod()))
    area = np.maximum(area, padded.max(axis=0))

    centers = _embed_nodes(edges, len(sizes), scale_progress(progress, 0, 0.5))
    centers = _scale_to_area(centers, padded, area)
    _repel_nodes(centers, padded, area, scale_progress(progress, 0.5, 0.7))
    while not _remove_overlaps(centers, padded, area, scale_progress(progress, 0.7, 0.7)):
        centers, area = centers * 1.08, area * 1.08
    _move_nodes_off_edges(centers, edges, sizes, area, scale_progress(progress, 0.8, 1))
    return GraphLayout(items, rules, edges, centers, sizes, area)


def _embed_nodes(edges: np.ndarray, node_count: int, progress: Progress) -> np.ndarray:
    """Return 2-D points whose distances approximate the graph distances (stress majorization)."""
    item_nodes, rule_nodes, _ = edges.T.astype(np.int32)
    adjacency = build_incidence(item_nodes, rule_nodes, (node_count, node_count))
    distances = shortest_path(adjacency, directed=False, unweighted=True)
    is_disconnected = np.isinf(distances)
    distances[is_disconnected] = 0.6 * distances[~is_disconnected].max() + 2
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse_laplacian = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / node_count)
    weighted_distances = weights * distances
    best, min_stress = np.zeros((node_count, 2)), np.inf
    restart_count = 6 if node_count < _LARGE_NODE_COUNT else 1
    for seed in range(restart_count):
        points = np.random.default_rng(seed).normal(size=(node_count, 2))
        for iteration in range(120):
            progress((seed + iteration / 120) / restart_count)
            forces = weighted_distances / np.maximum(cdist(points, points), 1e-6)
            points = inverse_laplacian @ (forces.sum(axis=1)[:, None] * points - forces @ points)
        stress = (weights * (cdist(points, points) - distances) ** 2).sum()
        if stress < min_stress:
            best, min_stress = points, stress
    best -= best.mean(axis=0)
    return best @ np.linalg.eigh(best.T @ best)[1][:, ::-1]  # the principal axis is horizontal


def _scale_to_area(points: np.ndarray, sizes: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Center and scale `points` in `area`. The scale is capped to keep small graphs compact."""
    minimum, span = points.min(axis=0), np.maximum(np.ptp(points, axis=0), 1e-6)
    scale = np.minimum((area - sizes.mean(axis=0) * 1.5) / span, (190, 130))
    return area / 2 + (points - minimum - span / 2) * scale


def _repel_nodes(
    centers: np.ndarray, sizes: np.ndarray, area: np.ndarray, progress: Progress
) -> None:
    """Even out the density in place, with short-range repulsion and a spring to each start."""
    initial = centers.copy()
    spacing = np.sqrt(area.prod() / len(sizes)) * 0.75
    x_range, y_range = ((extent[:, None] + extent) / 2 + spacing for extent in sizes.T)
    for iteration in range(80):
        progress(iteration / 80)
        dx, dy = (coordinate[:, None] - coordinate for coordinate in centers.T)
        distances = np.maximum(np.hypot(dx / x_range, dy / y_range), 1e-3)
        repulsion = np.maximum(1 - distances, 0) ** 2 / distances
        forces = np.column_stack([(repulsion * dx).sum(axis=1), (repulsion * dy).sum(axis=1)])
        centers += np.clip(0.15 * forces + 0.04 * (initial - centers), -8, 8)
        np.clip(centers, sizes / 2, area - sizes / 2, out=centers)


def _remove_overlaps(
    centers: np.ndarray, sizes: np.ndarray, area: np.ndarray, progress: Progress
) -> bool:
    """Move overlapping nodes apart in place. Return False if overlaps remain."""
    first, second = np.triu_indices(len(sizes), 1)
    min_offsets = (sizes[first] + sizes[second]) / 2
    for iteration in range(60):
        progress(iteration / 60)
        offsets = centers[first] - centers[second]
        overlaps = min_offsets - np.abs(offsets)
        pairs = np.flatnonzero((overlaps[:, 0] > _PADDING / 3) & (overlaps[:, 1] > _PADDING / 3))
        if not len(pairs):
            return True
        axes = overlaps[pairs].argmin(axis=1)
        shifts = 0.6 * np.copysign(overlaps[pairs, axes], offsets[pairs, axes])
        np.add.at(centers, (first[pairs], axes), shifts)
        np.add.at(centers, (second[pairs], axes), -shifts)
        np.clip(centers, sizes / 2, area - sizes / 2, out=centers)
    return False


def _move_nodes_off_edges(
    centers: np.ndarray, edges: np.ndarray, sizes: np.ndarray, area: np.ndarray, progress: Progress
) -> None:
    """Reduce node-edge crossings in place, by random local search. They look like connections."""
    random = np.random.default_rng(0)
    endpoints, radii = edges[:, :2], sizes / 2 + 3
    round_count = 4 if len(centers) < _LARGE_NODE_COUNT else 1
    for step, node in enumerate(np.tile(np.arange(len(centers))[::-1], round_count)):
        progress(step / round_count / len(centers))
        is_incident = (endpoints == node).any(axis=1)
        others = np.delete(np.arange(len(centers)), node)
        trials = centers[node] + random.normal(0, 32, (40, 2))
        trials = np.clip(trials, radii[node], area - radii[node])
        gaps = np.abs(trials[:, None] - centers[others]) - radii[node] - radii[others]
        trials = np.vstack([centers[node], trials[gaps.max(axis=2).min(axis=1) > 4]])

        starts, ends = centers[endpoints[~is_incident].T]
        costs = _count_crossings(starts, ends, trials[:, None], radii[node])
        costs = costs + np.hypot(*(trials - centers[node]).T) / 120
        for neighbor in endpoints[is_incident].sum(axis=1) - node:
            rest = others[others != neighbor]
            costs += _count_crossings(
                trials[:, None], centers[neighbor], centers[rest], radii[rest]
            )
            gap = (np.abs(trials - centers[neighbor]) - radii[node] - radii[neighbor]).max(axis=1)
            costs += np.maximum(14 - gap, 0) / 8  # an arrowhead needs 14 pixels
        centers[node] = trials[costs.argmin()]


def _count_crossings(
    starts: np.ndarray, ends: np.ndarray, centers: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """Count segment-rectangle intersections per trial. Arguments broadcast to trials × n × 2."""
    halves, offsets = (ends - starts) / 2, (ends + starts) / 2 - centers
    (hx, hy), (ox, oy), (rx, ry) = (np.moveaxis(array, -1, 0) for array in (halves, offsets, radii))
    return (
        (np.abs(ox) < rx + np.abs(hx))
        & (np.abs(oy) < ry + np.abs(hy))
        & (np.abs(ox * hy - oy * hx) < rx * np.abs(hy) + ry * np.abs(hx))
    ).sum(axis=1)
