"""The independent disclosure check and its cases, from the shared directory."""

import importlib
import json
import sys
from unittest.mock import patch

from Orange.data import Table

from orangecontrib.privacy import Hierarchy, Node, read_baskets


def load_disclosure(shared):
    with patch("sys.path", [str(shared), *sys.path]):
        return importlib.import_module("disclosure")


def load_association_case(shared, name):
    """Return the case, its data, and the arguments of `hide` for its secrets and thresholds."""
    case = json.loads((shared / "association-cases.json").read_text())[name]
    path = shared / "data" / case["data"]
    data = read_baskets(path) if path.suffix == ".dat" else Table(str(path))
    return case, data, build_hide_arguments(case)


def build_hide_arguments(case):
    arguments = {"support": case["support"], "confidence": case["confidence"]}
    if case.get("rules"):
        arguments["rules"] = [" -> ".join(map(", ".join, sides)) for sides in case["rules"]]
    if case.get("values"):
        labels = (label.split("=", 1) if "=" in label else ("", label) for label in case["values"])
        nodes = {Node(attribute, (), value): {"Privacy": 9} for attribute, value in labels}
        arguments |= {"hierarchy": Hierarchy(nodes), "threshold": 7}
    return arguments
