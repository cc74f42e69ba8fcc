"""Opening time and GUI latency of Rule Map, and the accuracy of calibration."""

import time
from collections.abc import Callable
from typing import Any

from .cases import load_table
from .harness import DATA, format_number, print_row, print_table_header, run_measurement, time_call

# Support and confidence, by data set. Each gives about 100,000 rules.
THRESHOLDS = {"adult.csv": (0.04, 0.8), "heart_disease": (0.02, 0.9), "retail.dat": (0.0002, 0.3)}
TRIAL_COUNT = 50


def create_inputs(name: str) -> tuple[Any, Any, Any]:
    """Return rules, a hierarchy that rates every fifth item, and the data."""
    from orangecontrib.privacy import Hierarchy, mine
    from orangecontrib.privacy.core.hierarchy.tree import Node
    from orangecontrib.privacy.tables.data import list_items

    data = load_table(name)
    rated = enumerate(list_items(data)[::5])
    ratings = {
        Node(item.attribute, (), item.value): {"Privacy": 1 + 7 * index % 10}
        for index, item in rated
    }
    return mine(data, *THRESHOLDS[name]), Hierarchy(ratings), data


def measure_rule_map(name: str) -> tuple[int, float]:
    """Time the opening, use each view, and return the rule count and the longest GUI stall."""
    from tools.temporary_settings import use_temporary_settings

    use_temporary_settings()
    from AnyQt.QtWidgets import QApplication

    app = QApplication(["", "-platform", "offscreen"])
    from orangecontrib.privacy.widgets.owrulemap import OWRuleMap

    widget, durations = OWRuleMap(), []
    widget.resize(1200, 660)
    widget.show()
    widget.rules_input, widget.hierarchy, widget.data_input = create_inputs(name)

    def run_until_idle(action: Callable[[], Any]) -> None:
        idle_count = 0
        while idle_count < 3:
            start = time.perf_counter()
            action()
            durations.append(time.perf_counter() - start)
            action, idle_count = app.processEvents, 0 if widget.task else idle_count + 1
            time.sleep(0.01)

    time_call(lambda: run_until_idle(widget.handleNewSignals), repeat=False)
    assert widget.rule_map is not None and widget.rules is not None
    index = widget.rule_map.index
    run_until_idle(widget.controls.fold.click)
    run_until_idle(lambda: widget.set_path([index.labels[index.rules.count_items().argmax()]]))
    run_until_idle(lambda: widget.pane.tabs.setCurrentIndex(1))
    run_until_idle(lambda: widget.pane.tabs.setCurrentIndex(2))
    matrix = widget.rule_map.summary
    collapsed = (
        [header for header in axis if header.is_expanded is False]
        for axis in (matrix.rows, matrix.columns)
    )
    run_until_idle(lambda: widget.toggle_headers(*collapsed))
    return len(widget.rules), max(durations)


def count_recoveries() -> dict[str, tuple[int, int]]:
    """Count how often each generating function fits best, and how often it is not rejected."""
    from orangecontrib import privacy
    from orangecontrib.privacy.core.scoring.functions import FUNCTIONS, RANDOM

    ratings = privacy.Hierarchy.from_file(DATA / "adult-ratings.csv")
    rules = privacy.mine(load_table("adult.csv"))
    questionnaires = [
        privacy.draw_questionnaire(rules, ratings, seed=seed) for seed in range(TRIAL_COUNT)
    ]
    counts = {}
    for name in (name for name in FUNCTIONS if name != RANDOM):
        answers = (
            privacy.synthetic_answers(questionnaire, ratings, name, seed=seed)
            for seed, questionnaire in enumerate(questionnaires)
        )
        fits = [privacy.calibrate(responses).fit for responses in answers]
        best = sum(fit.best == name for fit in fits)
        counts[name] = best, best + sum(name in fit.rivals for fit in fits)
    return counts


def main() -> None:
    print_table_header("Rule Map", "Data", "Rules", "Opens in", "Longest stall")
    for name in THRESHOLDS:
        run = run_measurement(measure_rule_map, name)
        rule_count, longest_stall = run.result or ("", 0)
        print_row(name, rule_count, run, f"{format_number(1000 * longest_stall)} ms")
    title = f"Recovery of the function behind 20 synthetic responses, in {TRIAL_COUNT} trials"
    print_table_header(title, "Function", "Fits best", "Not ruled out")
    for name, counts in count_recoveries().items():
        print_row(name, *counts)
