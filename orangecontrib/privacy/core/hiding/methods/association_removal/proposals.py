"""Candidate edits for the optimizer: swaps, deletions, row removals and donor rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ....attacks.proxies import find_implications
from ....data.bitsets import match_itemsets
from ....data.counting import ItemBits, compact_members, unpack_bits
from ....data.transactions import build_incidence
from ....rules.ruleset import Rules
from ....utils.arrays import factorize_rows
from ....utils.progress import Progress
from .context import SearchContext
from .draft import Draft
from .matching import match_similar_rows

# Each row gets as many partners or donors as keep all alternatives near this number.
TARGET_ALTERNATIVES = 30_000
MIN_PARTNERS, MAX_PARTNERS, MIN_DONORS, MAX_DONORS = 2, 4, 3, 10
MAX_DELETION_ROUNDS, MAX_SINGLE_DELETIONS = 8, 4
# Swaps start from at most this share of the rows, so that enough are left as partners.
MAX_SWAPPED_SHARE = 1 / 3


class Proposal(NamedTuple):
    """Alternative i edits row `rows[0][i]` of `base`, and in a swap `rows[1][i]` too.

    `after` has those rows' new items, and is empty if they are removed. The alternatives of one
    row are adjacent, and `apply` makes those in a mask.
    """

    base: Draft
    rows: tuple[np.ndarray, ...]
    after: tuple[sp.csr_array, ...]
    apply: Callable[[np.ndarray], Draft]
    is_required: bool = False


def propose_row_removals(
    context: SearchContext, draft: Draft, rules: Rules, progress: Progress
) -> Proposal:
    """Propose to remove each row that supports one of `rules`."""
    rows = np.flatnonzero(np.diff(find_supporting_rows(context, draft, rules, progress).indptr))
    return Proposal(draft, (rows,), (), lambda is_selected: draft.remove_rows(rows[is_selected]))


def propose_deletions(
    context: SearchContext, draft: Draft, rules: Rules, progress: Progress
) -> Proposal:
    """Propose sets of basket items to delete from each row that supports one of `rules`.

    A row gets its most useful single items, and each step of a greedy cover of its rules. An item
    takes along the basket items that imply it, from which it could be restored.
    """
    data, members = draft.data, context.promise.secrets.members
    supported = find_supporting_rows(context, draft, rules, progress)
    rows = np.flatnonzero(np.diff(supported.indptr))
    is_deletable = (data.item_columns < 0) @ members
    victims = rules.itemsets.matrix[rules.union] @ sp.diags_array(is_deletable, dtype=np.float32)
    pending, deletions = supported[rows].astype(np.float32), []

    def select_best_items(scores: sp.csr_array) -> sp.csr_array:
        scores.eliminate_zeros()
        scores.data += context.rng.random(scores.nnz, dtype=np.float32)
        owners = np.flatnonzero(np.diff(scores.indptr))
        return build_incidence(owners, scores.argmax(axis=1)[owners], scores.shape)

    scores = pending @ victims
    for _ in range(MAX_SINGLE_DELETIONS):
        deletions.append(select_best_items(scores))
        scores = scores - scores.multiply(deletions[-1])
    cover = sp.csr_array(scores.shape, dtype=bool)
    for _ in range(MAX_DELETION_ROUNDS):
        progress(0)
        cover = cover + select_best_items(pending @ victims)
        pending = pending - pending.multiply(cover @ victims.T > 0)
        deletions.append(cover)

    targets = members @ sp.diags_array(victims.sum(axis=0) > 0, dtype=bool)
    implications = find_implications(context.problem.data, targets)
    members = members + sp.diags_array(data.item_columns < 0, dtype=bool) @ implications
    rows = np.tile(rows, len(deletions))
    deleted = (sp.vstack(deletions, format="csr") @ members.T).multiply(data.matrix[rows]).tocsr()
    hashes = deleted @ context.rng.integers(1 << 31, size=data.n_items)
    distinct = _find_distinct(rows, hashes, hashes > 0)
    rows, deleted = rows[distinct], deleted[distinct]

    def apply_deletions(is_selected: np.ndarray) -> Draft:
        index, items = deleted[is_selected].nonzero()
        return draft.delete_entries(
            build_incidence(rows[is_selected][index], items, data.matrix.shape)
        )

    return Proposal(draft, (rows,), (data.matrix[rows] > deleted,), apply_deletions)


def propose_swaps(
    context: SearchContext, draft: Draft, rules: Rules, progress: Progress
) -> Proposal:
    """Pair rows that support one of `rules` with similar rows that have neither of its sides.

    Each pair may exchange the values of any one column of the rule. Similar partners may only move
    the association to a related value, so later rounds offer a random partner too.
    """
    data, secrets = draft.data, context.promise.secrets
    used, members = compact_members(rules.itemsets.members, len(secrets.items))
    bits = ItemBits(secrets.add_group_columns(data.matrix)[:, used], progress)
    column_of = {name: column for column, name in enumerate(data.attributes)}
    supports_any = np.diff(find_supporting_rows(context, draft, rules, progress).indptr) > 0
    share = min(1, MAX_SWAPPED_SHARE * data.n_rows / max(1, supports_any.sum()))
    row_count = max(1, share * supports_any.sum())
    partner_count = np.clip(TARGET_ALTERNATIVES / 2.5 / row_count, MIN_PARTNERS, MAX_PARTNERS)
    partner_count = max(1, int(min(partner_count, data.n_rows / row_count - 1)))

    is_eligible = supports_any & (context.rng.random(data.n_rows) <= share)
    is_free = np.ones(data.n_rows, dtype=bool)
    options = [np.zeros((3, 0), dtype=np.intp)]
    for whole, left, right in zip(rules.union, rules.left, rules.right, strict=True):
        progress(0)
        has_left, has_right = unpack_bits(bits.find_rows(members[[left, right]]), data.n_rows)
        rows = np.flatnonzero(has_left & has_right & is_free & is_eligible)
        has_side = has_left | (has_right & (members[right] >= 0).any())
        if not len(rows) or not len(pool := np.flatnonzero(~has_side & is_free)):
            continue
        names = (
            secrets.items[item].attribute for item in used[members[whole][members[whole] >= 0]]
        )
        columns = [column_of[name] for name in names if name]
        rows, partners = match_similar_rows(
            data,
            rows,
            pool,
            partner_count,
            2.0 * is_eligible,
            draft.has_swaps,
            context.rng,
            progress,
        )
        is_free[rows] = is_free[partners] = False
        options += [np.array(np.broadcast_arrays(rows, partners, column)) for column in columns]

    rows, partners, column = np.hstack(options)
    cells, sources = data.cells[rows], data.cells[partners]
    is_copied = column[:, None] == np.arange(cells.shape[1])
    is_copied, is_valid = context.extend_copies(cells, sources, is_copied, is_swap=True)
    differs = cells != sources
    is_valid &= (differs & is_copied).any(axis=1) & (differs & ~is_copied).any(axis=1)
    # Exchanging some differing columns gives the same two rows as exchanging the others.
    is_changed = differs & (
        is_copied == is_copied[np.arange(len(rows)), differs.argmax(axis=1), None]
    )
    keys, _ = factorize_rows(np.column_stack([partners, np.packbits(is_changed, axis=1)]))
    distinct = _find_distinct(rows, keys, is_valid)
    rows, partners, is_copied = rows[distinct], partners[distinct], is_copied[distinct]

    def apply_swaps(is_selected: np.ndarray) -> Draft:
        pairs = np.array([rows, partners])[:, is_selected]
        mask = np.tile(is_copied[is_selected], (2, 1))
        return replace(draft.copy_cells(pairs.ravel(), pairs[::-1].ravel(), mask), has_swaps=True)

    after = tuple(
        draft.preview_copies(*pair, is_copied) for pair in ((rows, partners), (partners, rows))
    )
    return Proposal(draft, (rows, partners), after, apply_swaps)


def propose_donors(context: SearchContext, draft: Draft, progress: Progress) -> Proposal:
    """Replace each withheld value by that of a donor row, and propose other donors.

    A row for which no donor is valid is left out.
    """
    data, is_withheld = draft.data, np.append(context.problem.is_withheld, False)
    is_recipient = is_withheld[data.cells].any(axis=1)
    recipients, pool = np.flatnonzero(is_recipient), np.flatnonzero(~is_recipient)
    count = int(np.clip(TARGET_ALTERNATIVES // len(recipients), MIN_DONORS, MAX_DONORS))
    # No donor is drawn again while others are left.
    rows = np.tile(recipients, count)
    donors = np.resize(context.rng.permutation(pool), len(rows))
    cells, sources = data.cells[rows], data.cells[donors]
    is_copied, is_valid = context.extend_copies(cells, sources, is_withheld[cells], is_swap=False)
    progress(0)
    keys, _ = factorize_rows(np.where(is_copied, sources, cells))
    distinct = _find_distinct(rows, keys, is_valid)
    rows, donors, is_copied = rows[distinct], donors[distinct], is_copied[distinct]
    is_first = np.diff(rows, prepend=-1) > 0
    unmatched = np.setdiff1d(recipients, rows)

    def apply_donors(is_selected: np.ndarray) -> Draft:
        selected = np.flatnonzero(~is_first)[is_selected]
        selected = np.append(selected, np.flatnonzero(is_first & ~np.isin(rows, rows[selected])))
        edited = draft.copy_cells(rows[selected], donors[selected], is_copied[selected])
        return edited.remove_rows(unmatched)

    other_rows = rows[~is_first]
    after = draft.preview_copies(other_rows, donors[~is_first], is_copied[~is_first])
    base = apply_donors(np.zeros(len(other_rows), dtype=bool))
    base_rows = other_rows - np.searchsorted(unmatched, other_rows)
    return Proposal(base, (base_rows,), (after,), apply_donors, is_required=True)


def find_supporting_rows(
    context: SearchContext, draft: Draft, rules: Rules, progress: Progress
) -> sp.csr_array:
    """Return rows × `rules`, true where the row has all the items of the rule."""
    matrix = context.promise.secrets.add_group_columns(draft.data.matrix)
    return match_itemsets(matrix, rules.union_members, progress)


def _find_distinct(rows: np.ndarray, keys: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return the first valid index of each pair of a row and a key, ordered by row and index."""
    valid = np.flatnonzero(is_valid)
    first = valid[
        factorize_rows(np.column_stack([rows, np.unique(keys, return_inverse=True)[1]])[valid])[1]
    ]
    return first[np.lexsort((first, rows[first]))]
