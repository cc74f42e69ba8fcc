"""`JointMiner`: the rules across two parties' tables, found by exchanging encrypted files."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from Orange.data import Table

from ..core.data.transactions import Transactions
from ..core.joint import initiator, responder
from ..core.joint.messages import (
    MAX_ROWS,
    EncryptedCounts,
    EncryptedRows,
    Envelope,
    Invitation,
    OverlapNotice,
    PartyState,
    Result,
)
from ..core.joint.result import derive_rules
from ..core.joint.step import MIN_COMMON_ROWS, PartyTable, Step
from ..core.mining.lattice import to_itemset_rules
from ..core.rules.ruleset import Rules
from ..core.rules.thresholds import Thresholds
from ..core.scoring.functions import HIGHEST_VALUE, Policy
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..io.files import FilePath
from ..io.joint_files import encode_record, get_digest, read_message, read_state, write_state
from ..io.saving import replace_atomically
from ..tables.cells import format_names, normalize_text
from ..tables.data import expand_weights, format_column, get_row_weights, to_checked_transactions
from ..tables.rules import build_rules_table
from .hierarchy import Hierarchy

TABLE_CHANGED = (
    "The table, its id column or its ratings have changed since this run started. "
    "Restore them, or start a new run."
)
_MAX_EXACT_FLOAT = 2**53


@dataclass(frozen=True, eq=False)
class PendingStep:
    """A `step` that follows the files `file_digests`, of which the last may be newly received."""

    step: Step
    thresholds: Thresholds
    previous_state: PartyState | None
    file_digests: list[str]
    has_reply: bool = True


class JointMiner:
    """One of two parties that mine the join of their tables without sharing rows.

    One party calls `create_invitation`. Then each passes the file that it receives to
    `process_message` and sends the reply, until `rules` is not None on both sides. A new instance
    with the same table and `state_directory` continues the run. An error changes no state.

    Parameters
    ----------
    data : Table
        Baskets, or a table whose categorical columns are mined.
    id_column : str
        The column that identifies a person in both tables. Surrounding spaces, case and the
        leading zeros of whole numbers are ignored. Rows without an id are left out.
    support, confidence : float
        The thresholds, as fractions. The invited party uses those of the invitation instead.
    state_directory : path
        A directory for this party's keys in this run. It is made accessible only to its owner.
    hierarchy : Hierarchy, optional
        Values with a rating of `threshold` or more, in any dimension, take no part.
    """

    def __init__(
        self,
        data: Table,
        id_column: str,
        support: float = 0.1,
        confidence: float | None = 0.8,
        *,
        state_directory: FilePath,
        hierarchy: Hierarchy | None = None,
        threshold: float = 7,
    ) -> None:
        self._thresholds = Thresholds(support, confidence)
        self._directory = Path(state_directory)
        self.notes: list[str] = []
        self.withheld_values: list[str] = []
        if get_row_weights(data).max(initial=1) > 1:
            raise PrivacyError("A row has a weight above 1, but an id must stand for one row.")
        data = expand_weights(data)
        ids = _read_ids(data, id_column)
        order = sorted((row for row, text in enumerate(ids) if text), key=ids.__getitem__)
        if len(order) < len(ids):
            self.notes.append(
                f"Rows that are left out for lack of an id: {len(ids) - len(order):,}."
            )
        if not MIN_COMMON_ROWS <= len(order) <= MAX_ROWS:
            raise PrivacyError(
                f"The table has {len(order):,} rows with an id. Joint mining needs from "
                f"{MIN_COMMON_ROWS} to {MAX_ROWS:,}."
            )
        rows = self._select_items(data, id_column, hierarchy, threshold)
        self._table = PartyTable([ids[row] for row in order], rows.take(np.array(order)))
        self.state = read_state(self._directory)

    @property
    def is_table_changed(self) -> bool:
        """Whether the run started with other ids, cells or withheld values."""
        return self.state is not None and self.state.table_digest != self._table.digest

    @property
    def result(self) -> Result | None:
        return self.state.result if self.state else None

    @property
    def rules(self) -> Table | None:
        """The rules, as `mine` returns them. None until the last message is processed."""
        return self._tables[0] if self.result else None

    @property
    def itemsets(self) -> Table | None:
        """The frequent itemsets. None until the last message is processed."""
        return self._tables[1] if self.result else None

    @property
    def row_count(self) -> int | None:
        """The number of common rows that were mined. None until the run is finished."""
        return self.result.row_count if self.result else None

    @property
    def excluded_count(self) -> int | None:
        """The number of common rows that either party left out to prevent reconstruction."""
        return self.result.excluded_count if self.result else None

    @property
    def excluded_ids(self) -> list[str]:
        """The normalized ids of the rows that this party left out. They are never sent."""
        return self.state.excluded_ids if self.state else []

    def create_invitation(self, path: FilePath, progress: Progress = ignore_progress) -> FilePath:
        """Start a run, and write its first file to `path`. Returns `path`."""
        pending = self.prepare_step(None, scale_progress(progress, 0, 0.2))
        self._warn_of_notes()
        self.complete_step(pending, path, scale_progress(progress, 0.2, 1))
        return path

    def process_message(
        self,
        path: FilePath,
        reply_path: FilePath | None = None,
        progress: Progress = ignore_progress,
    ) -> FilePath | None:
        """Read the other party's file. Returns `reply_path`, or None if no reply is needed."""
        pending = self.prepare_step(path, scale_progress(progress, 0, 0.2))
        if self.state is None:
            self._warn_of_notes()
        self.complete_step(pending, reply_path, scale_progress(progress, 0.2, 1))
        return reply_path if pending.has_reply else None

    def describe_disclosure(self, path: FilePath | None = None) -> list[str]:
        """Return what the other party will learn from the reply to `path`, or an invitation."""
        return self.prepare_step(path).step.disclosures

    def save_last_message(self, path: FilePath) -> None:
        """Write another copy of the last file that this party saved."""
        if self.state is None:
            raise PrivacyError("No file has been saved in this run.")
        with replace_atomically(path) as temporary:
            temporary.write_bytes(self.state.saved_file)

    def prepare_step(
        self, path: FilePath | None, progress: Progress = ignore_progress
    ) -> PendingStep:
        """Validate the reply to the file `path`, or an invitation if it is None. Writes nothing."""
        self.state = state = read_state(self._directory)
        table = self._table
        if path is None:
            if state:
                raise PrivacyError(f"{self._directory} already has a run. Use a new directory.")
            step = initiator.prepare_invitation(table, self._thresholds, progress)
            return PendingStep(step, self._thresholds, None, [])

        envelope, digest = read_message(path)
        _check_sequence(Path(path).name, envelope, digest, state)
        message = envelope.message
        if self.is_table_changed and not isinstance(message, Result):
            raise PrivacyError(TABLE_CHANGED)
        match message, state:
            case Invitation() as invitation, None:
                new_state = PartyState(envelope.run_id, False, invitation, table.digest)
                step = responder.prepare_rows(table, new_state, None, progress)
            case EncryptedRows() as rows, PartyState(blinding_key=key) if key:
                step = initiator.prepare_counts(table, state, rows, progress)
            case OverlapNotice(row_count), PartyState(is_initiator=False):
                step = responder.prepare_rows(table, state, row_count, progress)
            case EncryptedCounts() as counts, PartyState(is_initiator=False):
                step = responder.prepare_result(state, counts, progress)
            case Result() as result, PartyState(is_initiator=True, blinding_key=b""):
                step = initiator.prepare_completion(state, result)
            case _:
                raise PrivacyError(f"{Path(path).name} is not the next file of this run.")
        digests = [*(state.file_digests if state else []), digest]
        thresholds = (state or new_state).invitation.thresholds
        return PendingStep(step, thresholds, state, digests, not isinstance(message, Result))

    def complete_step(
        self, pending: PendingStep, path: FilePath | None, progress: Progress = ignore_progress
    ) -> None:
        """Execute `pending`, store the new state, and write the reply, if any, to `path`."""
        if not pending.has_reply:
            self._execute_step(pending, None, progress)
        elif path is None:
            raise PrivacyError("This file needs a reply, so reply_path must not be None.")
        else:
            # An unwritable path fails before the work, and no file exists without its keys.
            with replace_atomically(path) as temporary:
                self._execute_step(pending, temporary, progress)

    def build_outputs(self, progress: Progress = ignore_progress) -> tuple[Rules, Table, Table]:
        """Return the rules of a finished run, their table, and the table of itemsets."""
        assert self.state and self.state.result
        thresholds = self.state.invitation.thresholds
        rules = derive_rules(self.state.result, thresholds, scale_progress(progress, 0, 0.5))
        steps = scale_progress(progress, 0.5, 0.8), scale_progress(progress, 0.8, 1)
        itemsets, itemset_thresholds = (
            to_itemset_rules(rules.itemsets),
            Thresholds(thresholds.support, None),
        )
        return (
            rules,
            build_rules_table(rules, thresholds, progress=steps[0]),
            build_rules_table(itemsets, itemset_thresholds, progress=steps[1]),
        )

    @cached_property
    def _tables(self) -> tuple[Table, Table]:
        return self.build_outputs()[1:]

    def _execute_step(self, pending: PendingStep, path: Path | None, progress: Progress) -> None:
        state, reply = pending.step.execute_step(progress)
        state = replace(state, file_digests=pending.file_digests)
        if path and reply:
            previous_digest = pending.file_digests[-1] if pending.file_digests else ""
            content = encode_record(Envelope(state.run_id, previous_digest, reply))
            path.write_bytes(content)
            digests = [*pending.file_digests, get_digest(content)]
            state = replace(state, file_digests=digests, saved_file=content)
        if read_state(self._directory) != pending.previous_state:
            raise PrivacyError("The run was continued elsewhere while this step was open.")
        progress(1)  # the last chance to cancel
        write_state(self._directory, state)
        self.state = state

    def _warn_of_notes(self) -> None:
        for note in self.notes:
            warnings.warn(note, stacklevel=3)

    def _select_items(
        self, data: Table, id_column: str, hierarchy: Hierarchy | None, threshold: float
    ) -> Transactions:
        """Return the rows of `data` without the id column and the values rated `threshold`."""
        rows = to_checked_transactions(data)
        is_kept = np.array([(item.attribute or item.value) != id_column for item in rows.items])
        if hierarchy is not None:
            hierarchy, notes = hierarchy.fit_to_data(data, rows.items)
            self.notes += notes
            policy, ratings = Policy(threshold, HIGHEST_VALUE), hierarchy.rate_items(rows.items)
            is_withheld = is_kept & (
                policy.get_sensitivity(ratings, hierarchy.dimensions) >= threshold
            )
            self.withheld_values = [rows.items[item].label for item in np.flatnonzero(is_withheld)]
            is_kept &= ~is_withheld
        if not is_kept.any():
            raise PrivacyError(
                "No categorical values are left besides the ids and the sensitive values. "
                "Discretize numeric columns first."
            )
        items = [rows.items[item] for item in np.flatnonzero(is_kept)]
        return rows.map_items(items, np.where(is_kept, np.cumsum(is_kept) - 1, -1))


