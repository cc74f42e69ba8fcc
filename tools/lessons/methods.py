from collections.abc import Iterator

from ..headless import WorkflowRun
from ..workflow import Workflow
from . import Lesson
from ._common import SYNTHETIC_CLINIC, add_rated_rules, count_rows, get_scores

INTRODUCTION = f"""
    Researchers have published many ways to hide a rule. To choose one for your data, measure three
    things: what a recipient can still find, which true rules are lost, and which false ones appear.

    In this lesson you run nine methods on the sensitive rules of a clinic, and recommend one.
    {SYNTHETIC_CLINIC}
"""


def build_workflow(workflow: Workflow) -> None:
    add_rated_rules(workflow, 5.0, 70.0)
    workflow.add_node("Score Rules", (440, 170))
    workflow.add_node("Compare Methods", (640, 400))
    workflow.add_node("Data Table", (880, 280), "Scores")
    workflow.add_node("Evaluate Hiding", (880, 520))
    workflow.add_link("Mine Rules", "Rules", "Score Rules")
    workflow.add_link("Sensitivity Hierarchy", "Hierarchy", "Score Rules")
    workflow.add_link("Score Rules", "Sensitive Rules", "Compare Methods", "Rules")
    workflow.add_link("File", "Data", "Compare Methods")
    workflow.add_link("File", "Data", "Evaluate Hiding")
    workflow.add_link("Compare Methods", "Scores", "Scores", "Data")
    workflow.add_link("Compare Methods", "Sanitized Data", "Evaluate Hiding")
    workflow.add_link("Compare Methods", "Hidden Rules", "Evaluate Hiding")
    workflow.add_note((20, 515), 190, "A clinic's 2,000 visits (synthetic).")
    workflow.add_note(
        (590, 220), 210, "Every method hides the same rules. Select one to send its release."
    )
    workflow.add_arrow((655, 290), (644, 365))
    workflow.add_note((810, 215), 190, "The figures, as a table.")
    workflow.add_note((790, 580), 220, "The selected method in detail.")


def iterate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    titles = map(str, run.get_output("Compare Methods", "Scores").metas[:, 0])
    published = dict(zip(titles, get_scores(run, "Compare Methods"), strict=True))
    default, least_damage = published.pop("Association removal"), published.pop("Least damage")
    assert len(published) == 7

    failing = [title for title, result in published.items() if result["Hiding failure"]]
    assert failing == ["CR", "CR2"]
    assert default["Hiding failure"] == least_damage["Hiding failure"] == 0
    yield (
        "Open Compare Methods. The hiding failure is the share of the "
        f"{count_rows(run, 'Score Rules')} sensitive rules that can still be mined. For which "
        "methods is it above 0%, and why? Point at their tick boxes for a hint.",
        f"For {' and '.join(failing)}. They blank cells until the confidence of a rule is "
        "uncertain. But a mining program treats a blank as absent, and so it still finds the rule.",
    )

    side_effects = {
        title: result["Lost rules"] + result["Ghost rules"]
        for title, result in published.items()
        if title not in failing
    }
    best, *_, worst = sorted(side_effects, key=side_effects.__getitem__)
    yield (
        "Scroll the table to the right, and add each method's lost rules and ghost rules. Among "
        "GIH, Naive, MinFIA, MaxFIA and IGA, which does the least harm here, and which the most?",
        f"{best} does the least harm, with {side_effects[best]:,.0f} rules, and {worst} does the "
        f"most, with {side_effects[worst]:,.0f}. On other data the order may differ.",
    )

    naive, minfia = published["Naive"], published["MinFIA"]
    assert minfia["Edits"] < naive["Edits"]
    yield (
        "Naive and MinFIA both delete items from the rows that have a sensitive rule. Compare "
        "their numbers of edits, and explain the difference.",
        f"Naive makes {naive['Edits']:,.0f} edits, and MinFIA makes {minfia['Edits']:,.0f}. Naive "
        "deletes all the items of the rule, although deleting one is enough.",
    )

    assert default["Privacy level"] == 1
    assert all(result["Privacy level"] < 0.5 for result in (least_damage, *published.values()))
    yield (
        "The privacy level is the share of the rules that a recipient cannot bring back, even with "
        "a significance test or by filling in blanks. Does a hiding failure of 0% mean that the "
        "rules are safe?",
        "No. Only Association removal has a privacy level of 100%. Every other method is under "
        "50%. Least damage only pushes the rules under the thresholds, and the published methods "
        "also leave blanks that a recipient can fill in.",
    )

    settings = {"methods": ["minfia"], "selected": "minfia", "disclosure": 90}
    with LESSON.run_with_settings({"Compare Methods": settings}) as changed:
        (relaxed,) = get_scores(changed, "Compare Methods")
    assert relaxed["Hiding failure"] > minfia["Hiding failure"]
    assert relaxed["Lost rules"] < minfia["Lost rules"]
    yield (
        "The disclosure threshold ψ is the share of a rule's rows that MinFIA leaves unchanged. "
        "Raise it from 0% to 90%. What happens to MinFIA's hiding failure and to its lost rules?",
        f"The hiding failure rises from {minfia['Hiding failure']:.0%} to "
        f"{relaxed['Hiding failure']:.0%}, and the lost rules fall from "
        f"{minfia['Lost rules']:,.0f} to {relaxed['Lost rules']:,.0f}. A higher ψ gives a more "
        "useful table with less protection.",
    )

    yield (
        "Recommend a method to the clinic in three sentences. What would change your mind?",
        "A good answer first rules out the methods that leave the secrets recoverable, and only "
        "then compares costs. If no cell may be false, the clinic can tick Keep every cell true, "
        "and accept that rows or columns are left out.",
    )


LESSON = Lesson(
    "5-methods", "Choose a method by evidence", INTRODUCTION, build_workflow, iterate_questions
)
