"""Random user actions on a widget's controls, and a check of its HTML escaping."""

from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QScrollBar,
    QSpinBox,
    QTabBar,
    QTextBrowser,
    QWidget,
)
from Orange.widgets.tests.utils import simulate

from .widget_inputs import HTML_TAG


def list_children(widget):
    """Return all descendants of the control, buttons and main areas."""
    areas = widget.controlArea, widget.buttonsArea, widget.mainArea
    return list(dict.fromkeys(child for area in areas for child in area.findChildren(QWidget)))


def operate_random_control(widget, random):
    """Operate a random visible and enabled control, and return a description of the action."""
    candidates = [
        (operate, child)
        for child in list_children(widget)
        if child.isVisible() and child.isEnabled() and not isinstance(child, QScrollBar)
        if not isinstance(child.parent(), QAbstractSpinBox)
        for control_type, operate, weight in _OPERATIONS
        if isinstance(child, control_type)
        for _ in range(weight)
    ]
    if not candidates:
        return "no enabled control"
    operate, child = random.choice(candidates)
    name = next((k for k, v in vars(widget.controls).items() if v is child), type(child).__name__)
    return f"{name}: {operate(child, random)}"


def _click_button(button, random):
    if not (menu := getattr(button, "menu", lambda: None)()):
        text = button.text()  # The click may delete the button.
        button.click()
        return text
    menu.aboutToShow.emit()
    return _trigger_action(menu, random)


def _trigger_action(owner, random):
    if actions := [action for action in owner.actions() if action.isEnabled()]:
        action = random.choice(actions)
        text = action.text()
        action.trigger()
        return text


def _select_item(combo, random):
    if combo.count():
        simulate.combobox_activate_index(combo, index := random.randrange(combo.count()))
        return index


def _set_value(spin, random):
    value = random.choice([spin.minimum(), spin.maximum(), spin.value() / 2, spin.value() + 1])
    spin.setValue(int(value) if isinstance(spin, QSpinBox | QAbstractSlider) else value)
    return value


def _enter_text(line, random):
    if not line.isReadOnly():
        line.setText(text := random.choice(["", "", "a", "job", HTML_TAG, "(*"]))
        line.editingFinished.emit()
        return repr(text)


def _enter_lines(editor, random):
    texts = ["", "", "job", "job -> illness", "beer, crisps", f"{HTML_TAG}job={HTML_TAG}", "a ->"]
    editor.setPlainText(text := random.choice(texts))
    QTest.keyClick(editor, Qt.Key.Key_Return)
    return repr(text)


def _switch_tab(tabs, random):
    if tabs.isTabVisible(index := random.randrange(tabs.count())):
        tabs.setCurrentIndex(index)
        return index


def _click_view(view, random):
    viewport, modifiers = view.viewport(), Qt.KeyboardModifier
    height = viewport.height() if isinstance(view, QGraphicsView) else min(viewport.height(), 150)
    position = QPoint(
        random.randint(1, max(1, viewport.width())), random.randint(1, max(1, height))
    )
    modifier = random.choice(
        [modifiers.NoModifier, modifiers.NoModifier, modifiers.ControlModifier]
    )
    QTest.mouseClick(viewport, Qt.MouseButton.LeftButton, modifier, position)
    if isinstance(view, QHeaderView | QGraphicsView) or random.random() < 0.5:
        return position
    key = random.choice([Qt.Key.Key_8, Qt.Key.Key_3, Qt.Key.Key_Delete, Qt.Key.Key_Right])
    QTest.keyClick(view, key)
    if editor := view.viewport().findChild(QLineEdit):
        QTest.keyClick(editor, Qt.Key.Key_Return)
    return position, key


_OPERATIONS = [
    (QAbstractButton, _click_button, 1),
    (QComboBox, _select_item, 2),
    (QAbstractSpinBox | QAbstractSlider, _set_value, 1),
    (QLineEdit, _enter_text, 1),
    (QPlainTextEdit, _enter_lines, 2),
    (QTabBar, _switch_tab, 3),
    (QHeaderView, _click_view, 1),
    (QAbstractItemView | QGraphicsView, _click_view, 3),
]


def operate_menu(menu, random):
    text = _trigger_action(menu, random)
    menu.close()
    return f"menu: {text}"


def find_escaping_errors(widget):
    """Yield rich texts that contain `HTML_TAG` unescaped, and plain texts that are escaped."""
    rich_texts = [message.formatted for group in widget.message_groups for message in group.active]
    plain_texts = list(rich_texts)
    for child in list_children(widget):
        rich_texts.append(child.toolTip())
        if isinstance(child, QLabel):
            (plain_texts if child.textFormat() == Qt.TextFormat.PlainText else rich_texts).append(
                child.text()
            )
        elif isinstance(child, QTextBrowser) and "line-through" in child.toHtml():
            yield child.toPlainText()
        elif isinstance(child, QAbstractItemView) and (model := child.model()):
            for column in range(12):
                role = Qt.ItemDataRole.ToolTipRole
                cells = [model.index(row, column) for row in range(12)]
                rich_texts += [cell.data(role) or "" for cell in cells if cell.isValid()]
                if cells[0].isValid():
                    rich_texts.append(
                        model.headerData(column, Qt.Orientation.Horizontal, role) or ""
                    )
    yield from (text for text in rich_texts if HTML_TAG in text)
    yield from (text for text in plain_texts if "&lt;" in text)
