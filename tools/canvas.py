"""Opens a workflow in Orange's canvas, with temporary settings, and takes screenshots.

    xvfb-run -a -s "-screen 0 1366x768x24" python -m tools.canvas FILE.ows \\
        --canvas canvas.png --widget "Hide Rules" hide.png
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import override

from AnyQt.QtCore import QRect, QTimer
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QWidget
from Orange.canvas.__main__ import OMain
from PIL import Image

from .headless import WorkflowRun
from .temporary_settings import use_temporary_settings

SCREEN_SIZE = (1366, 768)


class Canvas(OMain):
    """Orange's application. It calls `script` after start-up, and then exits."""

    def __init__(self, script: Callable[[Canvas], None]) -> None:
        super().__init__()
        self.script = script
        self.exit_status = 1

    def open_workflow(self, path: Path) -> WorkflowRun:
        """Load a workflow as Help > Example Workflows does, and wait until it is idle."""
        run = WorkflowRun(self.window.new_scheme_from(str(path.resolve(strict=True))))
        self.window.set_scheme(run.scheme)
        for node in run.scheme.nodes:
            run.scheme.widget_for_node(node)
        run.wait_until_idle()
        return run

    @override
    def show_welcome_screen(self, parent: QWidget) -> None:
        parent.setGeometry(0, 0, *SCREEN_SIZE)
        QTimer.singleShot(0, self._run_script)

    def _run_script(self) -> None:
        try:
            self.script(self)
            self.exit_status = 0
        except Exception:
            traceback.print_exc()
        self.window.set_scheme(self.config.workflow_constructor(parent=self.window))
        self.application.exit()


def run_in_canvas(script: Callable[[Canvas], None], dark: bool = False) -> int:
    """Run `script` in the canvas, and return an exit status."""
    if "DISPLAY" in os.environ:
        os.environ["QT_QPA_PLATFORM"] = "xcb"
    use_temporary_settings()
    canvas = Canvas(script)
    style = "fusion:breeze-dark" if dark else "fusion"
    canvas.run(["orange", "--no-splash", "--force-discovery", "--style", style])
    return canvas.exit_status


def save_screenshot(window: QWidget, path: Path, region: QRect | None = None) -> None:
    """Save a screenshot of `window`, in 256 colours to reduce the file size."""
    window.show()
    QTest.qWait(400)
    path.parent.mkdir(parents=True, exist_ok=True)
    window.grab(region or window.rect()).save(str(path))
    with Image.open(path) as image:
        quantized = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    quantized.save(path, optimize=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Take screenshots of a workflow in the canvas.")
    parser.add_argument("workflow", type=Path)
    parser.add_argument("--dark", action="store_true", help="use the dark palette")
    parser.add_argument("--canvas", type=Path, metavar="PNG", help="capture the main window")
    parser.add_argument(
        "--widget",
        nargs=2,
        action="append",
        default=[],
        metavar=("TITLE", "PNG"),
        help="open a widget and capture it",
    )
    parser.add_argument(
        "--then", metavar="COMMAND", help="shell command to run while the canvas is open"
    )
    options = parser.parse_args()

    def take_screenshots(canvas: Canvas) -> None:
        run = canvas.open_workflow(options.workflow)
        if options.canvas:
            save_screenshot(canvas.window, options.canvas)
        for title, path in options.widget:
            save_screenshot(run.get_widget(title), Path(path))
        if options.then:
            with subprocess.Popen(options.then, shell=True) as command:
                while command.poll() is None:
                    QTest.qWait(50)
        print(*run.list_messages(), sep="\n")

    return run_in_canvas(take_screenshots, options.dark)


if __name__ == "__main__":
    sys.exit(main())
