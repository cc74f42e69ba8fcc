"""The steps of the party that answers the invitation, owns the Paillier key and decrypts."""

from contextlib import suppress
from dataclasses import replace
from itertools import batched

import numpy as np

from ..data.transactions import Item
from ..mining import lattice
from ..rules.thresholds import Thresholds
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, iterate_with_progress, scale_progress
from .blinding import blind_ids, blind_points, generate_blinding_key
from .messages import (
    MAX_FILE_BYTES,
    EncryptedCounts,
    EncryptedRows,
    ItemsetList,
    Message,
    PartyState,
    Result,
)
from .paillier import CIPHERTEXT_BYTES, CounterLayout, Encryptor, decrypt_blocks, generate_primes
from .selection import (
    MIN_ROWS_PER_COUNT,
    Selection,
    SupportTooLowError,
    compute_coefficients,
    describe_too_few_rows,
    select_or_suggest_support,
    select_rows,
)
from .step import MIN_COMMON_ROWS, PartyTable, Step, estimate_rows_cost, format_cost

# The responder does not know the number of common rows, on which the minimum count depends. It
# prepares for the lowest of these shares of the upper bound that costs no extra block or rows.
_OVERLAP_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9)
_HIGHEST_OVERLAP_SHARE = 0.98
_EXTRA_EXCLUDED_SHARE = 0.01
# After an `OverlapNotice`, this share allows for further excluded rows.
_NOTIFIED_OVERLAP_SHARE = 0.95


def prepare_rows(
    table: PartyTable, state: PartyState, common_count: int | None, progress: Progress
) -> Step:
    """Return the step that sends `EncryptedRows`. `common_count` is None unless it was notified."""
    invitation, row_count = state.invitation, len(table.ids)
    advice = "Rename yours with Edit Domain, or remove it with Select Columns."
    _check_distinct_names(invitation.columns, table.list_column_names(0), advice)
    if invitation.row_count < MIN_COMMON_ROWS:
        raise PrivacyError(f"The invitation has fewer than {MIN_COMMON_ROWS} rows.")
    selection = _select_own_rows(table, state, common_count, progress)
    excluded_ids = [table.ids[i] for i in np.delete(np.arange(row_count), selection.row_indices)]

    def execute_step(progress: Progress) -> tuple[PartyState, Message]:
        coefficients = compute_coefficients(selection, scale_progress(progress, 0, 0.02))
        new_state = replace(
            state,
            excluded_ids=excluded_ids,
            primes=generate_primes(),
            itemsets=ItemsetList.from_itemsets(selection.itemsets),
            max_counts=selection.itemsets.counts[selection.basis_indices].tolist(),
            coefficients=coefficients.astype("<f8").tobytes(),
        )
        return new_state, _encrypt_rows(
            table, new_state, selection, scale_progress(progress, 0.02, 1)
        )

    disclosures = [
        "Which of its own ids are also in your table. It learns none of your other ids.",
        f"That your table has {row_count:,} rows.",
        "Roughly how many frequent itemsets you have. Your columns and values are encrypted.",
    ]
    if excluded_ids:
        disclosures.append(
            f"The number of your rows that are left out as too unusual: {len(excluded_ids):,}. "
            "To the other side, they look like ids that you do not have."
        )
    if common_count is not None and set(excluded_ids) != set(state.excluded_ids):
        disclosures.append(
            "By comparison with your previous file: which common ids are left out as too unusual "
            "in only one of the two."
        )
    cost = format_cost(
        *estimate_rows_cost(row_count, invitation.row_count, selection.layout.block_count)
    )
    estimate = f"The run uses {invitation.thresholds}. This step will take {cost}."
    return Step(disclosures, estimate, execute_step)


def prepare_result(state: PartyState, message: EncryptedCounts, progress: Progress) -> Step:
    """Decrypt the counts, and return the step that sends the frequent ones."""
    assert state.itemsets is not None
    own, other = state.itemsets, message.itemsets
    own_labels, other_labels = ([Item(*item).label for item in side.items] for side in (own, other))
    _check_distinct_names(own_labels, other_labels, "Rename one, and start a new run.")
    counts = _decrypt_counts(state, message, progress)
    min_count = state.invitation.thresholds.get_min_count(message.row_count)
    other_indices, own_indices = np.nonzero(counts >= min_count)
    if len(own_indices) > lattice.MAX_ITEMSETS:
        raise PrivacyError(
            f"There are {len(own_indices):,} frequent itemsets, too many for memory. "
            "Start a new run with a higher support."
        )
    own_members = [[len(other.items) + item for item in itemset] for itemset in own.members]
    members = [
        other.members[i] + own_members[j] for i, j in zip(other_indices, own_indices, strict=True)
    ]
    itemsets = ItemsetList.from_members(other.items + own.items, members)
    result = Result(message.excluded_count, itemsets, counts[other_indices, own_indices].tolist())

    labels = sorted(Item(*item).label for item in itemsets.items if item in own.items)
    disclosures = [
        f"Your values that are frequent in the {result.row_count:,} common rows: "
        f"{', '.join(labels) or 'none'}.",
        f"The counts of the {len(members) - 1:,} itemsets that reach the minimum support, and so "
        "the same rules as you.",
    ]
    new_state = replace(
        state, result=result, primes=[], itemsets=None, max_counts=[], coefficients=b""
    )
    return Step(disclosures, "This is the last file of the run.", lambda _: (new_state, result))


