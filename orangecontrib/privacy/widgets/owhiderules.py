"""Hide Rules: makes a table that no longer shows the secrets."""

from __future__ import annotations

from dataclasses import replace
from html import escape
from typing import Any, override

from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from ..core.data.columns import ColumnKind
from ..core.hiding.options import ASSOCIATION_REMOVAL, LEAST_DAMAGE, HidingOptions
from ..core.hiding.registry import METHODS
from ..core.hiding.result import Candidate
from ..core.utils.progress import scale_progress
from ..scripting.release import Release
from ..tables.data import get_categorical_columns, get_value_columns, is_baskets
from .hiding.alternatives import Alternative, get_edit_titles
from .hiding.base import NO_DATA_HINT, HidingWidget
from .hiding.profile import (
    Profile,
    build_profile,
    describe_additions,
    extend_profile,
    merge_profiles,
)
from .hiding.request import HidingRequest, PreparedRequest, prepare_job
from .hiding.view import ReleaseSummary, ReleaseView
from .utils.base import Placeholder, TaskProgress
from .utils.controls import create_choice_control, create_form, set_row_visible

_SPECIFIC_FORMS_TOOLTIP = "With A → C, also hide A, B → C and A → C, D, which would give it away."
_ADDITIONS_ADVICE = (
    "If any is sensitive, add it to the secrets or untick it in Columns. Until then, or until you "
    "accept them, nothing is sent."
)
_VERSION_1_DEFAULTS = {
    "method": LEAST_DAMAGE,
    "edit": "replace",
    "specific_forms": True,
    "margin": 10,
    "disclosure": 0,
}


def hide_secrets(
    source: HidingRequest | PreparedRequest, options: HidingOptions, progress: TaskProgress
) -> ReleaseSummary:
    job = prepare_job(source, progress)
    release = job.build_release(options, scale_progress(progress, 0, 0.97))
    return ReleaseSummary.from_release(release, scale_progress(progress, 0.97, 1))


