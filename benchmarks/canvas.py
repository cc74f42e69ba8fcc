"""Timings of widgets in headless workflows, excluding Orange's startup."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .harness import (
    DATA,
    format_number,
    format_speedup,
    print_row,
    print_table_header,
    run_measurement,
    time_call,
)

# Associate stops at 100,000 rules. At these thresholds there are a few more.
SUPPORT, CONFIDENCE = 4, 75
ASSOCIATE_RULE_LIMIT = {"maxRules": 100_000}
STAGES = ("Association Rules", "Score Rules", "Hide Rules", "Evaluate Hiding")


@contextmanager
def open_adult_workflow(add_widgets: Callable[[Any], None], start: str = "File") -> Iterator[Any]:
    """Open a workflow of File and `add_widgets`, with the output links of `start` disabled."""
    from tools.temporary_settings import use_temporary_settings

    use_temporary_settings()
    from tools.headless import run_workflow
    from tools.workflow import Workflow, build_file_settings

    workflow = Workflow()
    workflow.add_node("File", **build_file_settings(DATA / "adult.csv"))
    add_widgets(workflow)
    for link in workflow.scheme.find_links(source_node=workflow.nodes[start]):
        link.enabled = False
    with (
        TemporaryDirectory() as directory,
        run_workflow(workflow.save(Path(directory, "adult.ows"))) as run,
    ):
        yield run


def time_downstream(run: Any, start: str) -> None:
    """Time the workflow from enabling the output links of `start` until it is idle."""

    def enable_links_and_wait() -> None:
        for link in run.scheme.find_links(source_node=run.get_node(start)):
            link.enabled = True
        run.wait_until_idle()

    time_call(enable_links_and_wait, repeat=False)
    assert not run.list_errors(), run.list_errors()


def time_mining(widget: str) -> int:
    def add_widgets(workflow: Any) -> None:
        from tools.workflow import build_associate_settings

        privacy = {"support": float(SUPPORT), "confidence": float(CONFIDENCE)}
        associate = build_associate_settings(SUPPORT, CONFIDENCE) | ASSOCIATE_RULE_LIMIT
        workflow.add_node(widget, **(privacy if widget == "Mine Rules" else associate))
        workflow.add_link("File", "Data", widget)

    with open_adult_workflow(add_widgets) as run:
        time_downstream(run, "File")
        return len(run.get_output(widget, "Rules"))


def time_main_workflow() -> tuple[int, int, list[float]]:
    """Return the rule count, the hidden rule count, and the duration of each stage in seconds."""
    from orangecanvas.scheme import SchemeNode

    def add_widgets(workflow: Any) -> None:
        from orangecontrib.privacy import Hierarchy
        from tools.lessons._common import add_hiding_pipeline

        add_hiding_pipeline(
            workflow, "File", Hierarchy.from_file(DATA / "adult-ratings.csv"), 5, 80
        )
        workflow.nodes["Association Rules"].properties |= ASSOCIATE_RULE_LIMIT

    with open_adult_workflow(add_widgets) as run:
        start_times: dict[str, float] = {}
        run.scheme.signal_manager.processingStarted[SchemeNode].connect(
            lambda node: start_times.update({node.title: time.perf_counter()})
        )
        time_downstream(run, "File")
        timestamps = [*(start_times[title] for title in STAGES), time.perf_counter()]
        rules = run.get_output("Association Rules", "Rules")
        hidden = run.get_output("Hide Rules", "Hidden Rules")
        return len(rules), len(hidden), [end - start for start, end in pairwise(timestamps)]


def time_scoring() -> int:
    def add_widgets(workflow: Any) -> None:
        from orangecontrib.privacy import Hierarchy
        from tools.lessons._common import build_hierarchy_settings

        ratings = Hierarchy.from_file(DATA / "adult-ratings.csv")
        workflow.add_node("Mine Rules", support=float(SUPPORT), confidence=float(CONFIDENCE))
        workflow.add_node("Sensitivity Hierarchy", **build_hierarchy_settings(ratings))
        workflow.add_node("Score Rules")
        workflow.add_link("File", "Data", "Mine Rules")
        workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Score Rules")
        workflow.add_link("Mine Rules", "Rules", "Score Rules")

    with open_adult_workflow(add_widgets, start="Mine Rules") as run:
        time_downstream(run, "Mine Rules")
        return len(run.get_output("Score Rules", "Scored Rules"))


def main() -> None:
    privacy = run_measurement(time_mining, "Mine Rules")
    associate = run_measurement(time_mining, "Association Rules", timeout=120)
    print_table_header(
        f"Widgets on Adult at {SUPPORT}% and {CONFIDENCE}%",
        *("Widget", "Rules", "Time, and Orange's peak memory", "Memory added by the work"),
    )
    widgets = {
        "Association Rules": associate,
        "Mine Rules": privacy,
        "Score Rules": run_measurement(time_scoring),
    }
    for name, measurement in widgets.items():
        print_row(name, measurement.result, measurement, f"{measurement.added_megabytes:,.0f} MB")
    if not privacy.failure and not associate.failure:
        print(
            f"\nMine Rules is {format_speedup([(privacy, associate)])} as fast as Association "
            "Rules, with "
            f"{privacy.megabytes / associate.megabytes:.0%} of its peak memory. "
            f"The latter stops at {associate.result:,} rules."
        )

    print_table_header(
        "The first lesson's workflow on Adult, at 5% and 80% with a threshold of 7",
        *("Rules", "Hidden", *(f"{title}, s" for title in STAGES), "In all"),
    )
    measurement = run_measurement(time_main_workflow, timeout=180)
    if measurement.failure:
        print_row(measurement)
    else:
        rule_count, hidden_count, durations = measurement.result
        print_row(rule_count, hidden_count, *map(format_number, durations), measurement)
