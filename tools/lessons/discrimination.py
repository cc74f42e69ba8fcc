"""Lesson 8: finding direct and indirect discrimination in synthetic loan decisions."""

import csv
from collections.abc import Iterator
from pathlib import Path
from random import Random

from Orange.data import Table
from Orange.data.table import RowInstance

from orangecontrib.privacy import Hierarchy, Node

from ..headless import WorkflowRun
from ..workflow import Workflow, build_file_settings
from . import Lesson
from ._common import build_hierarchy_settings

INTRODUCTION = """
A bank wants to know whether its loan decisions treat women and immigrants fairly. The 4,000
applications are synthetic, and the ratings are model-labelled.

An overall rate can mislead in both directions: it can conceal a gap in one kind of loan, and it
can show a gap that something else explains. Find Discrimination compares the groups in each
context, such as among those who ask for a car loan.
"""

FIND = "Find Discrimination"
WOMEN, IMMIGRANTS, PROXY = "sex=Female", "origin=Immigrant", "district=Docks"


def generate_application(random: Random) -> dict[str, str]:
    """Draw an application. Denial depends on income, on district, and for business loans on sex."""
    sex = random.choice(("Female", "Male"))
    origin = "Immigrant" if random.random() < 0.3 else "Native"
    district_weights = (70, 15, 15) if origin == "Immigrant" else (8, 46, 46)
    district = random.choices(("Docks", "Centre", "Hills"), district_weights)[0]
    purpose = random.choices(("Business", "Car", "Home"), (25, 40, 35))[0]
    income = random.choice(("Low", "High"))
    denial_probability = (
        (0.25 if income == "Low" else 0.1)
        + 0.3 * (district == "Docks")
        + 0.3 * (sex == "Female" and purpose == "Business")
    )
    return {
        "sex": sex,
        "origin": origin,
        "district": district,
        "income": income,
        "housing": random.choice(("Owner", "Tenant")),
        "purpose": purpose,
        "loan": "Denied" if random.random() < denial_probability else "Granted",
    }


def write_applications(path: Path) -> None:
    """Write the lesson's table, tutorials/data/loans.csv."""
    random = Random(2008)
    applications = [generate_application(random) for _ in range(4000)]
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(applications[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(applications)


def build_workflow(workflow: Workflow) -> None:
    ratings = {Node("sex", (), "Female"): 7, Node("origin", (), "Immigrant"): 8}
    hierarchy = Hierarchy(
        {node: {"Ethics": rating} for node, rating in ratings.items()}
        | {Node("sex", (), "Male"): {}, Node("origin", (), "Native"): {}}
    )
    workflow.add_node("File", (90, 320), **build_file_settings("data/loans.csv"))
    workflow.add_node("Sensitivity Hierarchy", (290, 190), **build_hierarchy_settings(hierarchy))
    workflow.add_node(FIND, (510, 320), outcome="loan=Denied")
    workflow.add_node("Data Table", (740, 230), "Rules with intervals")
    workflow.add_node("Data Table", (740, 410), "Denied applicants")
    workflow.add_link("File", "Data", "Sensitivity Hierarchy")
    workflow.add_link("File", "Data", FIND)
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", FIND)
    workflow.add_link(FIND, "Rules", "Rules with intervals", "Data")
    workflow.add_link(FIND, "Matching Data", "Denied applicants", "Data")
    workflow.add_note((170, 90), 280, "The Ethics ratings propose the protected groups.")
    workflow.add_note((370, 410), 280, "Select a context to see the applicants that it affects.")


def find_context(rules: Table, group: str, context: str = "", proxy: str = "") -> RowInstance:
    keys = zip(*map(rules.get_column, ("Protected Group", "Context", "Proxy")), strict=True)
    return rules[list(keys).index((group, context, proxy))]


def format_rates(rule: RowInstance) -> str:
    return f"{float(rule['Group Rate']):.0%} against {float(rule['Other Rate']):.0%}"


def generate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    rules = run.get_output(FIND, "Rules")
    overall, business = (find_context(rules, WOMEN, text) for text in ("", "purpose=Business"))
    assert overall["Fails Four-Fifths"] == 0 and business["Fails Four-Fifths"] == 1
    yield (
        f"Open **{FIND}**, and point at the row for {WOMEN} in all rows. How often are women and "
        "men denied? Does the bank pass the four-fifths rule?",
        f"{format_rates(overall)}. Women get a loan {float(overall['Selection Ratio']):.0%} as "
        "often as men. That is above 80%, so the bank passes.",
    )
    yield (
        "In which context does it fail for women? What are the extended lift and the risk ratio "
        "there, and why do they differ?",
        f"In business loans: {format_rates(business)}. The risk ratio, "
        f"{float(business['Risk Ratio']):.2f}, compares women with men. The extended lift, "
        f"{float(business['Extended Lift']):.2f}, compares them with all who ask for such a loan, "
        "which includes the women themselves.",
    )

    immigrants, proxy = (find_context(rules, IMMIGRANTS, proxy=text) for text in ("", PROXY))
    assert immigrants["Fails Four-Fifths"] == proxy["Fails Four-Fifths"] == 1
    yield (
        "One row is an indirect case. Which value is the proxy, and for whom?",
        f"{PROXY}: {float(proxy['Protected Share']):.0%} of the applicants from there are "
        f"immigrants. They are denied more often than those from elsewhere, {format_rates(proxy)}.",
    )

    with LESSON.run_with_settings({FIND: {"non_redundant": False}}) as changed:
        all_rules = changed.get_output(FIND, "Rules")
    docks = find_context(all_rules, IMMIGRANTS, PROXY)
    assert docks["Significant"] == docks["Fails Four-Fifths"] == 0
    yield (
        "Untick Only those that add something. Compare immigrants with natives in all rows, and "
        f"then in the context {PROXY}. What happens to the gap?",
        f"It all but disappears: from {format_rates(immigrants)} to {format_rates(docks)}. The "
        "decisions follow the district, not the origin. Immigrants bear most of the effect "
        "because most of them live there. This is called redlining.",
    )
    yield (
        "The bank offers to delete the column origin from its records. Would that help?",
        "No. The decisions do not use that column, so they would stay the same. The bank would "
        "only lose the means to measure their effect.",
    )
    yield (
        "Has the bank been proved to discriminate against women? What would you ask for next?",
        "No. Something that the table lacks, such as the kind of business or its collateral, "
        "could explain the gap. Select the context, and review the files of those in **Denied "
        "applicants** beside those of similar men. We know the cause here only because the data "
        "is synthetic.",
    )


LESSON = Lesson(
    "8-discrimination", "Find discrimination", INTRODUCTION, build_workflow, generate_questions
)
