"""Lesson 6: generalizing the clinic's table, with and without hiding its sensitive rules."""

import warnings
from collections.abc import Iterator, Mapping

from orangecontrib.privacy import score

from ..headless import WorkflowRun
from ..workflow import Workflow, build_file_settings
from . import Lesson
from ._common import build_hierarchy_settings, load_clinic_hierarchy

INTRODUCTION = """
A clinic wants to share its records with researchers. The table is synthetic, and has no names.
But a neighbour knows a patient's age, sex, district and work, and whether they smoke. If only
one row fits, the neighbour can read the diagnosis.

K-Anonymity makes those columns less precise until every row looks like at least four others.
That protects people. It does not protect patterns, such as who tends to be depressed, so the
lower branch hides the sensitive diagnoses in the same step.
"""

PEOPLE, BOTH = "People only", "People and rules"
ROLES = {"diagnosis": "sensitive", "treatment": "harmless", "follow-up": "harmless"}
THRESHOLDS = {"support": 3.0, "confidence": 60.0}


def build_workflow(workflow: Workflow) -> None:
    workflow.add_node("File", (100, 280), **build_file_settings("data/clinic.csv"))
    workflow.add_node(
        "Sensitivity Hierarchy", (270, 460), **build_hierarchy_settings(load_clinic_hierarchy())
    )
    workflow.add_node("K-Anonymity", (460, 170), PEOPLE, roles=ROLES)
    workflow.add_node("K-Anonymity", (460, 390), BOTH, roles=ROLES, use_policy=True, **THRESHOLDS)
    workflow.add_node("Data Table", (680, 110))
    workflow.add_node("Mine Rules", (680, 230), "Rules left", **THRESHOLDS)
    workflow.add_node("Mine Rules", (680, 390), "Rules after hiding", **THRESHOLDS)
    workflow.add_node("Score Rules", (880, 390))
    for sink in ("Sensitivity Hierarchy", PEOPLE, BOTH):
        workflow.add_link("File", "Data", sink)
    for sink in (BOTH, "Score Rules"):
        workflow.add_link("Sensitivity Hierarchy", "Hierarchy", sink)
    for source, sink in (
        (PEOPLE, "Data Table"),
        (PEOPLE, "Rules left"),
        (BOTH, "Rules after hiding"),
    ):
        workflow.add_link(source, "Anonymized Data", sink, "Data")
    workflow.add_link("Rules after hiding", "Rules", "Score Rules")
    workflow.add_note((240, 40), 340, "Open this first. It shows the risk before and after.")
    workflow.add_note(
        (400, 520), 420, "One step keeps both guarantees, and verifies both on one table."
    )


def list_lost_columns(levels: Mapping[str, str]) -> str:
    names = [name for name, title in levels.items() if title == "any"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def generate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    release, search = run.get_widget(PEOPLE).release, run.get_widget(PEOPLE).search
    before, after = release.risk_before, release.risk_after
    yield (
        f"Open **{PEOPLE}** and look at the Risk tab. How many patients could a neighbour pick "
        "out of the original for certain? What is the neighbour's best chance in the release?",
        f"{before.unique_rows} rows are unique. In the release the smallest group has "
        f"{round(1 / after.highest)} rows, so the best chance is {after.highest:.0%}. The mean "
        f"risk falls from {before.mean:.1%} to {after.mean:.1%}.",
    )

    smallest = search.combinations[0]
    largest = max(search.combinations, key=lambda combination: combination.unique_rows)
    yield (
        "Look at the Unique Rows tab. How few facts does a neighbour need to single out someone?",
        f"{len(smallest.columns)} facts can be enough: {', '.join(smallest.columns)}. The most "
        f"revealing combination in the list is {', '.join(largest.columns)}, which makes "
        f"{largest.unique_rows} rows unique.",
    )

    assert list_lost_columns(release.levels) == "work"
    rank, choice = next(
        (rank, choice)
        for rank, choice in enumerate(release.ranking.choices, 1)
        if search.job.get_level_titles(choice)["work"] != "any"
    )
    yield (
        "Look at the Generalizations tab. Which column did the best one give up? The researchers "
        "study unemployment. Which generalization would you send them, and what does it cost?",
        f"It gave up work. Number {rank} is the best that keeps it. It gives up "
        f"{list_lost_columns(search.job.get_level_titles(choice))}, and suppresses "
        f"{choice.suppressed} rows. Its discernibility is {choice.discernibility:,} against "
        f"{release.discernibility:,}. That measure counts detail, and does not know which "
        "columns you need.",
    )

    with LESSON.run_with_settings({PEOPLE: {"k": 20}}) as changed_run:
        stricter = changed_run.get_widget(PEOPLE).release
    yield (
        "Set k to 20. What do the patients gain, and what do the researchers lose?",
        f"The highest risk falls to {stricter.risk_after.highest:.0%}, and now "
        f"{list_lost_columns(stricter.levels)} are gone.",
    )

    with LESSON.run_with_settings(
        {PEOPLE: {"use_closeness": True, "closeness": 0.3}}
    ) as changed_run:
        close = changed_run.get_widget(PEOPLE).release
    assert close.discernibility > release.discernibility
    yield (
        "Set k back to 5. l-diversity is on, so every group has at least two diagnoses. Why does "
        "that matter, and why may it not be enough? Tick t-closeness and set it to 0.3. What "
        "does it cost?",
        "If a whole group shared one diagnosis, the neighbour would not need to find the row. "
        "But a group in which nine in ten share it tells almost as much. t-closeness keeps each "
        f"group's mix of diagnoses near that of the whole table. It gives up "
        f"{list_lost_columns(close.levels)}.",
    )

    ratings = run.get_output("Sensitivity Hierarchy", "Hierarchy")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*work=any")
        scored = score(run.get_output("Rules left", "Rules"), ratings)
    sensitive_count = (scored.get_column("Sensitivity") >= 7).sum()
    assert sensitive_count and not run.get_output("Score Rules", "Sensitive Rules")
    yield (
        f"Untick t-closeness. **Score Rules** finds nothing sensitive after **{BOTH}**. Remove "
        "the link that brings it the rules, and link **Rules left** to it. Does k-anonymity alone "
        "hide the sensitive rules?",
        f"No: {sensitive_count} rules with a sensitivity of 7 or more can still be mined. Many "
        "of them include work=any, which every row has. A rule is about many people, and "
        "k-anonymity only keeps one person from standing out.",
    )

    assert run.get_widget(BOTH).release.risk_after.highest <= 1 / 5
    yield (
        f"Why not simply put Hide Rules after **{PEOPLE}**, or before it? What does **{BOTH}** "
        "do instead?",
        "Hiding afterwards changes cells and leaves out rows, so a group may become too small. "
        "Anonymizing afterwards merges values and leaves out rows, which can bring a rule back. "
        f"**{BOTH}** generalizes, hides, suppresses any row that now stands out, and then checks "
        "both guarantees on the final table.",
    )


LESSON = Lesson(
    "6-k-anonymity",
    "Protect people with k-anonymity",
    INTRODUCTION,
    build_workflow,
    generate_questions,
)
