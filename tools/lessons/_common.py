"""Workflow fragments and queries that several lessons use."""

from __future__ import annotations

from typing import Any

from Orange.data import Table
from Orange.data.table import RowInstance

from orangecontrib.privacy import Hierarchy
from orangecontrib.privacy.widgets.hierarchy.serialization import serialize_tree

from ..headless import WorkflowRun
from ..synthetic import DATA
from ..workflow import Workflow, build_associate_settings, build_file_settings

SYNTHETIC_CLINIC = "The visits are synthetic, and the ratings are model-labelled."


def build_hierarchy_settings(hierarchy: Hierarchy) -> dict[str, Any]:
    return {"ratings": serialize_tree(hierarchy), "dimensions": list(hierarchy.dimensions)}


def build_threshold_settings(support: float, confidence: float) -> dict[str, Any]:
    """Return settings that fix the mining thresholds of Hide Rules. Values are percentages."""
    return {"own_thresholds": True, "support": float(support), "confidence": float(confidence)}


def load_clinic_hierarchy() -> Hierarchy:
    return Hierarchy.from_file(DATA / "clinic-ratings.csv")


def add_clinic(workflow: Workflow) -> None:
    workflow.add_node("File", (70, 450), **build_file_settings("data/clinic.csv"))


def add_hiding_pipeline(
    workflow: Workflow, source: str, hierarchy: Hierarchy, support: float, confidence: int
) -> None:
    """Add nodes that mine the data of node `source` with Associate, hide, and evaluate."""
    workflow.add_node(
        "Association Rules", (270, 130), **build_associate_settings(support, confidence)
    )
    workflow.add_node("Sensitivity Hierarchy", (270, 290), **build_hierarchy_settings(hierarchy))
    workflow.add_node("Score Rules", (490, 180))
    workflow.add_node("Hide Rules", (700, 420), **build_threshold_settings(support, confidence))
    workflow.add_node("Evaluate Hiding", (930, 520))
    output = workflow.nodes[source].output_channels()[0].name
    for sink in ("Association Rules", "Sensitivity Hierarchy", "Hide Rules", "Evaluate Hiding"):
        workflow.add_link(source, output, sink, "Data")
    workflow.add_link("Association Rules", "Rules", "Score Rules")
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Score Rules")
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Hide Rules")
    workflow.add_link("Score Rules", "Sensitive Rules", "Hide Rules", "Rules")
    workflow.add_link("Hide Rules", "Sanitized Data", "Evaluate Hiding")
    workflow.add_link("Hide Rules", "Hidden Rules", "Evaluate Hiding")


def add_rated_rules(workflow: Workflow, support: float, confidence: float) -> None:
    """Add File with the clinic's data, Mine Rules and Sensitivity Hierarchy."""
    add_clinic(workflow)
    workflow.add_node("Mine Rules", (240, 140), support=support, confidence=confidence)
    workflow.add_node(
        "Sensitivity Hierarchy", (240, 280), **build_hierarchy_settings(load_clinic_hierarchy())
    )
    workflow.add_link("File", "Data", "Mine Rules")
    workflow.add_link("File", "Data", "Sensitivity Hierarchy")


def find_rule(rules: Table, antecedent: str, consequent: str) -> RowInstance | None:
    """Return the row of `rules` with these sides, in any item order, or None."""
    expected_sides = [set(antecedent.split(", ")), set(consequent.split(", "))]
    for index, sides in enumerate(
        zip(*map(rules.get_column, ("Antecedent", "Consequent")), strict=True)
    ):
        if [set(side.split(", ")) for side in sides] == expected_sides:
            return rules[index]
    return None


def count_rows(run: WorkflowRun, title: str, output: str = "Sensitive Rules") -> int:
    """Return the number of rows in an output of node `title`, or 0 if it is empty."""
    return len(run.get_output(title, output) or ())


def get_scores(run: WorkflowRun, title: str = "Evaluate Hiding") -> list[dict[str, float]]:
    """Return a dictionary of measures by name for each release that node `title` evaluated."""
    table = run.get_output(title, "Scores")
    names = [variable.name for variable in table.domain.attributes]
    return [dict(zip(names, row, strict=True)) for row in table.X.tolist()]
