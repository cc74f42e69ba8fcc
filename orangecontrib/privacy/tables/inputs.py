"""Conversion of the data that scripts pass, such as a pandas DataFrame, to an Orange table."""

from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    StringVariable,
    Table,
    TimeVariable,
    Variable,
    table_from_frame,
)
from pandas.api import types

from ..core.data.columns import classify_labels
from ..core.data.transactions import build_incidence
from ..core.utils.errors import PrivacyError
from .baskets import sort_names
from .cells import format_names, format_value, normalize_text
from .data import build_basket_table

type TableLike = Table | pd.DataFrame | Iterable[Iterable[str | int]]


def to_column_names(columns: Iterable[str]) -> tuple[str, ...]:
    """Convert one name, or an iterable of names or variables, to distinct names."""
    columns = [columns] if isinstance(columns, str) else columns
    return tuple(dict.fromkeys(getattr(column, "name", column) for column in columns))


def to_table(data: TableLike) -> Table:
    """Return `data` as a table. A `Table` is returned unchanged.

    A list of baskets, each a collection of names or numbers, becomes a table of baskets. So does
    a DataFrame with only boolean columns, one for each item. In any other DataFrame, boolean and
    text columns are categorical, unless the text is nearly unique. The index is ignored.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return _convert_frame(data)
    # An array is ambiguous: its rows may be baskets, or the cells of a table.
    if not _is_collection(data) or isinstance(data, np.ndarray) or sp.issparse(data):
        raise PrivacyError(
            "data must be an Orange Table, a pandas DataFrame or a list of baskets, "
            f"not {type(data).__name__}."
        )
    return _convert_baskets(data)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _convert_baskets(baskets: Iterable[Iterable[str | int]]) -> Table:
    """Return a table with a row for each basket. None, NaN and blank items are skipped."""
    rows: list[int] = []
    names: list[str] = []
    row_count = 0
    for row_count, basket in enumerate(baskets, 1):
        items = list(basket) if _is_collection(basket) else None
        if items is None or not all(isinstance(item, str | Real | None) for item in items):
            raise PrivacyError(
                f"Basket {row_count:,} must be a list of names or numbers, "
                'such as ["bread", "milk"].'
            )
        labels = (normalize_text(format_value(item)) for item in items if pd.notna(item))
        names += filter(None, labels)
        rows += [row_count - 1] * (len(names) - len(rows))
    item_names = sort_names(set(names))
    indices = pd.Index(item_names).get_indexer(names)
    matrix = build_incidence(np.array(rows, dtype=np.intp), indices, (row_count, len(item_names)))
    return build_basket_table(item_names, matrix)


def _convert_frame(frame: pd.DataFrame) -> Table:
    names = pd.Index([str(name) for name in frame.columns])
    if not len(names) or "" in names:
        raise PrivacyError("The DataFrame must have columns, each with a name.")
    if names.has_duplicates:
        duplicates = format_names(names[names.duplicated()].tolist())
        raise PrivacyError(f"The DataFrame has several columns named {duplicates}.")
    frame = frame.set_axis(names, axis=1).reset_index(drop=True).infer_objects()
    if all(dtype in (bool, pd.SparseDtype(bool, False)) for dtype in frame.dtypes):
        rows = [np.flatnonzero(frame[name]) for name in names]
        items = np.repeat(np.arange(len(names)), [len(indices) for indices in rows])
        matrix = build_incidence(np.concatenate(rows), items, frame.shape)
        return build_basket_table(names.tolist(), matrix)
    variables, columns = zip(*(_convert_column(frame[name]) for name in names), strict=True)
    converted = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return table_from_frame(converted, variables=variables)


def _convert_column(column: pd.Series) -> tuple[Variable, pd.Series]:
    """Return the variable for the dtype of `column`, and its cells. Text is never parsed."""
    name = str(column.name)
    if types.is_datetime64_any_dtype(column):
        return TimeVariable(name), column
    if types.is_any_real_numeric_dtype(column):
        cells = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
        if np.isinf(cells).any():
            raise PrivacyError(f'The column "{name}" has an infinite value.')
        return ContinuousVariable(name), cells
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    texts = column.astype(object).map(str, na_action="ignore").astype(object)
    texts = texts.mask(texts == "")
    labels = column.cat.categories.map(str) if is_categorical else sorted(set(texts.dropna()))
    labels = list(filter(None, dict.fromkeys(labels)))
    cells = pd.Series(pd.Categorical(texts, labels))
    if not is_categorical and not types.is_bool_dtype(column):
        counts = cells.value_counts(sort=False).to_numpy()
        if classify_labels(name, labels, counts, False).is_identifying:
            return StringVariable(name), texts
    return DiscreteVariable(name, labels), cells
