"""Randomize Items: make each basket deniable, and keep supports estimable."""

from typing import Any, override

from AnyQt.QtWidgets import QCheckBox, QDoubleSpinBox
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..scripting.randomization import METHODS, UNIFORM, RandomizedRelease, create_release
from ..tables.cells import format_names
from .randomization.view import BreachView
from .utils.base import Placeholder, TaskWidget
from .utils.controls import create_form, create_number_control

_NO_DATA_MESSAGE = "Connect baskets, or a table with categorical columns."


class OWRandomizeItems(TaskWidget):
    name = "Randomize Items"
    description = "Add noise to baskets, so that only their statistics can be trusted."
    icon = "icons/RandomizeItems.svg"
    priority = 120
    keywords = "randomise, noise, cut-and-paste, breach, baskets"
    window_size = (1160, 620)

    class Inputs:
        data = Input("Data", Table)

    class Outputs:
        data = Output("Randomized Data", Table)

    class Warning(TaskWidget.Warning):
        too_few_baskets = Msg(
            "Too few baskets for this much noise: the recipient is unlikely to get any rule."
        )
        common_items = Msg("Left out, as too common to protect at this level: {}.")
        level_exceeded = Msg("These parameters allow a breach of {:.0%}, above the level you set.")
        fixed_noise = Msg("Anyone can remove replicable noise. Do not release this data.")

    class Information(OWWidget.Information):
        rare_items = Msg("Rare items left out: {:,}.")

    settings_version = 1
    drop_rare: bool = Setting(True)
    # These can weaken the protection, so they are not saved as defaults for new widgets.
    breach: float = Setting(50, schema_only=True)
    method_index: int = Setting(0, schema_only=True)
    manual: bool = Setting(False, schema_only=True)
    fixed_noise: bool = Setting(False, schema_only=True)
    cutoff: float = Setting(5)
    rho: float = Setting(20.0)
    keep: float = Setting(20.0)
    auto_apply: bool = Setting(True)

    graph_name = "view.plot.plotItem"

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.release: RandomizedRelease | None = None
        # The settings of the last commit, which may differ from the controls.
        self._applied_level, self._is_seeded = self.breach / 100, self.fixed_noise

        form = create_form(gui.vBox(self.controlArea, "Protection"))
        spin = self._create_spin("breach", 1, 99, " %")
        spin.setToolTip(
            "How sure the recipient may become that a basket held an item.\n"
            "At 50%, at most half of the baskets that show beer really held it."
        )
        form.addRow("Highest breach level:", spin)
        tooltip = "With over 500 items, the rarest cannot be estimated, and only add noise."
        form.addRow(self._create_checkbox("drop_rare", "Leave out very rare items", tooltip))

        gui.radioButtons(
            self.controlArea,
            self,
            "method_index",
            ["Cut-and-paste", "Uniform"],
            box="Method",
            callback=self._on_setting_changed,
        )

        form = create_form(gui.vBox(self.controlArea, "For Teaching"))
        tooltip = "Breaches are then measured, but may exceed the highest breach level."
        form.addRow(self._create_checkbox("manual", "Set the parameters", tooltip))
        form.addRow("Cut-off:", self._create_spin("cutoff", 1, 1000))
        form.addRow("Add others (rho):", self._create_spin("rho", 0.0, 99, " %"))
        form.addRow("Keep (uniform):", self._create_spin("keep", 0.1, 100, " %"))
        tooltip = "Use the same noise every time, instead of noise from the operating system."
        form.addRow(self._create_checkbox("fixed_noise", "Replicable noise", tooltip))
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        gui.auto_apply(self.buttonsArea, self, "auto_apply")

        self.view = BreachView()
        self.placeholder = Placeholder(self.view)
        self.mainArea.layout().addWidget(self.placeholder)
        self.clear_views(_NO_DATA_MESSAGE)
        self._update_controls()

    def _create_spin(self, name: str, low: float, high: float, suffix: str = "") -> QDoubleSpinBox:
        decimals = 0 if name in ("breach", "cutoff") else 3
        return create_number_control(
            self, name, (low, high), self._on_setting_changed, decimals=decimals, suffix=suffix
        )

    def _create_checkbox(self, name: str, label: str, tooltip: str) -> QCheckBox:
        return gui.checkBox(
            None, self, name, label, callback=self._on_setting_changed, tooltip=tooltip
        )

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    @override
    def handleNewSignals(self) -> None:
        self.commit.now()

    def _update_controls(self) -> None:
        is_uniform = METHODS[self.method_index] == UNIFORM
        self.controls.cutoff.setEnabled(self.manual and not is_uniform)
        self.controls.rho.setEnabled(self.manual and not is_uniform)
        self.controls.keep.setEnabled(self.manual and is_uniform)
        self.controls.drop_rare.setEnabled(not self.manual)

    def _on_setting_changed(self) -> None:
        self._update_controls()
        self.commit.deferred()

    @gui.deferred
    def commit(self) -> None:
        if self.data is None:
            self.stop_with_hint(_NO_DATA_MESSAGE)
            return
        self.clear_views("Randomizing…")
        self.invalidate_outputs()
        options: dict[str, Any] = {"method": METHODS[self.method_index]}
        if self.manual and options["method"] == UNIFORM:
            options["keep"] = round(self.keep / 100, 6)
        elif self.manual:
            options |= {"cutoff": int(self.cutoff), "rho": round(self.rho / 100, 6)}
        options |= {"drop_rare": self.drop_rare, "seed": 0 if self.fixed_noise else None}
        self._applied_level, self._is_seeded = self.breach / 100, self.fixed_noise
        self.start_task(create_release, self.data, self._applied_level, **options)

    @override
    def on_done(self, result: RandomizedRelease) -> None:
        self.release, level = result, result.breaches.level
        self.view.show_release(result, self._applied_level)
        self.placeholder.show_content()
        self.Warning.too_few_baskets(shown=bool(result.describe_insufficient_data()))
        self.Warning.common_items(
            format_names(result.common_items), shown=bool(result.common_items)
        )
        self.Warning.level_exceeded(level, shown=level > self._applied_level)
        self.Warning.fixed_noise(shown=self._is_seeded)
        self.Information.rare_items(len(result.rare_items), shown=bool(result.rare_items))
        self.Outputs.data.send(result.data)

    @override
    def clear_views(self, hint: str) -> None:
        self.release = None
        self.Warning.clear()
        self.Information.clear()
        self.placeholder.show_message(hint)

    def send_report(self) -> None:
        if self.release is None:
            return
        items = [
            ("Parameters", str(self.release.parameters)),
            ("Highest breach level allowed", f"{self._applied_level:.0%}"),
            ("Noise", "replicable" if self._is_seeded else "from the operating system"),
            ("Left out as too common", ", ".join(self.release.common_items)),
            ("Rare items left out", len(self.release.rare_items) or None),
            ("Result", f"{self.view.level_label.text()} {self.view.precision_label.text()}"),
        ]
        self.report_escaped_items(items)
        self.report_plot()
        self.report_raw("Worst (and mean) breach", self.view.table.to_html())
