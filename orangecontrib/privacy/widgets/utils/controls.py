"""Controls that several widgets share: the mining thresholds, and the sensitivity policy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, override

from AnyQt.QtCore import QLocale, QSignalBlocker, Qt
from AnyQt.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QSizePolicy, QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import OWWidget

from ...core.hierarchy.tree import DIMENSIONS, MAX_RATING
from ...core.scoring.functions import DEFAULT_FUNCTION, DEFAULT_THRESHOLD, FUNCTIONS, RANDOM, Policy
from ...scripting.hierarchy import Hierarchy
from ...scripting.stored_policy import get_stored_policy
from . import tooltips
from .base import create_plain_label

type Callback = Callable[[], None]
POLICY_LABEL = "Every rule above a sensitivity threshold"
_FOLLOW_TOOLTIP = (
    "The function, dimension and threshold are set in Sensitivity Hierarchy, for all widgets.\n"
    "Untick this to try other settings here. Those of Score Rules travel with its rules."
)
ESTIMATED_THRESHOLDS_MESSAGE = (
    "The thresholds were estimated from the weakest rule. If you mined at lower ones, enter those."
)


def create_form(box: QWidget) -> QFormLayout:
    """Append a form layout to `box`, and return it."""
    form = QFormLayout()
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
    box.layout().addLayout(form)
    return form


def set_row_visible(form: QFormLayout, control: QWidget, is_visible: bool) -> None:
    """Show or hide `control` with its label. `QFormLayout.setRowVisible` requires Qt 6.4."""
    control.setVisible(is_visible)
    if label := form.labelForField(control):
        label.setVisible(is_visible)


class _TrimmedSpinBox(QDoubleSpinBox):
    @override
    def textFromValue(self, value: float) -> str:
        """Format `value` without trailing zeros: 5, not 5.0000."""
        shortest = QLocale.FloatingPointPrecisionOption.FloatingPointShortest
        return self.locale().toString(value, "f", int(getattr(shortest, "value", shortest)))


def create_number_control(
    widget: OWWidget,
    name: str,
    bounds: tuple[float, float],
    callback: Callback,
    *,
    step: float = 1,
    decimals: int = 2,
    suffix: str = "",
    tooltip: str = "",
) -> QDoubleSpinBox:
    """Return a spin box bound to the setting `name`. Only user edits invoke `callback`."""
    spin = _TrimmedSpinBox(decimals=decimals, singleStep=step, suffix=suffix, toolTip=tooltip)
    spin.setRange(*bounds)
    spin.setKeyboardTracking(False)
    spin.setAlignment(Qt.AlignmentFlag.AlignRight)
    spin.setValue(getattr(widget, name))

    def update_control(value: float) -> None:
        with QSignalBlocker(spin):
            spin.setValue(value)

    def update_setting(value: float) -> None:
        setattr(widget, name, value)
        callback()

    spin.valueChanged.connect(update_setting)
    widget.connect_control(name, update_control)
    setattr(widget.controls, name, spin)
    return spin


class ValueComboBox(QComboBox):
    """A combo box that shows labels, and passes the value of the selected one to `on_pick`."""

    def __init__(self, on_pick: Callable[[Any], None], characters: int = 16) -> None:
        super().__init__(minimumContentsLength=characters, maxVisibleItems=20)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.MinimumExpanding, QSizePolicy.Policy.Fixed)
        self.labels: dict[Any, str] = {}
        self.activated.connect(lambda index: on_pick(self.values[index]))

    @property
    def values(self) -> list[Any]:
        return list(self.labels)

    def set_choices(self, labels: Mapping[Any, str], current: Any) -> None:
        """List `labels` and select `current`, which is appended if `labels` lacks it."""
        labels = {**labels, current: labels.get(current, str(current))}
        if list(labels.items()) != list(self.labels.items()):
            self.labels = labels
            self.clear()
            self.addItems(labels.values())
        self.setCurrentIndex(self.values.index(current))


def create_choice_control(
    widget: OWWidget,
    name: str,
    labels: Mapping[Any, str],
    callback: Callback | None = None,
    characters: int = 16,
) -> ValueComboBox:
    """Return a combo box bound to the setting `name`. Only user edits invoke `callback`.

    The setting stores a key of `labels`, not an index, so that later versions can add choices.
    """

    def update_setting(value: Any) -> None:
        if value != getattr(widget, name):
            setattr(widget, name, value)
            if callback:
                callback()

    if labels and getattr(widget, name) not in labels:
        setattr(widget, name, next(iter(labels)))
    combo = ValueComboBox(update_setting, characters)
    combo.set_choices(labels, getattr(widget, name))
    widget.connect_control(name, lambda value: combo.set_choices(combo.labels, value))
    setattr(widget.controls, name, combo)
    return combo


def add_threshold_controls(box: QWidget, widget: OWWidget, callback: Callback) -> QFormLayout:
    """Add spin boxes for the settings `support` and `confidence`, which are percentages."""
    form = create_form(box)
    for name, minimum, decimals, tooltip in (
        ("support", 0.0001, 4, tooltips.SUPPORT),
        ("confidence", 0, 2, tooltips.CONFIDENCE),
    ):
        spin = create_number_control(
            widget, name, (minimum, 100), callback, decimals=decimals, suffix=" %", tooltip=tooltip
        )
        form.addRow(f"Min. {name}:", spin)
    widget.controls.support.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
    return form


class ScoringSettings:
    """A mixin with the settings that `ScoringControls` edits."""

    # All are schema_only: a policy relaxed for one table must not be the default of new widgets.
    threshold = Setting(DEFAULT_THRESHOLD, schema_only=True)
    function = Setting(DEFAULT_FUNCTION, schema_only=True)
    dimension = Setting("", schema_only=True)  # "" selects the maximum over all dimensions


class ScoringControls:
    """Controls for the function, dimension and threshold of `ScoringSettings`.

    If `protects`, the policy selects what a release hides, and the random baseline is not listed.
    """

    def __init__(
        self, box: QWidget, widget: OWWidget, callback: Callback, protects: bool = True
    ) -> None:
        self._widget = widget
        self._forced_function: str | None = None
        titles = {name: f.title for name, f in FUNCTIONS.items() if name != RANDOM or not protects}
        if widget.function not in titles:
            widget.function = DEFAULT_FUNCTION
        self.function = create_choice_control(widget, "function", titles, callback)
        for index, name in enumerate(titles):
            explanation = FUNCTIONS[name].explanation
            self.function.setItemData(index, explanation, Qt.ItemDataRole.ToolTipRole)
        self.dimension = create_choice_control(widget, "dimension", {}, callback)
        self.explanation = create_plain_label()
        self.explanation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.explanation.setMinimumHeight(2 * widget.fontMetrics().lineSpacing())
        tooltip = "A rule that scores this much or more is sensitive."
        self.threshold = create_number_control(
            widget, "threshold", (0, MAX_RATING), callback, step=0.5, tooltip=tooltip
        )
        self.form = create_form(box)
        self.form.addRow("Function:", self.function)
        self.form.addRow(self.explanation)
        self.form.addRow("Dimension:", self.dimension)
        self.form.addRow("Threshold:", self.threshold)
        self.set_dimensions(DIMENSIONS)
        self._show_function()
        widget.connect_control("function", lambda _: self._show_function())

    def set_dimensions(self, dimensions: Sequence[str]) -> None:
        """List `dimensions`. A selected one that they lack stays selected, and causes an error."""
        labels = {"": "Highest of all"} | {name: name for name in dimensions}
        self.dimension.set_choices(labels, self._widget.dimension)

    def _show_function(self) -> None:
        function = self._forced_function or self._widget.function
        self.function.set_choices(self.function.labels, function)
        self.explanation.setText(FUNCTIONS[function].explanation)


class PolicySettings(ScoringSettings):
    """A mixin with the settings that `PolicyControls` edits."""

    use_min_lift = Setting(False, schema_only=True)
    min_lift = Setting(1.1, schema_only=True)
    # None means that the stored values are followed from the hierarchy only if they equal its own.
    overrides_policy: bool | None = Setting(None, schema_only=True)
    # Only 0.1.0 and 0.2.0, whose widgets each had their own policy, stored a string here.
    recommended: str | None = Setting(None, schema_only=True)


class PolicyControls(ScoringControls):
    """Adds a minimum lift, and keeps the settings named in `shared` equal to those of the inputs.

    The policy stored in the rules comes before that of the hierarchy. The user can override both.
    """

    def __init__(
        self,
        box: QWidget,
        widget: OWWidget,
        callback: Callback,
        protects: bool = True,
        shared: Sequence[str] = ("function", "dimension", "threshold"),
    ) -> None:
        super().__init__(box, widget, callback, protects)
        self._callback, self._shared = callback, shared
        self._hierarchy_policy: Policy | None = None
        self._rules_policy: Policy | None = None
        self._has_followed = self._is_following = False
        is_new = widget.recommended is None and not self._find_differences(Hierarchy().policy)
        if widget.overrides_policy is None and is_new:
            widget.overrides_policy = False

        self.follow_checkbox = QCheckBox(toolTip=_FOLLOW_TOOLTIP)
        self.follow_checkbox.clicked.connect(self._on_follow_clicked)
        self.difference_label = create_plain_label()
        self.form.insertRow(0, self.follow_checkbox)
        self.form.insertRow(1, self.difference_label)
        tooltip = f"Rules with a lower lift are not treated as sensitive.\n{tooltips.LIFT}"
        self.min_lift = create_number_control(
            widget, "min_lift", (0, 1000), callback, step=0.1, tooltip=tooltip
        )
        self.use_min_lift = gui.checkBox(
            None, widget, "use_min_lift", "Min. lift:", callback=callback, tooltip=tooltip
        )
        self.use_min_lift.toggled.connect(self.min_lift.setEnabled)
        self.min_lift.setEnabled(widget.use_min_lift)
        self.form.addRow(self.use_min_lift, self.min_lift)
        for name in shared:
            widget.connect_control(name, lambda _: self._on_shared_setting_changed())
        self._follow_inputs()

    def set_hierarchy(self, hierarchy: Hierarchy | None) -> None:
        """List the dimensions of `hierarchy` and follow its policy, without the callback."""
        self._hierarchy_policy = None if hierarchy is None else hierarchy.policy
        self._follow_inputs()
        self.set_dimensions(DIMENSIONS if hierarchy is None else hierarchy.dimensions)

    def set_rules(self, rules: Table | None) -> None:
        """Follow the policy stored in `rules`, if there is one, without the callback."""
        self._rules_policy = None if rules is None else get_stored_policy(rules)
        self._follow_inputs()

    def force_function(self, function: str | None) -> None:
        """Show `function` and disable the control. None restores the user's selection."""
        self._forced_function = function
        self._show_function()
        self._show_source()

    def get_options(self) -> dict[str, Any]:
        """Return the policy as keyword arguments for `score`, `mine` and `hide`."""
        widget = self._widget
        return {
            "threshold": widget.threshold,
            "function": widget.function,
            "dimension": widget.dimension or None,
            "min_lift": widget.min_lift if widget.use_min_lift else None,
        }

    def get_policy(self) -> Policy:
        return Policy(**self.get_options())

    def _find_differences(self, policy: Policy | None) -> dict[str, Any]:
        """Return the values in `policy` of the shared settings that differ from it."""
        if policy is None:
            return {}
        values = vars(policy) | {"dimension": policy.dimension or ""}
        return {
            key: values[key] for key in self._shared if values[key] != getattr(self._widget, key)
        }

    def _follow_inputs(self) -> None:
        widget, policy = self._widget, self._rules_policy or self._hierarchy_policy
        differences = self._find_differences(policy)
        is_new_source = self._rules_policy or not self._has_followed
        if widget.overrides_policy is None and differences and is_new_source:
            widget.overrides_policy = True  # A saved workflow keeps its results.
        if policy and not widget.overrides_policy:
            self._has_followed = self._is_following = True
            for name, value in differences.items():
                setattr(widget, name, value)
            self._is_following = False
        self._show_source()

    def _on_shared_setting_changed(self) -> None:
        if not self._is_following:
            self._widget.overrides_policy = True
            self._show_source()

    def _on_follow_clicked(self, is_checked: bool) -> None:
        previous = self.get_options()
        self._widget.overrides_policy = not is_checked
        self._follow_inputs()
        if self.get_options() != previous:
            self._callback()

    def _show_source(self) -> None:
        policy, overrides = (
            self._rules_policy or self._hierarchy_policy,
            self._widget.overrides_policy,
        )
        source = "Score Rules" if self._rules_policy else "the hierarchy"
        self.follow_checkbox.setText(f"Same as in {source}")
        self.follow_checkbox.setChecked(not overrides)
        for name in self._shared:
            getattr(self, name).setEnabled(bool(overrides))
        self.function.setEnabled(bool(overrides) and not self._forced_function)
        labels = {"function": self.function.labels, "dimension": self.dimension.labels}
        values = [
            f"threshold {value:g}" if name == "threshold" else labels[name].get(value, value)
            for name, value in self._find_differences(policy).items()
        ]
        self.difference_label.setText(f"Differs from {source}: {', '.join(values)}.")
        self.difference_label.setVisible(bool(values))
