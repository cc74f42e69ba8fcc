"""A control in which items are typed, or chosen from a list."""

from collections.abc import Sequence

from AnyQt.QtCore import QSignalBlocker, Qt
from AnyQt.QtWidgets import QComboBox, QCompleter
from Orange.widgets.widget import OWWidget

from ..utils.controls import Callback


class ItemBox(QComboBox):
    """An editable combo box bound to the text setting `name`. Only user edits invoke `callback`."""

    def __init__(self, widget: OWWidget, name: str, placeholder: str, callback: Callback) -> None:
        super().__init__(editable=True, minimumContentsLength=12, maxVisibleItems=20)
        self._widget, self._name, self._callback = widget, name, callback
        self._names: Sequence[str] = []
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.completer().setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        self.completer().setFilterMode(Qt.MatchFlag.MatchContains)
        self.lineEdit().setPlaceholderText(placeholder)
        self.lineEdit().setClearButtonEnabled(True)
        self.setEditText(getattr(widget, name))
        widget.connect_control(name, self.setEditText)
        self.activated.connect(self._update_setting)
        self.lineEdit().editingFinished.connect(self._update_setting)
        self.lineEdit().textEdited.connect(lambda text: None if text else self._update_setting())

    def set_names(self, names: Sequence[str]) -> None:
        """List `names`, and keep the current text."""
        if names == self._names:
            return
        self._names, text = names, self.currentText()
        with QSignalBlocker(self):
            self.clear()
            self.addItems(names)
            self.setCurrentIndex(-1)
            self.setEditText(text)

    def _update_setting(self) -> None:
        if (text := self.currentText().strip()) != getattr(self._widget, self._name):
            setattr(self._widget, self._name, text)
            self._callback()