class OWHideRules(HidingWidget):
    name = "Hide Rules"
    description = "Make a table that no longer shows the secret values, rules and links."
    icon = "icons/HideRules.svg"
    priority = 30
    keywords = "sanitize, sanitise, association, itemset, release, secret, sensitive, privacy"

    class Outputs:
        data = Output("Sanitized Data", Table, default=True)
        hidden = Output("Hidden Rules", Table)
        changes = Output("Changes", Table)

    class Warning(HidingWidget.Warning):
        still_minable = Msg("This release is not safe: mining would still find {}.")
        blanks = Msg("The blanks give away the values that they cover.")
        no_secrets = Msg(
            "Nothing is sensitive, so the release is almost the original. "
            "Would a recipient mine at lower thresholds?"
        )
        numeric = Msg("This method does not hide rules about numeric columns. Tick Bin for those.")
        additions = Msg("{}")
        unavailable_choice = Msg('Your choice "{}" is not available here, so another is in use.')

    settings_version = 2
    method: str = Setting(HidingOptions.method, schema_only=True)
    edit: str = Setting(HidingOptions.edit, schema_only=True)
    specific_forms: bool = Setting(True, schema_only=True)
    # Whether to keep a column, by name, for the columns whose default the user has overridden.
    column_overrides: dict[str, bool] = Setting({}, schema_only=True)
    bin_columns: list[str] = Setting([], schema_only=True)
    # The title of the candidate that the user has chosen, by kind of secret.
    choices: dict[str, str] = Setting({}, schema_only=True)
    known_profile: Profile = Setting({}, schema_only=True)

    def __init__(self) -> None:
        super().__init__()
        self.summary: ReleaseSummary | None = None
        self._summary_source: PreparedRequest | None = None
        self._add_method_box()
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_commit")

        self.view = ReleaseView()
        self.view.alternatives.alternative_chosen.connect(self._apply_alternative)
        self.view.columns.column_toggled.connect(self._override_column)
        self.view.columns.bin_toggled.connect(self._toggle_bin)
        self.view.alternatives.candidate_chosen.connect(self._choose_candidate)
        self.view.accept_button.clicked.connect(self._accept_additions)
        self.placeholder = Placeholder(self.view)
        self.mainArea.layout().addWidget(self.placeholder)
        self.clear_views(NO_DATA_HINT)
        self.update_controls()

    def _add_method_box(self) -> None:
        box, callback = gui.vBox(self.controlArea, "How to Hide"), self.on_options_changed
        self._form = form = create_form(box)
        titles = {name: method.title for name, method in METHODS.items()}
        form.addRow("Method:", combo := create_choice_control(self, "method", titles, callback))
        for index, method in enumerate(METHODS.values()):
            tooltip = f"<p>{method.guarantee} {method.exposes}</p>"
            combo.setItemData(index, tooltip, Qt.ItemDataRole.ToolTipRole)
        form.addRow("Edit:", create_choice_control(self, "edit", get_edit_titles(False), callback))
        self.add_option_controls(form)
        label, tooltip = "Hide more specific forms too", _SPECIFIC_FORMS_TOOLTIP
        form.addRow(
            gui.checkBox(None, self, "specific_forms", label, callback=callback, tooltip=tooltip)
        )
        # Not in the tabs, which an error that a choice causes would make unreachable.
        self.reset_button = gui.button(
            box, self, "Reset My Choices", callback=self._reset_choices, autoDefault=False
        )
        self.reset_button.setToolTip("Undo what you chose in the tabs Columns and Alternatives.")

    @property
    def release(self) -> Release | None:
        return self.summary.release if self.summary else None

    @property
    @override
    def relies_on_thresholds(self) -> bool:
        return not METHODS[self.method].removes_associations

    @override
    def update_controls(self) -> None:
        super().update_controls()
        controls, options = self.controls, METHODS[self.method].options
        controls.edit.set_choices(self._get_edit_titles(), self.get_options().edit)
        for name in ("edit", "specific_forms"):
            set_row_visible(self._form, getattr(controls, name), name in options)
        self.show_option_controls(self._form, options)
        self.reset_button.setVisible(
            bool(self.column_overrides or self.bin_columns or self.choices)
        )

    @override
    def get_options(self) -> HidingOptions:
        """Return the options of the selected method. Those of other methods have their defaults."""
        edit = self.edit if self.edit in self._get_edit_titles() else HidingOptions.edit
        options = replace(
            super().get_options(),
            edit=edit,
            specific_forms=self.specific_forms,
            choices=tuple(self.choices.items()),
            try_all_candidates="rules" in self.choices,
        )
        used = {name: getattr(options, name) for name in METHODS[self.method].options}
        return HidingOptions(self.method, shuffle_rows=self.shuffle_rows, **used)

    @override
    def create_request(self) -> HidingRequest:
        """Overrides of columns that the data lacks are ignored, but stay in the settings."""
        columns = get_value_columns(self.data)
        names = {column.name for column in columns}
        overrides = {name: keep for name, keep in self.column_overrides.items() if name in names}
        return replace(
            super().create_request(),
            keep_columns=tuple(name for name, keep in overrides.items() if keep),
            drop_columns=tuple(name for name, keep in overrides.items() if not keep),
            bin_columns=tuple(
                c.name for c in columns if c.is_continuous and c.name in self.bin_columns
            ),
        )

    @gui.deferred
    def commit(self) -> None:
        if source := self.begin_commit():
            self.clear_views("Hiding…")
            self.start_task(hide_secrets, source, self.get_options())

    @override
    def on_done(self, summary: ReleaseSummary) -> None:
        assert self.prepared is not None
        self.summary, self._summary_source, release = summary, self.prepared, summary.release
        self.view.set_summary(summary, self.prepared, self.min_lift)
        self.placeholder.show_content()
        self.show_input_messages(release.result.problem)
        self._show_warnings(summary)
        self._send_release()

    def _build_profile(self) -> Profile:
        source = self._summary_source
        assert self.summary and source and source.job
        analysis, binned = source.job.analysis, source.request.bin_columns
        return build_profile(self.summary.release, analysis, binned, self.known_profile)

    def _send_release(self) -> None:
        """Send the release, unless it has new columns or values that the user must accept.

        Only typed secrets need that. Rules and ratings have their own checks of new data.
        """
        assert self.summary and self._summary_source
        release, additions = self.summary.release, ""
        if self._summary_source.request.secrets:
            profile = self._build_profile()
            if not (additions := describe_additions(self.known_profile, profile, release)):
                self.known_profile = extend_profile(self.known_profile, profile)
        self.Warning.additions(f"Nothing is sent yet. {additions}", shown=bool(additions))
        self.view.show_additions(additions and f"{additions} {_ADDITIONS_ADVICE}")
        if additions:
            self._send_none()
            return
        self.Outputs.data.send(release.data)
        self.Outputs.hidden.send(release.hidden)
        self.Outputs.changes.send(release.changes)

    @override
    def clear_views(self, hint: str) -> None:
        self.summary = self._summary_source = None
        self.view.clear()
        self.placeholder.show_message(hint)

    def _show_warnings(self, summary: ReleaseSummary) -> None:
        release, problem = summary.release, summary.release.problem
        if minable_count := int(release.still_minable.sum()):
            self.Warning.still_minable(
                f"{minable_count:,} of the {len(release.before):,} to be hidden"
            )
        elif summary.minable_count:
            self.Warning.still_minable("rules that give the hidden ones away")
        chosen = {c.secret_kind: c.title for c in release.candidates if c.is_chosen}
        ignored = [
            title for kind, title in release.options.choices if chosen.get(kind, title) != title
        ]
        self.Warning.unavailable_choice("; ".join(ignored), shown=bool(ignored))
        self.Warning.blanks(shown=bool(summary.intervals))
        self.Warning.no_secrets(shown=not len(release.before) and not release.secrets)
        has_numbers = any(name in release.data.domain for name, _ in problem.numeric_columns)
        self.Warning.numeric(shown=has_numbers and self.relies_on_thresholds)

    def _get_edit_titles(self) -> dict[str, str]:
        data = self.data
        return get_edit_titles(
            data is not None and is_baskets(data) and not get_categorical_columns(data)
        )

    def _apply_alternative(self, alternative: Alternative) -> None:
        if alternative.changes_policy:
            self.use_rules = self.use_rules and self.rules is None
            self.use_min_lift = alternative.min_lift is not None
            self.min_lift = alternative.min_lift or self.min_lift
        else:
            self.edit = alternative.options.edit
            self.true_cells = not alternative.options.allow_false_cells
        self.on_request_changed()

    def _override_column(self, name: str, kind: ColumnKind, keep: bool) -> None:
        overrides = dict(self.column_overrides)
        was_overridden = overrides.pop(name, None) is not None
        if not was_overridden or keep == kind.is_identifying:  # Otherwise the default is restored.
            overrides[name] = keep
        self.column_overrides = overrides
        self.on_request_changed()

    def _toggle_bin(self, name: str) -> None:
        self.bin_columns = sorted({name}.symmetric_difference(self.bin_columns))
        self.on_request_changed()

    def _choose_candidate(self, candidate: Candidate) -> None:
        self.choices = self.choices | {candidate.secret_kind: candidate.title}
        self.on_options_changed()

    def _accept_additions(self) -> None:
        self.known_profile = merge_profiles(self.known_profile, self._build_profile())
        self._send_release()

    def _reset_choices(self) -> None:
        self.column_overrides, self.bin_columns, self.choices = {}, [], {}
        self.on_request_changed()

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        """Version 1 hid by thresholds. Only its default settings switch to the default method."""
        super().migrate_settings(settings, version)
        if version == 1:
            if all(
                settings.get(k, default) == default for k, default in _VERSION_1_DEFAULTS.items()
            ):
                settings["method"] = ASSOCIATION_REMOVAL
            settings.setdefault("method", LEAST_DAMAGE)

    @override
    def onDeleteWidget(self) -> None:
        self.view.alternatives.shutdown()
        super().onDeleteWidget()

    @override
    def send_report(self) -> None:
        source = self._summary_source
        if self.summary is None or source is None or source.job is None:
            return
        release, view = self.summary.release, self.view
        options, method = release.options, METHODS[release.options.method]
        self.report_paragraph("This report names the secrets. Do not send it with the release.")
        self.report_request(source)
        specific_forms = "hidden" if options.specific_forms else "not hidden"
        self.report_escaped_items(
            [
                ("Method", method.title),
                ("Verified", method.guarantee),
                ("Not promised", method.exposes),
                ("Edit", "edit" in method.options and self._get_edit_titles()[options.edit]),
                ("More specific forms", "specific_forms" in method.options and specific_forms),
            ],
            "How to hide",
        )
        self.report_options(options, method.options)
        lines = [release.verdict, *source.job.notes, *self.summary.notes]
        self.report_raw("Result", "".join(f"<p>{escape(line)}</p>" for line in lines))
        for title, table, is_reported in (
            ("Secrets", view.secrets, release.secrets),
            ("Hidden rules", view.rules, len(release.before)),
            ("Intervals", view.intervals, self.summary.intervals),
            ("Columns", view.columns.table, view.columns.table.rowCount()),
            ("Ways of hiding that were tried", view.alternatives.candidates, release.candidates),
        ):
            if is_reported:
                self.report_raw(title, table.to_html())
