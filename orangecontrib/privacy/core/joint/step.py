"""The input and the output of a protocol step."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.transactions import Transactions
from ..utils.progress import Progress
from .blinding import POINT_BYTES
from .messages import Message, PartyState
from .paillier import CIPHERTEXT_BYTES

MIN_COMMON_ROWS = 50

# CPU seconds of one operation on a server core, for the estimates.
BLINDING_SECONDS = 0.00015
ENCRYPTION_SECONDS = 0.0009
RERANDOMIZATION_SECONDS = 0.02  # includes the products and the decryption of a typical sum


@dataclass(frozen=True, eq=False)
class PartyTable:
    """One party's rows, sorted by their normalized and unique `ids`."""

    ids: list[str]
    rows: Transactions

    def list_column_names(self, min_count: int) -> list[str]:
        """Return the categorical columns, and the basket items in `min_count` or more rows."""
        counted_items = zip(self.rows.items, self.rows.item_counts, strict=True)
        names = [i.value for i, count in counted_items if not i.attribute and count >= min_count]
        return [*self.rows.attributes, *names]

    @cached_property
    def digest(self) -> str:
        """A hash of the ids and cells that does not depend on the order of columns or values."""
        items, matrix = self.rows.items, self.rows.csc_matrix
        digest = hashlib.sha256(json.dumps(self.ids).encode())
        for item in sorted(np.flatnonzero(self.rows.item_counts).tolist(), key=items.__getitem__):
            rows = np.sort(matrix.indices[matrix.indptr[item] : matrix.indptr[item + 1]])
            digest.update(json.dumps([items[item], len(rows)]).encode())
            digest.update(rows.astype("<i4").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Step:
    """A validated step that has not changed any state yet.

    `disclosures` are sentences that say what the other party will learn from the reply.
    `execute_step` returns the new state and the reply, which is None for the last step of a run.
    """

    disclosures: list[str]
    estimate: str
    execute_step: Callable[[Progress], tuple[PartyState, Message | None]]


def estimate_rows_cost(row_count: int, other_row_count: int, block_count: int) -> tuple[float, int]:
    """Return the seconds and the bytes of the `EncryptedRows` of `row_count` rows."""
    seconds = (row_count + other_row_count) * BLINDING_SECONDS
    seconds += row_count * block_count * ENCRYPTION_SECONDS
    point_count = row_count + 2 * other_row_count
    return seconds, point_count * POINT_BYTES + row_count * block_count * CIPHERTEXT_BYTES


def format_cost(seconds: float, byte_count: int) -> str:
    """Format an estimate, as in "about 30 s, with a file of about 20 MB"."""
    duration = f"{max(1, seconds):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    megabytes = max(0.1, byte_count / 1e6)
    return f"about {duration}, with a file of about {megabytes:.{int(megabytes < 10)}f} MB"
