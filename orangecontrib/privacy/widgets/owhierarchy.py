"""The Sensitivity Hierarchy widget, which edits the ratings of columns, groups and values."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, override

from AnyQt.QtWidgets import QGridLayout, QLabel
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget
from orangewidget.utils.signals import LazyValue

from ..core.hierarchy.tree import DIMENSIONS, SensitivityTree
from ..core.hierarchy.unlisted import describe_unlisted_values
from ..core.hierarchy.validation import describe_unmatched_nodes
from ..core.utils.errors import PrivacyError
from ..core.utils.names import fold_name
from ..core.utils.progress import Progress, scale_progress
from ..io.sheets import ENCODINGS
from ..tables.catalog import Catalog
from .hierarchy import files
from .hierarchy.controls import (
    RatingControls,
    create_action_button,
    create_button,
    create_menu_button,
)
from .hierarchy.dialogs import BuildDialog, prompt_attribute
from .hierarchy.editor import Editor
from .hierarchy.inputs import InputResult, apply_inputs, fit_outline
from .hierarchy.outline import Outline
from .hierarchy.report import iterate_report_sections
from .hierarchy.review import ReviewPanel
from .hierarchy.serialization import deserialize_tree, serialize_tree
from .utils.base import TaskWidget
from .utils.controls import ScoringControls, ScoringSettings, create_choice_control
from .utils.signals import Hierarchy

# A longer Ratings table is built on demand, which keeps each edit fast.
_MAX_EAGER_ROWS = 5000


class OWHierarchy(TaskWidget, ScoringSettings):
    name = "Sensitivity Hierarchy"
    description = "Rate how sensitive columns, groups and values are."
    icon = "icons/hierarchy.svg"
    priority = 10
    keywords = "sensitivity hierarchy, ratings, privacy, ethics, taxonomy, groups, arx"
    window_size = (1080, 640)

    class Inputs:
        data = Input("Data", Table, default=True)
        ratings = Input("Ratings", Table)

    class Outputs:
        hierarchy = Output("Hierarchy", Hierarchy, default=True, dynamic=False)
        ratings = Output("Ratings", Table, dynamic=False)

    class Error(TaskWidget.Error):
        invalid_ratings = Msg("The Ratings input was not read. {}")
        action_failed = Msg("{}")

    class Warning(TaskWidget.Warning):
        unmatched_names = Msg("{}")
        unlisted_values = Msg("{}")
        ratings_on_data = Msg(
            "The table on Data looks like ratings. Connect it to Ratings instead."
        )

    class Information(OWWidget.Information):
        no_items = Msg(
            "No column is categorical. Rate whole columns, or use Discretize to rate ranges."
        )

    settings_version = 2
    ratings: list = Setting([], schema_only=True)
    dimensions: list = Setting(list(DIMENSIONS), schema_only=True)
    # The last content of the Ratings input, so that only its changes override the user's edits.
    received: list = Setting([], schema_only=True)
    # Basket items that the user moved out of their category.
    ungrouped: list = Setting([], schema_only=True)
    # Version 1 did not store the harmless values of rated columns. The first data supplies them.
    has_legacy_ratings: bool = Setting(False, schema_only=True)
    encoding: str = Setting("utf-8")
    auto_apply: bool = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.ratings_table: Table | None = None
        self._received_tree = deserialize_tree(self.received)
        self._has_pending_inputs = False
        self._input_error = ""
        self._had_focus = False
        self._file_chooser = files.FileChooser(self)
        self.editor = Editor()
        tree = deserialize_tree(self.ratings, self.dimensions)
        self.editor.reset_outline(Outline(tree, Catalog()))
        self.review = ReviewPanel(self.editor)
        self.mainArea.layout().addWidget(self.editor, 1)
        self.mainArea.layout().addWidget(self.review)
        self._add_controls()
        self.editor.changed.connect(self._on_edited)
        self.editor.error_changed.connect(self._show_action_error)
        self.editor.task_requested.connect(self._run_task)
        self.review.updated.connect(self._show_findings)
        self.settingsAboutToBePacked.connect(self._update_settings)
        self.commit.now()

    def _add_controls(self) -> None:
        editor = self.editor
        self.rating_controls = RatingControls(editor)
        gui.vBox(self.controlArea, "Rate").layout().addWidget(self.rating_controls)
        box = gui.vBox(self.controlArea, "Sensitive Rules")
        box.setToolTip("Every widget that receives this hierarchy uses these settings.")
        self.scoring_controls = ScoringControls(box, self, self._on_scoring_changed)
        self._update_dimensions()

        grid = QGridLayout()
        gui.widgetBox(self.controlArea, "Groups", orientation=grid)
        tooltips = {
            editor.group_action: "Put the selected rows in a new group.",
            editor.ungroup_action: "Dissolve the selected groups. Their values keep their ratings.",
            editor.rename_action: "Rename the selected group.",
        }
        for index, (action, tooltip) in enumerate(tooltips.items()):
            grid.addWidget(create_action_button(action, tooltip), *divmod(index, 2))
        tooltip = "Build groups from code prefixes or from intervals."
        self.build_button = create_button("Build…", self._prompt_build, tooltip)
        self.build_button.setEnabled(False)
        grid.addWidget(self.build_button, 1, 1)

        grid = QGridLayout()
        gui.widgetBox(self.controlArea, "Files", orientation=grid)
        save_entries = {
            "Ratings…": lambda: self._prompt_save(include_unrated=False),
            "Ratings and Unrated Values…": lambda: self._prompt_save(include_unrated=True),
        }
        merge_entries = {
            "Keep the Highest…": lambda: self._prompt_merge("highest"),
            "Take the Mean…": lambda: self._prompt_merge("mean"),
        }
        arx_entries = {"Import Groups…": self._prompt_import, "Export Groups…": self._prompt_export}
        tooltip = "Replace the ratings with those of a file."
        grid.addWidget(create_button("Load…", self._prompt_load, tooltip), 0, 0)
        grid.addWidget(create_menu_button("Save", lambda: save_entries), 0, 1)
        grid.addWidget(create_menu_button("Merge", lambda: merge_entries), 1, 0)
        grid.addWidget(create_menu_button("ARX", lambda: arx_entries), 1, 1)
        grid.addWidget(QLabel("Encoding of files to read:"), 2, 0, 1, 2)
        grid.addWidget(create_choice_control(self, "encoding", ENCODINGS), 3, 0, 1, 2)
        gui.rubber(self.controlArea)
        self.cancel_task_button = create_button(
            "Cancel", self.cancel_by_user, "The ratings are kept."
        )
        self.cancel_task_button.setEnabled(False)
        self.buttonsArea.layout().addWidget(self.cancel_task_button)
        gui.auto_apply(self.buttonsArea, self, "auto_apply")

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @Inputs.ratings
    def set_ratings(self, ratings: Table | None) -> None:
        self.ratings_table = ratings

    @override
    def handleNewSignals(self) -> None:
        self._has_pending_inputs = True
        self._update_ungrouped()
        state = self.editor.outline, self.ungrouped, self._received_tree, self.has_legacy_ratings
        task = partial(apply_inputs, self.data, self.ratings_table, *state)
        self._run_task(self._on_inputs_applied, task, can_cancel=False)

    def _on_inputs_applied(self, result: InputResult) -> None:
        catalog = result.fitted.catalog
        if catalog is not self.editor.catalog:
            self.editor.reset_outline(result.fitted)
        if result.updated is not None:
            self.editor.replace_outline("Ratings from the Input", result.updated)
        self._received_tree, self._input_error = result.received, result.error
        self._has_pending_inputs = False
        self.has_legacy_ratings &= catalog.table is None
        self.Error.action_failed.clear()
        self.Error.invalid_ratings(result.error, shown=bool(result.error))
        column_names = set(map(fold_name, catalog.columns))
        self.Warning.ratings_on_data(shown={"value", "privacy"} <= column_names)
        self.Information.no_items(shown=bool(catalog.non_categorical) and not catalog.items)
        self.build_button.setEnabled(bool(catalog.attributes))
        self._update_dimensions()
        self.review.start_review()
        self.commit.now()

    def _update_dimensions(self) -> None:
        if self.dimension not in self.editor.tree.dimensions:
            self.dimension = ""  # The highest of all dimensions withholds at least as much.
        self.scoring_controls.set_dimensions(self.editor.tree.dimensions)

    def _on_scoring_changed(self) -> None:
        if not self._has_pending_inputs:
            self.commit.deferred()

    def _create_hierarchy(self) -> Hierarchy:
        hierarchy = Hierarchy.from_tree(self.editor.tree)
        return hierarchy.with_scoring(self.function, self.dimension or None, self.threshold)

    def _on_edited(self) -> None:
        if not self._has_pending_inputs:
            self._update_dimensions()
            self.review.start_review()
            self.commit.deferred()

    @gui.deferred
    def commit(self) -> None:
        hierarchy = table = None
        if not self._input_error:  # Without the input's ratings, the tree would protect too little.
            hierarchy = self._create_hierarchy()
            if (row_count := len(hierarchy.nodes)) > _MAX_EAGER_ROWS:
                table = LazyValue[Table](hierarchy.to_table, length=row_count)
            else:
                table = hierarchy.to_table()
        self.Outputs.hierarchy.send(hierarchy)
        self.Outputs.ratings.send(table)

    def load_ratings(self, path: str) -> None:
        read_files = partial(files.merge_ratings_files, [path], "highest")
        self._run_import("Load", read_files, SensitivityTree())

    def merge_ratings(self, paths: Sequence[str], how: str) -> None:
        self._run_import("Merge", partial(files.merge_ratings_files, paths, how), self.editor.tree)

    def import_arx(self, paths: Sequence[str]) -> None:
        read_files = partial(files.import_arx_files, paths, self.editor.catalog)
        self._run_import("Import", read_files, self.editor.tree)

    def save_ratings(self, path: str, include_unrated: bool = False) -> None:
        outline = self.editor.outline

        def write_file() -> None:
            tree = outline.tree
            if include_unrated:
                # A blank row would list an unlisted value as harmless.
                tree, _ = Hierarchy.from_tree(tree).rate_unlisted(outline.catalog.items)
                rows = Outline(tree, outline.catalog).iterate_nodes()
                nodes = {node: tree.nodes.get(node, {}) for node in rows}
                tree = SensitivityTree(nodes, tree.dimensions)
            Hierarchy.from_tree(tree).save(path)

        self._run_export(write_file)

    def export_arx(self, path: str, attribute: str) -> None:
        hierarchy = Hierarchy.from_tree(self.editor.tree)
        self._run_export(partial(hierarchy.save_arx, path, attribute, self.data))

    def _run_import(
        self, title: str, read_files: Callable[..., SensitivityTree], base: SensitivityTree
    ) -> None:
        """Replace the tree with `read_files(base, encoding, progress)`, as the edit `title`."""
        current, catalog, encoding = self.editor.tree, self.editor.catalog, self.encoding

        def compute_outline(progress: Progress) -> Outline:
            tree = read_files(base, encoding, scale_progress(progress, 0, 0.7))
            ungrouped = catalog.list_ungrouped_items(current)
            return fit_outline(tree, base, catalog, ungrouped, scale_progress(progress, 0.7, 1))

        self._run_task(partial(self.editor.replace_outline, title), compute_outline)

    def _run_export(self, write_file: Callable[[], None]) -> None:
        self._run_task(lambda _: None, lambda progress: write_file(), can_cancel=False)

    def _run_task(
        self, on_result: Callable[[Any], None], task: Callable[..., Any], can_cancel: bool = True
    ) -> None:
        """Run `task` in a thread, with editing disabled until `on_result` receives its result."""
        self._on_result = on_result
        self._show_action_error("")
        self._had_focus |= self.editor.view.hasFocus()
        self._set_editable(False)
        self.cancel_task_button.setEnabled(can_cancel)
        self.start_task(task)

    def _set_editable(self, is_editable: bool) -> None:
        for area in (self.controlArea, self.mainArea):
            area.setEnabled(is_editable)
        # New inputs wait for a task that the user started, but they replace older inputs.
        self.setReady(is_editable or self._has_pending_inputs)
        if is_editable:
            self.cancel_task_button.setEnabled(False)
            if self._had_focus:
                self.editor.view.setFocus()
            self._had_focus = False

    @override
    def cancel_by_user(self) -> None:
        self.cancel()
        self._set_editable(True)

    @override
    def on_done(self, result: Any) -> None:
        self._set_editable(True)
        self._on_result(result)

    @override
    def on_exception(self, ex: Exception) -> None:
        self._set_editable(True)
        if isinstance(ex, PrivacyError) and not self._has_pending_inputs:
            self._show_action_error(str(ex))  # The tree is unchanged, so the outputs stay valid.
        else:
            self._has_pending_inputs = False
            super().on_exception(ex)

    def _show_action_error(self, message: str) -> None:
        self.Error.action_failed(message, shown=bool(message))

    def _show_findings(self) -> None:
        unmatched, unlisted, _ = self.review.findings
        self.Warning.unmatched_names(describe_unmatched_nodes(unmatched), shown=bool(unmatched))
        self.Warning.unlisted_values(describe_unlisted_values(unlisted), shown=bool(unlisted))

    def _prompt_load(self) -> None:
        for path in self._file_chooser.prompt_open_paths("Load Ratings"):
            self.load_ratings(path)

    def _prompt_merge(self, how: str) -> None:
        if paths := self._file_chooser.prompt_open_paths(
            "Merge with Ratings from Files", multiple=True
        ):
            self.merge_ratings(paths, how)

    def _prompt_import(self) -> None:
        if paths := self._file_chooser.prompt_open_paths("Import ARX Hierarchies", multiple=True):
            self.import_arx(paths)

    def _prompt_save(self, include_unrated: bool) -> None:
        if path := self._file_chooser.prompt_save_path(
            "Save Ratings", "ratings", files.RATINGS_TYPES
        ):
            self.save_ratings(path, include_unrated)

    def _prompt_export(self) -> None:
        title = "Export ARX Hierarchy"
        grouped = (node.attribute for node in self.editor.tree.nodes if node.value and node.groups)
        attributes = list(dict.fromkeys([*grouped, *self.editor.catalog.attributes]))
        if not attributes:
            self._show_action_error("There are no groups to export.")
            return
        attribute = prompt_attribute(self, title, attributes, self._get_selected_attribute())
        if attribute is not None:
            file_name = f"hierarchy_{attribute or 'items'}"
            if path := self._file_chooser.prompt_save_path(title, file_name, files.ARX_TYPES):
                self.export_arx(path, attribute)

    def _prompt_build(self) -> None:
        dialog = BuildDialog(self, self.editor.catalog, self._get_selected_attribute())
        if dialog.exec():
            self.editor.assign_groups(dialog.attribute, dialog.groups)
        dialog.deleteLater()

    def _get_selected_attribute(self) -> str | None:
        return next((node.attribute for node in self.editor.view.get_selected_nodes()), None)

    def _update_ungrouped(self) -> None:
        catalog = self.editor.catalog
        of_other_data = [name for name in self.ungrouped if name not in catalog.categories]
        self.ungrouped = of_other_data + catalog.list_ungrouped_items(self.editor.tree)

    def _update_settings(self) -> None:
        self._update_ungrouped()
        self.ratings = serialize_tree(self.editor.catalog.drop_redundant_nodes(self.editor.tree))
        self.dimensions = list(self.editor.tree.dimensions)
        self.received = serialize_tree(self._received_tree)

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        if (version or 0) < 2 and settings.get("ratings"):
            settings["has_legacy_ratings"] = True

    def send_report(self) -> None:
        outline = self.editor.outline
        self.report_escaped_items(
            [
                ("Rated names", f"{outline.tree.rated_count:,}"),
                ("Groups", f"{sum(branch.is_group for branch in outline.child_branches):,}"),
                ("Sensitive rules", self._create_hierarchy().policy),
                ("Nothing is sent", self._input_error),
            ]
        )
        for title, html in iterate_report_sections(outline, self.review.findings):
            self.report_raw(title, html)

    @override
    def onDeleteWidget(self) -> None:
        self.review.shutdown()
        self.editor.undo_stack.blockSignals(True)  # It emits signals while Qt destroys it.
        super().onDeleteWidget()