def _check_distinct_names(first: list[str], second: list[str], advice: str) -> None:
    if common := sorted(set(first) & set(second)):
        names = ", ".join(f"“{name}”" for name in common[:5])
        raise PrivacyError(f"Both tables have a column named {names}. {advice}")


def _select_own_rows(
    table: PartyTable, state: PartyState, common_count: int | None, progress: Progress
) -> Selection:
    """Select every itemset that can be frequent in the assumed number of common rows."""
    invitation, row_count = state.invitation, len(table.ids)
    max_common_count = common_count or min(row_count, invitation.row_count)

    def select_for_overlap(share: float, thresholds: Thresholds, progress: Progress) -> Selection:
        assumed_count = int(share * max_common_count)
        min_count = thresholds.get_min_count(assumed_count)
        selection = select_rows(table.rows, lambda _: min_count, progress)
        if assumed_count < MIN_ROWS_PER_COUNT * selection.rank:
            raise SupportTooLowError(describe_too_few_rows(max_common_count))
        _, size = estimate_rows_cost(row_count, invitation.row_count, selection.layout.block_count)
        if size > 0.99 * MAX_FILE_BYTES:
            raise SupportTooLowError(
                f"the reply would have {size / 1e6:,.0f} MB, and the limit is "
                f"{MAX_FILE_BYTES / 1e6:,.0f} MB"
            )
        return selection

    share = _NOTIFIED_OVERLAP_SHARE if common_count else _HIGHEST_OVERLAP_SHARE
    cheapest = select_or_suggest_support(
        lambda thresholds, progress: select_for_overlap(share, thresholds, progress),
        invitation.support,
        scale_progress(progress, 0, 0.2),
    )
    min_kept_count = len(cheapest.row_indices) - _EXTRA_EXCLUDED_SHARE * row_count
    for index, lower_share in enumerate(() if common_count else _OVERLAP_SHARES):
        step = scale_progress(progress, 0.2 + 0.16 * index, 0.36 + 0.16 * index)
        with suppress(SupportTooLowError):
            selection = select_for_overlap(lower_share, invitation.thresholds, step)
            is_as_small = selection.layout.block_count <= cheapest.layout.block_count
            if is_as_small and len(selection.row_indices) >= min_kept_count:
                return selection
    return cheapest


def _encrypt_rows(
    table: PartyTable, state: PartyState, selection: Selection, progress: Progress
) -> EncryptedRows:
    key, exclusion_key = generate_blinding_key(), generate_blinding_key()
    steps = [scale_progress(progress, index / 20, (index + 1) / 20) for index in range(4)]
    other_ids = state.invitation.blinded_ids
    reblinded_ids = blind_points(other_ids, key, steps[0])
    shuffled_ids = blind_points(other_ids if state.excluded_ids else b"", exclusion_key, steps[1])
    excluded_ids = blind_ids(state.excluded_ids, state.run_id, exclusion_key, steps[2])
    ids = [table.ids[row] for row in selection.row_indices]
    points = blind_ids(ids, state.run_id, key, steps[3])
    rows = sorted(zip(points, selection.group_indices.tolist(), strict=True))

    layout, encryptor = selection.layout, Encryptor(state.primes)
    memberships = selection.memberships[:, selection.basis_indices]
    ciphertexts = [
        encryptor.encrypt_block(block)
        for _, group in iterate_with_progress(rows, scale_progress(progress, 0.2, 1), 20)
        for block in layout.pack_counters(np.flatnonzero(memberships[group]))
    ]
    return EncryptedRows(
        reblinded_ids=b"".join(reblinded_ids),
        blinded_ids=b"".join(point for point, _ in rows),
        shuffled_ids=b"".join(sorted(shuffled_ids)),
        excluded_ids=b"".join(sorted(excluded_ids)),
        min_count=selection.min_count,
        rank=selection.rank,
        modulus=state.primes[0] * state.primes[1],
        block_count=layout.block_count,
        ciphertexts=b"".join(ciphertexts),
    )


def _decrypt_counts(state: PartyState, message: EncryptedCounts, progress: Progress) -> np.ndarray:
    """Return the counts as a matrix of the initiator's itemsets × the responder's itemsets."""
    layout = CounterLayout(state.max_counts)
    sum_count = len(message.itemsets.members) * layout.block_count
    if len(message.ciphertexts) == sum_count * CIPHERTEXT_BYTES:
        blocks = decrypt_blocks(message.ciphertexts, state.primes, progress)
        counters = np.array(list(map(layout.unpack_counters, batched(blocks, layout.block_count))))
        coefficients = np.frombuffer(state.coefficients, "<f8").reshape(len(state.max_counts), -1)
        counts = np.rint(counters @ coefficients).astype(np.int64)
        is_bounded = (counters <= state.max_counts).all() and counts.min() >= 0
        if is_bounded and counts[0, 0] == counts.max() == message.row_count:
            return counts
    raise PrivacyError("The counts in the file do not fit your rows. Ask for it again.")
