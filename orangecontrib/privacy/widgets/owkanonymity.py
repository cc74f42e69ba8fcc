"""K-Anonymity: generalize a table until each person looks like at least k - 1 others."""

from __future__ import annotations

from functools import partial
from typing import Any, override

from AnyQt.QtWidgets import QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output

from ..core.rules.thresholds import Thresholds
from ..scripting.anonymity_job import Anonymized
from ..scripting.generalized_hiding import Secrets
from ..tables.data import get_value_columns, is_baskets
from ..tables.rules import has_known_thresholds
from .anonymity.release_view import ReleaseView
from .anonymity.role_editor import ROLES, RoleEditor
from .anonymity.task import SearchRequest, SearchResult, find_choice_index, run_task
from .utils.base import Placeholder
from .utils.controls import (
    ESTIMATED_THRESHOLDS_MESSAGE,
    POLICY_LABEL,
    PolicyControls,
    PolicySettings,
    add_threshold_controls,
    create_form,
    create_number_control,
)
from .utils.links import describe_empty_link
from .utils.rules_input import RulesInputWidget
from .utils.signals import Hierarchy

NO_DATA_MESSAGE = (
    "Connect a table of people. To generalize values into groups of your own, "
    "connect Sensitivity Hierarchy too. To hide rules in the same release, connect those as well."
)


