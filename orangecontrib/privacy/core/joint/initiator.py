"""The steps of the party that sends the invitation, matches the rows and sums the ciphertexts."""

import secrets
from dataclasses import replace

import numpy as np

from ..rules.thresholds import Thresholds
from ..utils.errors import PrivacyError
from ..utils.progress import Progress, scale_progress
from .blinding import blind_ids, blind_points, generate_blinding_key, split_bytes
from .messages import (
    EncryptedCounts,
    EncryptedRows,
    Invitation,
    ItemsetList,
    Message,
    OverlapNotice,
    PartyState,
    Result,
)
from .paillier import CIPHERTEXT_BYTES, sum_ciphertexts
from .selection import (
    MIN_ROWS_PER_COUNT,
    Selection,
    describe_too_few_rows,
    select_or_suggest_support,
    select_rows,
)
from .step import (
    BLINDING_SECONDS,
    MIN_COMMON_ROWS,
    RERANDOMIZATION_SECONDS,
    PartyTable,
    Step,
    estimate_rows_cost,
    format_cost,
)


def prepare_invitation(table: PartyTable, thresholds: Thresholds, progress: Progress) -> Step:
    """Check that `table` is feasible at `thresholds`, and return the first step of a run."""
    selection = _select_own_rows(table, np.arange(len(table.ids)), thresholds, progress)
    row_count, columns = len(table.ids), table.list_column_names(selection.min_count)

    def execute_step(progress: Progress) -> tuple[PartyState, Message]:
        run_id, key = secrets.token_hex(16), generate_blinding_key()
        points = blind_ids(table.ids, run_id, key, progress)
        order = sorted(range(row_count), key=points.__getitem__)
        blinded_ids = b"".join(points[index] for index in order)
        invitation = Invitation(thresholds.support, thresholds.confidence, columns, blinded_ids)
        state = PartyState(run_id, True, invitation, table.digest)
        return replace(state, blinding_key=key, row_order=order), invitation

    block_count = selection.layout.block_count
    seconds, byte_count = estimate_rows_cost(row_count, row_count, block_count)
    seconds += 2 * row_count * BLINDING_SECONDS
    seconds += len(selection.itemsets) * block_count * RERANDOMIZATION_SECONDS
    cost = format_cost(seconds, byte_count)
    estimate = f"If the other table is like yours, the whole run will take {cost}."
    disclosures = [
        f"The thresholds: {thresholds}.",
        f"That your table has {row_count:,} rows. Their ids are sent in an unreadable form.",
        *([f"The names of your columns: {', '.join(columns)}."] if columns else []),
    ]
    return Step(disclosures, estimate, execute_step)


def prepare_counts(
    table: PartyTable, state: PartyState, message: EncryptedRows, progress: Progress
) -> Step:
    """Match the rows, and return the step that sends their encrypted counts or their number."""
    own_rows, other_rows, excluded_count = _match_rows(
        state, message, scale_progress(progress, 0, 0.6)
    )
    if len(own_rows) < MIN_COMMON_ROWS:
        raise PrivacyError(
            f"The tables have only {len(own_rows):,} ids in common, and at least "
            f"{MIN_COMMON_ROWS} are needed. Check that both sides chose the same kind of id."
        )
    thresholds = state.invitation.thresholds
    selection = _select_own_rows(table, own_rows, thresholds, scale_progress(progress, 0.6, 1))
    row_count, itemsets = len(selection.row_indices), selection.itemsets
    if row_count < MIN_ROWS_PER_COUNT * message.rank:
        raise PrivacyError(
            f"The tables have too few ids in common: {describe_too_few_rows(row_count)}. "
            f"At least {MIN_ROWS_PER_COUNT * message.rank:,} are needed. Start a new run with a "
            "higher support, or with fewer columns on the other side."
        )
    overlap = f"That {row_count:,} rows are in both tables and can be used, but not which ones."
    if selection.min_count < message.min_count:
        estimate = (
            "The tables have fewer ids in common than the other side assumed. It must encrypt "
            "its rows again, so the run takes two more files."
        )
        return Step([overlap], estimate, lambda _: (state, OverlapNotice(row_count)))

    excluded_ids = [table.ids[row] for row in np.delete(own_rows, selection.row_indices)]
    excluded_count += len(excluded_ids)

    def execute_step(progress: Progress) -> tuple[PartyState, Message]:
        sums = _sum_rows(message, other_rows[selection.row_indices], selection, progress)
        reply = EncryptedCounts(
            row_count, excluded_count, ItemsetList.from_itemsets(itemsets), sums
        )
        return replace(state, excluded_ids=excluded_ids, blinding_key=b"", row_order=[]), reply

    labels = itemsets[itemsets.sizes == 1].format_labels()
    disclosures = [
        overlap,
        f"The number of common rows that are left out as too unusual: {excluded_count:,}.",
        f"Your values that are frequent in those rows: {', '.join(sorted(labels)) or 'none'}.",
        f"How many of those rows have each of your {len(itemsets) - 1:,} frequent itemsets, alone "
        "and together with each of its own itemsets. This includes counts below the minimum "
        "support, which may be as low as 0 or 1.",
    ]
    sum_count = len(itemsets) * message.block_count
    cost = format_cost(sum_count * RERANDOMIZATION_SECONDS, sum_count * CIPHERTEXT_BYTES)
    return Step(disclosures, f"This step will take {cost}.", execute_step)


def prepare_completion(state: PartyState, message: Result) -> Step:
    """Return the last step, which stores the result and has no reply."""
    return Step([], "", lambda _: (replace(state, result=message), None))


def _select_own_rows(
    table: PartyTable, row_indices: np.ndarray, thresholds: Thresholds, progress: Progress
) -> Selection:
    rows = table.rows.take(row_indices)
    return select_or_suggest_support(
        lambda trial, progress: select_rows(rows, trial.get_min_count, progress),
        thresholds.support,
        progress,
    )


def _match_rows(
    state: PartyState, message: EncryptedRows, progress: Progress
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the common rows' indices in each table, and how many the responder excluded."""
    if len(message.reblinded_ids) != len(state.invitation.blinded_ids):
        raise PrivacyError("The file does not have the ids of your invitation. Ask for it again.")
    key = state.blinding_key
    points = blind_points(message.blinded_ids, key, scale_progress(progress, 0, 0.95))
    other_rows = {point: row for row, point in enumerate(points)}
    own_points = zip(state.row_order, split_bytes(message.reblinded_ids), strict=True)
    pairs = [(row, other_rows[point]) for row, point in own_points if point in other_rows]
    own, other = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    excluded = blind_points(message.excluded_ids, key, scale_progress(progress, 0.95, 1))
    return own, other, len(set(excluded).intersection(split_bytes(message.shuffled_ids)))


def _sum_rows(
    message: EncryptedRows, other_rows: np.ndarray, selection: Selection, progress: Progress
) -> bytes:
    """Return the encrypted sums over `other_rows`, ordered by itemset and then by block."""
    block_count, sums = message.block_count, []
    for block in range(block_count):
        starts = ((other_rows * block_count + block) * CIPHERTEXT_BYTES).tolist()
        blocks = [message.ciphertexts[start : start + CIPHERTEXT_BYTES] for start in starts]
        step = scale_progress(progress, block / block_count, (block + 1) / block_count)
        sums.append(
            sum_ciphertexts(
                blocks, selection.group_indices, selection.memberships, message.modulus, step
            )
        )
    return b"".join(block for blocks in zip(*sums, strict=True) for block in blocks)
