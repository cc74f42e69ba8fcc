"""Prints as JSON what Orange's canvas discovers of the add-on installed in directory argv[1]."""

import json
import sys
from importlib.resources import files

sys.path.insert(0, sys.argv[1])
# An editable install would supply files that are missing from the wheel.
sys.meta_path[:] = [f for f in sys.meta_path if "__editable__" not in getattr(f, "__module__", "")]


def main():
    from AnyQt.QtWidgets import QApplication
    from Orange.canvas.config import Config
    from orangecanvas.application.examples import workflows
    from orangecanvas.help import HelpManager
    from orangecanvas.registry import WidgetRegistry

    registry = WidgetRegistry()
    add_ons = [point for point in Config.widgets_entry_points() if point.dist.name != "Orange3"]
    Config.widget_discovery(registry).run(add_ons)
    application = QApplication([])
    manager = HelpManager(application)
    manager.set_registry(registry)

    def get_icon_path(description):
        return str(files(description.package) / description.icon)

    widgets = {
        widget.name: {
            "icon": get_icon_path(widget),
            "help": manager.search({"id": widget.qualified_name}).toLocalFile(),
        }
        for widget in registry.widgets("Privacy")
    }
    result = {
        "widgets": widgets,
        "icon": get_icon_path(registry.category("Privacy")),
        "categories": [category.name for category in registry.categories()],
        "examples": [example.abspath() for example in workflows(Config())],
    }
    print(json.dumps(result))


main()
