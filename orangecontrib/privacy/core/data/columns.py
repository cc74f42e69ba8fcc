"""Column classification: whether a column holds categories, numbers, identifiers or free text."""

import re
from collections.abc import Sequence
from enum import Enum

import numpy as np

# With fewer distinct values, a column of numbers is unique by chance.
MIN_IDENTIFIER_VALUES = 20
# Shares of distinct values among the known cells from which a column is nearly unique.
UNIQUE_NUMBER_SHARE, UNIQUE_TEXT_SHARE, UNIQUE_NAMED_SHARE = 0.9, 0.5, 0.02
MIN_FREE_TEXT_WORDS = 4

# Column names, in lower case and without separators, that stand for a person or their record.
_IDENTIFIER_NAME = re.compile(
    r".*(uuid|guid|surname|email|phone|passport|iban).*|ssn|mrn"
    r"|(first|last|full|given|family|person|patient|customer|client|user|member|employee|student"
    r"|subject|participant|respondent|household|account|card|case|visit|order|record)?"
    r"(id|name|no|nr|number)"
    r"|person|patient|customer|client|user|member|employee|student"
)


class ColumnKind(Enum):
    """The kind of a column. The value is its name on screen."""

    CATEGORICAL = "categorical"
    NUMERIC = "numeric or date"
    IDENTIFIER = "identifier"
    FREE_TEXT = "free text"

    @property
    def is_identifying(self) -> bool:
        """Whether a cell points at one person. Such columns are not analysed."""
        return self in (ColumnKind.IDENTIFIER, ColumnKind.FREE_TEXT)


def classify_labels(
    name: str, labels: Sequence[str], counts: np.ndarray, is_declared_categorical: bool
) -> ColumnKind:
    """Classify a text or categorical column from its distinct `labels` and their `counts`."""
    label_count, cell_count = len(labels), int(counts.sum())
    if is_declared_categorical and label_count < MIN_IDENTIFIER_VALUES:
        return ColumnKind.CATEGORICAL
    singleton_count = int((counts == 1).sum())
    word_count = sum(label.count(" ") + 1 for label in labels)
    is_long = word_count >= MIN_FREE_TEXT_WORDS * label_count
    # A placeholder such as "none" may fill most cells of a column that is otherwise unique.
    min_singleton_share = UNIQUE_TEXT_SHARE if is_long else UNIQUE_NUMBER_SHARE
    is_mostly_singletons = (
        label_count >= MIN_IDENTIFIER_VALUES and singleton_count > min_singleton_share * label_count
    )
    if label_count > UNIQUE_TEXT_SHARE * cell_count or is_mostly_singletons:
        return ColumnKind.FREE_TEXT if is_long else ColumnKind.IDENTIFIER
    if _is_repeated_identifier(name, label_count, cell_count):
        return ColumnKind.IDENTIFIER
    return ColumnKind.CATEGORICAL


def classify_numbers(name: str, cells: np.ndarray, is_time: bool) -> ColumnKind:
    """Classify a numeric or date column from its `cells`, which are NaN where unknown."""
    known = cells[~np.isnan(cells)]
    values = np.unique(known)
    if not (is_time or (values == np.floor(values)).all()):
        return ColumnKind.NUMERIC
    is_sequence = len(values) == len(known) > 4 and (np.diff(values) == 1).all()
    is_unique = len(values) >= max(MIN_IDENTIFIER_VALUES, UNIQUE_NUMBER_SHARE * len(known))
    if is_sequence or is_unique or _is_repeated_identifier(name, len(values), len(known)):
        return ColumnKind.IDENTIFIER
    return ColumnKind.NUMERIC


def _is_repeated_identifier(name: str, value_count: int, cell_count: int) -> bool:
    """Whether a column with many values has a name such as "patient_id" or "LastName".

    By its cells alone, the id of people with several rows each looks like a fine-grained code.
    """
    has_many_values = value_count >= max(MIN_IDENTIFIER_VALUES, UNIQUE_NAMED_SHARE * cell_count)
    return has_many_values and bool(_IDENTIFIER_NAME.fullmatch(re.sub(r"[\W_]", "", name.lower())))