class OWKAnonymity(RulesInputWidget, PolicySettings):
    name = "K-Anonymity"
    description = "Generalize a table until each person looks like several others."
    icon = "icons/KAnonymity.svg"
    priority = 110
    keywords = "anonymize, anonymise, generalize, suppress, l-diversity, t-closeness, risk"
    window_size = (1160, 640)

    class Inputs:
        data = Input("Data", Table, default=True)
        hierarchy = Input("Hierarchy", Hierarchy)
        rules = Input("Rules", Table)

    class Outputs:
        data = Output("Anonymized Data", Table, default=True)
        suppressed = Output("Suppressed Rows", Table)

    class Warning(RulesInputWidget.Warning):
        guessed = Msg(ESTIMATED_THRESHOLDS_MESSAGE)

    settings_version = 2
    # The roles that the user assigned, by column name. Other columns have their default role.
    roles: dict[str, str] = Setting({}, schema_only=True)
    # The level titles of the selected generalization; empty for the best one.
    picked: dict[str, str] = Setting({}, schema_only=True)
    # A setting that weakens a release must not become the default of new widgets.
    k: float = Setting(5, schema_only=True)
    max_suppressed: float = Setting(5)
    use_diversity: bool = Setting(True, schema_only=True)
    diversity: float = Setting(2)
    use_closeness: bool = Setting(False, schema_only=True)
    closeness: float = Setting(0.2, schema_only=True)
    use_policy: bool = Setting(False, schema_only=True)
    own_thresholds: bool = Setting(False, schema_only=True)
    support: float = Setting(5.0, schema_only=True)
    confidence: float = Setting(80.0, schema_only=True)
    auto_apply: bool = Setting(True)

    def __init__(self) -> None:
        super().__init__()
        self.hierarchy: Hierarchy | None = None
        self.default_roles: dict[str, str] = {}
        self.search: SearchResult | None = None
        self.release: Anonymized | None = None

        self.editor = RoleEditor()
        self.editor.role_assigned.connect(self._on_role_assigned)
        columns_box = gui.vBox(self.controlArea, "Columns")
        columns_box.layout().addWidget(self.editor)
        self.controlArea.layout().setStretchFactor(columns_box, 1)
        self._add_requirement_controls()
        # The control area of a small screen has no room for a third box.
        main_box = gui.hBox(self.mainArea, spacing=8)
        self._add_hiding_controls(main_box)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_apply")

        self.view = ReleaseView()
        self.view.choice_selected.connect(self._on_choice_selected)
        self.placeholder = Placeholder(self.view)
        main_box.layout().addWidget(self.placeholder, 1)
        self.clear_views(NO_DATA_MESSAGE)
        self._update_controls()

    @classmethod
    @override
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        # Version 1 also stored "off" among the defaults for new widgets, which have no `roles`.
        if (version or 0) < 2 and "roles" not in settings and not settings.get("use_diversity"):
            settings.pop("use_diversity", None)

    def _add_requirement_controls(self) -> None:
        form = create_form(gui.vBox(self.controlArea, "Protect People"))
        callback = self._on_requirement_changed
        create_spin = partial(create_number_control, self, callback=callback)
        tooltip = "With k = 5, everyone shares their quasi-identifiers with at least 4 others."
        k_spin = create_spin("k", (2, 10_000), decimals=0, tooltip=tooltip)
        form.addRow("People who look alike (k):", k_spin)
        tooltip = "Leaving out a few unusual rows lets the other rows keep more detail."
        share_spin = create_spin("max_suppressed", (0, 100), suffix=" %", tooltip=tooltip)
        form.addRow("Suppress at most:", share_spin)
        tooltip = (
            "Each group must have this many different values in each sensitive column.\n"
            "With 2, no group consists only of people with the same diagnosis."
        )
        form.addRow(
            gui.checkBox(
                None, self, "use_diversity", "l-diversity:", callback=callback, tooltip=tooltip
            ),
            create_spin("diversity", (2, 100), decimals=0, tooltip=tooltip),
        )
        tooltip = (
            "In each group, the sensitive values must be distributed much as in the whole table.\n"
            "With 0.2, if 30% of all people are ill, then 10% to 50% of each group are."
        )
        form.addRow(
            gui.checkBox(
                None, self, "use_closeness", "t-closeness:", callback=callback, tooltip=tooltip
            ),
            create_spin("closeness", (0.01, 1), step=0.05, tooltip=tooltip),
        )

    def _add_hiding_controls(self, parent: QWidget) -> None:
        box = self.hiding_box = gui.vBox(parent, "Also Hide Rules")
        callback = self._on_hiding_changed
        tooltip = "Uses the ratings of the hierarchy. Rules on the Rules input are always hidden."
        gui.checkBox(box, self, "use_policy", POLICY_LABEL, callback=callback, tooltip=tooltip)
        self.policy_box = gui.vBox(box)
        self.policy = PolicyControls(self.policy_box, self, callback)
        label, tooltip = "Set the thresholds", "Otherwise they are taken from the Rules input."
        gui.checkBox(box, self, "own_thresholds", label, callback=callback, tooltip=tooltip)
        self.thresholds_box = gui.vBox(box)
        add_threshold_controls(self.thresholds_box, self, callback)
        gui.rubber(box)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data_input = data

    @Inputs.hierarchy
    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        self.hierarchy, self.search = hierarchy, None
        self.policy.set_hierarchy(hierarchy)

    @Inputs.rules
    def set_rules(self, rules: Table | None) -> None:
        self.rules_input = rules

    @override
    def handleNewSignals(self) -> None:
        previous_data = self.data
        self.assign_inputs()
        self.policy.set_rules(self.rules)
        if self.data is not previous_data:
            self.search, self.default_roles = None, {}
            has_columns = self.data is not None and not is_baskets(self.data)
            self.editor.set_columns(get_value_columns(self.data) if has_columns else [])
        self._update_controls()
        self.commit.now()

    @property
    def _assigned_roles(self) -> dict[str, str]:
        return {name: role for name, role in self.roles.items() if role in ROLES}

    @property
    def _uses_own_thresholds(self) -> bool:
        return self.use_policy if self.rules is None else self.own_thresholds

    def _get_secrets(self) -> Secrets | None:
        if self.rules is None and not self.use_policy:
            return None
        options = self.policy.get_options() if self.use_policy else {}
        if self._uses_own_thresholds:
            thresholds = Thresholds.from_percents(self.support, self.confidence)
            options |= {"support": thresholds.support, "confidence": thresholds.confidence}
        return Secrets(self.rules, **options)

    def _update_controls(self) -> None:
        roles = self.default_roles | self._assigned_roles
        self.editor.show_roles(roles)
        has_sensitive = any(roles[name] == "sensitive" for name in self.default_roles)
        self.controls.use_diversity.setEnabled(has_sensitive)
        self.controls.diversity.setEnabled(has_sensitive and self.use_diversity)
        self.controls.use_closeness.setEnabled(has_sensitive)
        self.controls.closeness.setEnabled(has_sensitive and self.use_closeness)
        self.hiding_box.setVisible(self.hierarchy is not None or self._get_secrets() is not None)
        self.policy_box.setVisible(self.use_policy)
        self.controls.own_thresholds.setVisible(self.rules is not None)
        self.thresholds_box.setVisible(self._uses_own_thresholds)

    def _on_role_assigned(self, names: list[str], role: str) -> None:
        self.roles = self.roles | dict.fromkeys(names, role)
        self._on_requirement_changed()

    def _on_requirement_changed(self) -> None:
        self.cancel()  # A running search would otherwise deliver its stale result.
        self.search, self.picked = None, {}
        self.placeholder.show_message(NO_DATA_MESSAGE if self.data is None else "Press Apply.")
        self._on_hiding_changed()

    def _on_hiding_changed(self) -> None:
        self._update_controls()
        self.commit.deferred()

    def _on_choice_selected(self, index: int) -> None:
        if self.search is not None:
            job = self.search.job
            self.picked = job.get_level_titles(job.ranking.choices[index]) if index else {}
            self.commit.deferred()

    @gui.deferred
    def commit(self) -> None:
        if (hint := describe_empty_link(self)) or self.data is None:
            self.search = None
            self.stop_with_hint(hint or NO_DATA_MESSAGE)
            return
        self.invalidate_outputs()
        self.clear_views("Working…" if self.search else "Searching for the best generalization…")
        options = {
            "k": int(self.k),
            "diversity": int(self.diversity) if self.use_diversity else 1,
            "closeness": self.closeness if self.use_closeness else None,
            "max_suppressed": self.max_suppressed / 100,
        }
        search = self.search or SearchRequest(
            self.data, self.hierarchy, self._assigned_roles, self.default_roles, options
        )
        self.start_task(run_task, search, self.picked, self._get_secrets())

    @override
    def on_partial_result(self, result: dict[str, str] | SearchResult) -> None:
        if isinstance(result, dict):
            self.default_roles = result
            self._update_controls()
            return
        self.search, job = result, result.job
        self.view.show_choices(job, find_choice_index(job, self.picked))
        self.view.show_combinations(result.combinations, sum(job.risk.row_counts))
        self.view.show_message("Working…")
        self.placeholder.show_content()

    @override
    def on_done(self, release: Anonymized) -> None:
        self.release = release
        self.view.show_release(release)
        self.show_notes(release.warnings)
        if self.rules is not None and not self._uses_own_thresholds:
            self.Warning.guessed(shown=not has_known_thresholds(self.rules))
        self.Outputs.data.send(release.data)
        self.Outputs.suppressed.send(release.suppressed if len(release.suppressed) else None)

    @override
    def clear_views(self, hint: str) -> None:
        self.release = None
        self.view.show_message(hint)
        self.show_notes(())
        self.Warning.guessed.clear()
        if self.search is None:
            self.placeholder.show_message(hint)

    @override
    def send_report(self) -> None:
        if self.release is None or self.search is None:
            return
        roles, requirement = self.search.job.roles, self.search.job.requirement
        levels = self.release.levels
        items = [
            *((text.title, ", ".join(getattr(roles, role))) for role, text in ROLES.items()),
            ("k", requirement.k),
            ("l-diversity", requirement.diversity > 1 and requirement.diversity),
            ("t-closeness", requirement.closeness),
            ("Suppress at most", f"{100 * requirement.max_suppressed:g}%"),
            ("Levels", ", ".join(f"{name}: {title}" for name, title in levels.items())),
            ("Search", "complete" if self.release.ranking.complete else "stopped early"),
            ("Result", " ".join([self.release.verdict, *self.release.notes])),
        ]
        self.report_escaped_items(items)
        self.report_raw("Risk of re-identification", self.view.risk_table.to_html())
        self.report_plot(self.view.risk_plot.plotItem)
        if self.search.combinations:
            self.report_raw("Columns that make rows unique", self.view.combinations.to_html())
        self.report_raw("Best generalizations", self.view.choices.to_html())
