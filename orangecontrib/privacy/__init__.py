"""Find sensitive association rules, hide them, and measure what that cost."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the core imports without Orange and Qt.
_MODULES = {
    "calibrate": "scripting.calibration",
    "draw_questionnaire": "scripting.calibration",
    "read_answers": "scripting.calibration",
    "save_questionnaire": "scripting.calibration",
    "synthetic_answers": "scripting.calibration",
    "anonymize": "scripting.anonymity",
    "compare": "scripting.comparison",
    "estimate_supports": "scripting.randomization",
    "evaluate": "scripting.evaluation",
    "matching_itemsets": "scripting.matching",
    "propose_thresholds": "scripting.thresholds",
    "mine": "scripting.mining",
    "score": "scripting.scoring",
    "randomize": "scripting.randomization",
    "read_baskets": "scripting.baskets",
    "write_baskets": "scripting.baskets",
    "read_rules": "scripting.rule_files",
    "write_rules": "scripting.rule_files",
    "save_release": "scripting.saving",
    "save_review_report": "scripting.review",
    "hide": "scripting.hiding",
    "find_discrimination": "scripting.discrimination",
    "JointMiner": "scripting.joint",
    "Hierarchy": "scripting.hierarchy",
    "Node": "core.hierarchy",
    "PrivacyError": "core.utils.errors",
}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