def normalize_id(text: str) -> str:
    """Return the form in which ids are compared. Orange loads 007 as 7, so the two must match."""
    text = normalize_text(text).casefold()
    return text.lstrip("0") or "0" if text.isascii() and text.isdigit() else text


def _read_ids(data: Table, id_column: str) -> list[str]:
    """Return the normalized id of each row, or "" if it has none. Duplicates are an error."""
    if id_column not in data.domain:
        raise PrivacyError(f"The table has no column “{id_column}”. Choose the id column.")
    variable = data.domain[id_column]
    if variable.is_continuous and (np.abs(data.get_column(variable)) >= _MAX_EXACT_FLOAT).any():
        raise PrivacyError(
            f"The numbers in “{id_column}” are too long to be exact. Load the column as text."
        )
    ids = [normalize_id(text) for text in format_column(data, variable)]
    if duplicates := [text for text, count in Counter(ids).items() if text and count > 1]:
        raise PrivacyError(
            f"The id column “{id_column}” has duplicate ids: {format_names(duplicates)}. Each row "
            "needs its own id. Case, surrounding spaces and leading zeros are ignored."
        )
    return ids


def _check_sequence(name: str, envelope: Envelope, digest: str, state: PartyState | None) -> None:
    """Raise `PrivacyError` unless the file `name` answers the last file of the run in `state`."""
    if state is None:
        if not isinstance(envelope.message, Invitation):
            raise PrivacyError(f"{name} is not an invitation, and its run was not started here.")
    elif digest in state.file_digests:
        if (state.file_digests.index(digest) % 2 == 0) == state.is_initiator:
            raise PrivacyError(f"{name} is your own file. Open the one from the other side.")
        raise PrivacyError(f"{name} has already been processed.")
    elif envelope.run_id != state.run_id:
        raise PrivacyError(f"{name} belongs to another run.")
    elif state.result or envelope.previous_digest != state.file_digests[-1]:
        raise PrivacyError(f"{name} is not the reply to your last file.")
