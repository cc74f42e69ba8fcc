"""The messages that the parties exchange, and the state that each party stores.

A constructor raises `ValueError` if its fields are inconsistent. Blinded ids and ciphertexts are
concatenated in `bytes` fields.
"""

from dataclasses import dataclass, field
from typing import Self

from ..data.itemsets import Itemsets
from ..rules.thresholds import Thresholds
from .blinding import POINT_BYTES
from .paillier import CIPHERTEXT_BYTES, KEY_BITS

MAX_FILE_BYTES = 250_000_000
MAX_ROWS = MAX_FILE_BYTES // (CIPHERTEXT_BYTES + POINT_BYTES)


def _check_fields(*conditions: bool) -> None:
    if not all(conditions):
        raise ValueError(f"Inconsistent fields: condition {conditions.index(False)} is false.")


@dataclass(frozen=True)
class ItemsetList:
    """Itemsets as lists of indices into `items`, which are [attribute, value] pairs."""

    items: list[list[str]]
    members: list[list[int]]

    def __post_init__(self) -> None:
        _check_fields(
            all(len(item) == 2 for item in self.items),
            all(0 <= index < len(self.items) for itemset in self.members for index in itemset),
            self.members[:1] == [[]],
        )

    @classmethod
    def from_itemsets(cls, itemsets: Itemsets) -> Self:
        """Convert `itemsets`, omitting the items that none of them contains."""
        items = [list(item) for item in itemsets.items]
        return cls.from_members(items, [row[row >= 0].tolist() for row in itemsets.members])

    @classmethod
    def from_members(cls, items: list[list[str]], members: list[list[int]]) -> Self:
        """Build a list without the `items` that no itemset in `members` contains."""
        used = sorted({item for itemset in members for item in itemset})
        indices = {item: index for index, item in enumerate(used)}
        return cls([items[i] for i in used], [[indices[i] for i in itemset] for itemset in members])


@dataclass(frozen=True)
class Invitation:
    """From the initiator: the parameters, and its blinded ids in ascending order."""

    support: float
    confidence: float | None
    columns: list[str]
    blinded_ids: bytes

    def __post_init__(self) -> None:
        Thresholds(self.support, self.confidence)
        _check_fields(len(self.blinded_ids) % POINT_BYTES == 0, self.row_count <= MAX_ROWS)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.support, self.confidence)

    @property
    def row_count(self) -> int:
        return len(self.blinded_ids) // POINT_BYTES


@dataclass(frozen=True)
class EncryptedRows:
    """From the responder: the memberships of its rows in its itemsets of `min_count` or more rows.

    `reblinded_ids` keeps the order of the invitation. `ciphertexts` has `block_count` blocks for
    each of `blinded_ids`. `shuffled_ids` (the initiator's) and `excluded_ids` (the responder's) are
    blinded with a second key and sorted, so they give only the number of excluded common rows.
    """

    reblinded_ids: bytes
    blinded_ids: bytes
    shuffled_ids: bytes
    excluded_ids: bytes
    min_count: int
    rank: int
    modulus: int
    block_count: int
    ciphertexts: bytes

    def __post_init__(self) -> None:
        row_count, remainder = divmod(len(self.blinded_ids), POINT_BYTES)
        _check_fields(
            remainder == len(self.excluded_ids) % POINT_BYTES == 0,
            self.modulus > 0 and self.modulus.bit_length() == KEY_BITS,
            self.block_count > 0,
            len(self.ciphertexts) == row_count * self.block_count * CIPHERTEXT_BYTES,
        )


@dataclass(frozen=True)
class OverlapNotice:
    """From the initiator, if its `row_count` common rows need itemsets below `min_count`."""

    row_count: int

    def __post_init__(self) -> None:
        _check_fields(0 < self.row_count <= MAX_ROWS)


@dataclass(frozen=True)
class EncryptedCounts:
    """From the initiator: for each of its `itemsets`, the sum of the responder's blocks."""

    row_count: int
    excluded_count: int
    itemsets: ItemsetList
    ciphertexts: bytes

    def __post_init__(self) -> None:
        _check_fields(self.row_count > 0, self.excluded_count >= 0)


@dataclass(frozen=True)
class Result:
    """From the responder: the frequent itemsets of the joined table. The first is the empty one."""

    excluded_count: int
    itemsets: ItemsetList
    counts: list[int]

    def __post_init__(self) -> None:
        _check_fields(len(self.counts) == len(self.itemsets.members), self.excluded_count >= 0)
        _check_fields(0 < min(self.counts) <= max(self.counts) == self.row_count <= MAX_ROWS)

    @property
    def row_count(self) -> int:
        return self.counts[0]


type Message = Invitation | EncryptedRows | OverlapNotice | EncryptedCounts | Result


@dataclass(frozen=True)
class Envelope:
    """The content of a message file. `previous_digest` is "" for an invitation."""

    run_id: str
    previous_digest: str
    message: Message


@dataclass(frozen=True)
class PartyState:
    """What one party keeps between steps. The keys are removed when `result` is set."""

    run_id: str
    is_initiator: bool
    invitation: Invitation
    table_digest: str
    excluded_ids: list[str] = field(default_factory=list)
    result: Result | None = None
    # The initiator's key, and the index of the row behind each blinded id of the invitation.
    blinding_key: bytes = b""
    row_order: list[int] = field(default_factory=list)
    # The responder's key and itemsets, the counts of the basis itemsets in its own table, and the
    # basis × itemsets matrix of `compute_coefficients` as little-endian doubles.
    primes: list[int] = field(default_factory=list)
    itemsets: ItemsetList | None = None
    max_counts: list[int] = field(default_factory=list)
    coefficients: bytes = b""
    # The digests of all files of the run in order, and a copy of the last file that was saved.
    file_digests: list[str] = field(default_factory=list)
    saved_file: bytes = b""
