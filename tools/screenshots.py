"""Takes every screenshot of the manual and the README in Orange's canvas: make screenshots

Each widget is shown with the data of the first lesson that has it.
"""

from __future__ import annotations

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QAbstractButton, QTabBar, QWidget

from orangecontrib.privacy.widgets import NAME as CATEGORY

from . import DOC
from .canvas import Canvas, run_in_canvas, save_screenshot
from .headless import WorkflowRun
from .lessons import load_lessons
from .workflow import Workflow

MAX_WINDOW_SIZE = QSize(1200, 700)
# The buttons and tabs to click before the screenshot, by widget name.
CLICKS = {"Rule Map": ["Graph"], "Calibrate Scoring": ["Synthetic example", "Chart"]}
TYPED_RULES = (
    "work=Unemployed -> diagnosis=Depression",
    "district=Harbour and work=Night shifts -> diagnosis=Alcohol dependence",
)


def click_control(window: QWidget, text: str) -> None:
    """Select the tab, or else click the button, that has the label `text`."""
    for bar in window.findChildren(QTabBar):
        if text in (titles := [bar.tabText(index) for index in range(bar.count())]):
            bar.setCurrentIndex(titles.index(text))
            return
    {button.text(): button for button in window.findChildren(QAbstractButton)}[text].click()


def capture_widget(run: WorkflowRun, title: str) -> None:
    widget = run.get_widget(title)
    widget.show()
    widget.resize(widget.sizeHint().boundedTo(MAX_WINDOW_SIZE))
    for text in CLICKS.get(widget.name, ()):
        click_control(widget, text)
        run.wait_until_idle()
    if widget.name == "Score Rules":
        widget.view.table.selectRow(4)
        run.wait_until_idle()
    save_screenshot(
        widget, DOC / "widgets" / "images" / f"{widget.name.lower().replace(' ', '-')}.png"
    )
    widget.hide()


def save_rule_file_workflow(directory: Path) -> Path:
    """Save a workflow for Rule File, which no lesson uses, and return its path."""
    (directory / "rules.txt").write_text("\n".join(TYPED_RULES), encoding="utf-8")
    workflow = Workflow()
    workflow.add_node("Rule File", path="rules.txt")
    return workflow.save(directory / "rules.ows")


def capture_all(canvas: Canvas) -> None:
    remaining = {widget.name for widget in canvas.registry.widgets(CATEGORY)}
    toolbox = canvas.window.widgets_tool_box
    for action in map(toolbox.tabAction, range(toolbox.count())):
        action.setChecked(action.text() == CATEGORY)

    for index, lesson in enumerate(load_lessons()):
        run = canvas.open_workflow(lesson.path)
        document = canvas.window.current_document()
        document.scene().clearSelection()
        if index == 0:
            save_screenshot(canvas.window, DOC / "images" / "canvas.png")
        view = document.view()
        bounds = view.mapFromScene(document.scene().itemsBoundingRect()).boundingRect()
        path = DOC / "lessons" / "images" / f"{lesson.name}.png"
        save_screenshot(view.viewport(), path, bounds & view.viewport().rect())
        for node in run.scheme.nodes:
            if node.description.name in remaining:
                remaining.remove(node.description.name)
                capture_widget(run, node.title)
    with TemporaryDirectory() as directory:
        capture_widget(canvas.open_workflow(save_rule_file_workflow(Path(directory))), "Rule File")
    if remaining := remaining - {"Rule File"}:
        raise LookupError(f"No lesson uses the widgets {', '.join(sorted(remaining))}.")


if __name__ == "__main__":
    sys.exit(run_in_canvas(capture_all))
