"""The Privacy category of Orange's canvas."""

from pathlib import Path

NAME = "Privacy"
DESCRIPTION = "Find sensitive association rules, hide them, and see what that cost."
ICON = "icons/category.svg"
BACKGROUND = "#D6C6F0"
PRIORITY = 130

# F1 resolves a widget's name through the links on this page, which setup.py builds from doc/.
WIDGET_HELP_PATH = ((str(Path(__file__).resolve().parents[1] / "help" / "index.html"), None),)
