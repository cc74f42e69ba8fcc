"""The nine hiding methods side by side, and the time of the published ones on every case."""

from __future__ import annotations

import warnings
from typing import Any

from .cases import Case, build_case_rules, load_cases, load_table
from .harness import format_number, print_row, print_table_header, run_measurement, time_call

COMPARED = ("adult-10", "groceries-10")
MEASURES = (
    "hiding_failure",
    "privacy_level",
    "specific_forms",
    "misses_cost",
    "artifactual_patterns",
    "lost",
    "ghost",
    "edits",
    "content_dissimilarity",
)


def _build_arguments(case: Case) -> dict[str, Any]:
    thresholds = {name: case[name] for name in ("support", "confidence")}
    return {"data": load_table(case["data"]), "rules": build_case_rules(case), **thresholds}


def run_comparison(case: Case) -> list[list[str]]:
    """Return the header and the rows of the table of results."""
    from orangecontrib.privacy import compare
    from orangecontrib.privacy.core.evaluation import measures
    from orangecontrib.privacy.core.hiding.registry import METHODS
    from orangecontrib.privacy.scripting.comparison import COSTS

    warnings.simplefilter("ignore")
    arguments = _build_arguments(case)
    trials = time_call(lambda: compare(**arguments), repeat=False).trials.values()
    shown = [m for key in MEASURES for m in measures.MEASURES if m.key == key]
    lines = [["Method", *(m.name for m in shown), *COSTS.values()]]
    for trial in trials:
        costs = [format_number(trial.value(key) or 0) for key in COSTS]
        cells = [*(m.format_value(trial.value(m.key)) for m in shown), *costs]
        lines.append([METHODS[trial.method].title, *([trial.error] if trial.error else cells)])
    return lines


def time_published_methods(case: Case) -> list[str]:
    """Return the seconds for all of `hide`: mining, hiding and the recount."""
    from time import perf_counter

    from orangecontrib.privacy import PrivacyError, hide
    from orangecontrib.privacy.core.hiding.registry import METHODS

    arguments = _build_arguments(case)

    def time_method(method: str) -> str:
        start, remark = perf_counter(), ""
        try:
            hide(**arguments, method=method)
        except PrivacyError:
            remark = " (refuses)"
        return format_number(perf_counter() - start) + remark

    return time_call(
        lambda: [time_method(name) for name, m in METHODS.items() if not m.hides_all_rules],
        repeat=False,
    )


def main() -> None:
    for name in COMPARED:
        result = run_measurement(run_comparison, load_cases()[name], timeout=300)
        header, *lines = result.result or [["Method"]]
        print_table_header(f"All methods on {name}, with every check: {result}", *header)
        for line in lines:
            print_row(*line)

    titles = ("GIH", "CR", "CR2", "Naive", "MinFIA", "MaxFIA", "IGA")
    print_table_header("Seconds for `hide` with a published method", "Case", *titles)
    for name, case in load_cases().items():
        result = run_measurement(time_published_methods, case)
        print_row(name, *(result.result or [result]))
