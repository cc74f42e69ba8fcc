"""The editor's file dialogs, and the tasks that import files into its tree."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path

from AnyQt.QtWidgets import QFileDialog, QWidget

from ...core.hierarchy.editing import assign_groups
from ...core.hierarchy.merging import merge_trees
from ...core.hierarchy.tree import SensitivityTree
from ...core.utils.errors import PrivacyError
from ...core.utils.names import fold_name
from ...core.utils.progress import Progress, scale_progress
from ...io import arx
from ...scripting.hierarchy import Hierarchy
from ...tables.catalog import Catalog

RATINGS_TYPES = {"CSV (*.csv)": ".csv", "Excel (*.xlsx)": ".xlsx", "Tab-separated (*.tsv)": ".tsv"}
ARX_TYPES = {"ARX hierarchy (*.csv)": ".csv"}
_OPEN_FILTER = "Spreadsheets (*.csv *.tsv *.tab *.txt *.xlsx *.xls);;All files (*)"


class FileChooser:
    """File dialogs that start in the last used directory, initially that of the workflow."""

    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self._last_directory: Path | None = None

    def prompt_open_paths(self, title: str, multiple: bool = False) -> list[str]:
        """Return the chosen paths, or an empty list if the user cancels."""
        arguments = self._widget, title, self._get_directory(), _OPEN_FILTER
        if multiple:
            paths = QFileDialog.getOpenFileNames(*arguments)[0]
        else:
            paths = list(filter(None, QFileDialog.getOpenFileName(*arguments)[:1]))
        if paths:
            self._last_directory = Path(paths[0]).parent
        return paths

    def prompt_save_path(
        self, title: str, default_name: str, suffixes: dict[str, str]
    ) -> str | None:
        """Return the chosen path, or None. `suffixes` maps each name filter to its suffix."""
        dialog = QFileDialog(self._widget, title, self._get_directory(), ";;".join(suffixes))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        # The dialog must add the suffix itself, so that it confirms overwriting the actual file.
        dialog.setDefaultSuffix(next(iter(suffixes.values())))
        dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(suffixes.get(name, "")))
        dialog.selectFile("".join(c if c.isalnum() or c in "-_ " else "_" for c in default_name))
        is_accepted = dialog.exec()
        dialog.deleteLater()
        if not is_accepted:
            return None
        self._last_directory = Path(dialog.selectedFiles()[0]).parent
        return str(dialog.selectedFiles()[0])

    def _get_directory(self) -> str:
        return str(self._last_directory or self._widget.workflowEnv().get("basedir") or Path.home())


def merge_ratings_files(
    paths: Sequence[str], how: str, tree: SensitivityTree, encoding: str, progress: Progress
) -> SensitivityTree:
    """Return `tree` merged with the ratings in the files at `paths`."""
    trees = [tree] if tree.nodes else []
    file_share = (1 if len(trees) + len(paths) == 1 else 0.4) / len(paths)
    for index, path in enumerate(paths):
        file_progress = scale_progress(progress, index * file_share, (index + 1) * file_share)
        with _prefix_file_name(path):
            trees.append(Hierarchy.from_file(path, encoding=encoding, progress=file_progress))
    if len(trees) == 1:
        return trees[0]
    return merge_trees(trees, how, scale_progress(progress, 0.4, 1))


def import_arx_files(
    paths: Sequence[str], catalog: Catalog, tree: SensitivityTree, encoding: str, progress: Progress
) -> SensitivityTree:
    """Return `tree` with the groups of the ARX files at `paths`."""
    for index, path in enumerate(paths):
        file_progress = scale_progress(progress, index / len(paths), (index + 1) / len(paths))
        with _prefix_file_name(path):
            groups = arx.read_arx(path, encoding=encoding, progress=file_progress)
            tree = assign_groups(tree, _find_arx_column(path, list(groups), catalog), groups)
    return tree


def _find_arx_column(path: str, values: Sequence[str], catalog: Catalog) -> str:
    """Return the column that the file name implies, or else the only one that has `values`."""
    name = arx.parse_attribute_name(path)
    if catalog.table is None:
        return name
    if columns := [column for column in catalog.columns if fold_name(column) == fold_name(name)]:
        return columns[0]
    file_values = set(map(fold_name, values))
    for attribute in filterfalse(catalog.has_too_many_values, catalog.attributes):
        data_values = set(map(fold_name, catalog.list_values(attribute)))
        if 2 * len(data_values & file_values) > min(len(data_values), len(file_values)):
            columns.append(attribute)
    if len(columns) != 1:
        found = f"the columns {', '.join(columns[:5])}" if columns else "no column of the data"
        raise PrivacyError(
            f"Its values match {found}. Name the file after its column, as in hierarchy_age.csv."
        )
    return columns[0]


@contextmanager
def _prefix_file_name(path: str) -> Iterator[None]:
    """Ensure that the message of a `PrivacyError` includes the file name of `path`."""
    try:
        yield
    except PrivacyError as error:
        name = Path(path).name
        raise PrivacyError(str(error) if name in str(error) else f"{name}: {error}") from None
