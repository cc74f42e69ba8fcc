"""The speed of `evaluate` beside the independent judge, and the outcome of its recovery checks."""

from __future__ import annotations

from .cases import build_case_rules, load_cases, load_judge, load_table, to_label_rows
from .harness import format_speedup, print_row, print_table_header, run_measurement, time_call

COUNT_KEYS = ("still_minable", "specific_forms", "lost", "ghost")
CHECK_KEYS = (
    *("mining", "forms", "significance", "classifier"),
    *("commonest", "model", "blanks", "giveaway", "repair"),
)
RULE_COUNT = 30


def count_side_effects(case_name: str, mode: str) -> list[int]:
    """Return `COUNT_KEYS` of a MinFIA release. `mode` is "measures", "checks" or "judge"."""
    from orangecontrib.privacy import evaluate, hide

    case = load_cases()[case_name]
    data, thresholds = (
        load_table(case["data"]),
        {key: case[key] for key in ("support", "confidence")},
    )
    release = hide(data, build_case_rules(case), method="minfia", **thresholds)
    if mode == "judge":
        rows = to_label_rows(release.data)
        counts = time_call(lambda: load_judge().judge(case, rows))
    else:
        checks = mode == "checks"
        counts = vars(
            time_call(lambda: evaluate(data, release.data, release.hidden, checks=checks))
        )
    return [counts[key] for key in COUNT_KEYS]


def count_recovered_rules(method: str, is_joint: bool) -> list[int]:
    """Count the hidden rules of Adult that 1% lower thresholds, each check and any check recover.

    The rules are hidden in one release if `is_joint`, and otherwise in one release each.
    """
    import numpy as np

    from orangecontrib.privacy import evaluate, hide, mine

    data = load_table("adult.csv")
    rules = mine(data, support=0.05, confidence=0.8)
    candidates = np.flatnonzero([", " not in side for side in rules.get_column("Consequent")])
    sample = np.random.default_rng(0).choice(candidates, RULE_COUNT, replace=False)
    margin = 0.1 if method == "least-damage" else 0

    def hide_and_evaluate() -> list[int]:
        totals = np.zeros(len(CHECK_KEYS) + 2, dtype=int)
        for indices in [sample] if is_joint else sample[:, None]:
            release = hide(data, rules[indices], method=method, margin=margin)
            recovery = evaluate(data, release.data, release.hidden).recovery
            counts = [recovery.recovered_by[key].sum() for key in CHECK_KEYS]
            totals += [recovery.count_strong_rules(0.01), *counts, recovery.recovered.sum()]
        return totals.tolist()

    return time_call(hide_and_evaluate, repeat=False)


def main() -> None:
    print_table_header(
        "Evaluating a release", "Case", "Measures", "With checks", "judge.py", "Same counts"
    )
    comparisons = []
    for name in ("groceries-10", "adult-10", "retail-10"):
        modes = "measures", "checks", "judge"
        basic, full, peer = (run_measurement(count_side_effects, name, mode) for mode in modes)
        print_row(
            name, basic, full, peer, "yes" if basic.result == full.result == peer.result else "no"
        )
        comparisons.append((basic, peer))
    print_row("Times as fast", format_speedup(comparisons), "", "", "")

    print_table_header(
        "Rules brought back, of thirty on Adult", "Method", "1% lower", *CHECK_KEYS, "Any check"
    )
    for title, method, is_joint in (
        ("GIH, no margin", "gih", True),
        ("GIH, no margin, a rule at a time", "gih", False),
        ("CR, no margin", "cr", True),
        ("CR, no margin, a rule at a time", "cr", False),
        ("Least damage", "least-damage", True),
    ):
        measurement = run_measurement(count_recovered_rules, method, is_joint, timeout=120)
        print_row(title, *(measurement.result or [measurement]))
