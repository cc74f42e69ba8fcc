from collections.abc import Iterator

from ..headless import WorkflowRun
from ..workflow import Workflow
from . import Lesson
from ._common import SYNTHETIC_CLINIC, add_rated_rules, count_rows, find_rule

STORY = f"""
    You give ratings to items, such as one diagnosis, but what you publish are rules made of several
    items. A combination function turns the ratings of a rule's items into one score for the rule.
    There is more than one reasonable way to do that.

    Here three functions score the same rules of a clinic, with the same ratings and the same
    threshold of 7. The function is normally set once, in Sensitivity Hierarchy. To compare them,
    each Score Rules here has its own. {SYNTHETIC_CLINIC}
"""

FUNCTIONS = {
    "Average": "average",
    "Non-zero average": "non-zero-average",
    "Highest value": "highest-value",
}


def build_workflow(workflow: Workflow) -> None:
    add_rated_rules(workflow, 3.0, 60.0)
    for index, (title, function) in enumerate(FUNCTIONS.items()):
        position = (560, 90 + 125 * index)
        workflow.add_node("Score Rules", position, title, function=function, overrides_policy=True)
    workflow.add_node("Calibrate Scoring", (560, 490))
    for sink in (*FUNCTIONS, "Calibrate Scoring"):
        workflow.add_link("Mine Rules", "Rules", sink)
        workflow.add_link("Sensitivity Hierarchy", "Hierarchy", sink)
    workflow.add_note((20, 515), 190, "A clinic's 2,000 visits (synthetic).")
    workflow.add_note((650, 65), 280, "Every item counts, so harmless items lower the score.")
    workflow.add_note((650, 190), 280, "Only rated items count. This is the default.")
    workflow.add_note((650, 315), 280, "The score is the highest rating of any item.")
    workflow.add_note(
        (650, 465), 280, "Rate some rules yourself, and see which function agrees with you."
    )


def generate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    def get_scores(left: str, right: str) -> list[float]:
        """Return the Privacy score of the rule `left → right` under each of `FUNCTIONS`."""
        tables = (run.get_output(title, "Scored Rules") for title in FUNCTIONS)
        rows = (find_rule(table, left, right) for table in tables)
        return [round(float(row["Privacy"]), 2) for row in rows if row is not None]

    counts = [count_rows(run, title) for title in FUNCTIONS]
    yield (
        "Open the three Score Rules. How many rules does each find sensitive?",
        "Average {:,}, Non-zero average {:,} and Highest value {:,}.".format(*counts),
    )

    left, right = "district=Harbour, work=Night shifts", "diagnosis=Alcohol dependence"
    average, non_zero, highest = get_scores(left, right)
    assert average < 7 <= non_zero
    yield (
        f"Work out by hand the three Privacy scores of `{left} → {right}`. Then select the rule "
        "in each widget to check. Which function misses it, and why?",
        f"The ratings are 0, 0 and 9, so the scores are {average:g}, {non_zero:g} and "
        f"{highest:g}. Average misses it. The two items on the left have no rating, so they lower "
        "the mean, although they say more exactly who has the diagnosis. The rule is still not "
        "publishable, because the diagnosis itself is rated above the threshold.",
    )

    general = get_scores("work=Unemployed", "diagnosis=Depression")[1]
    longer_rule = "work=Unemployed, treatment=Counselling", "diagnosis=Depression"
    specific = get_scores(*longer_rule)[1]
    assert specific < general
    yield (
        "Under Non-zero average, compare the Privacy scores of `work=Unemployed → "
        "diagnosis=Depression` and of the same rule with `treatment=Counselling` added on the "
        "left. Which scores lower, and why?",
        f"{general:g} and {specific:g}. The longer rule says all that the shorter one does, but "
        "scores lower, because the added item has a low rating, which lowers the mean.",
    )

    with LESSON.run_with_settings(
        {title: {"threshold": 8.0} for title in FUNCTIONS}
    ) as changed_run:
        non_zero_count, highest_count = (
            count_rows(changed_run, title) for title in list(FUNCTIONS)[1:]
        )
        publishable = changed_run.get_output("Non-zero average", "Publishable Rules")
        withheld_count = count_rows(changed_run, "Mine Rules", "Rules") - len(publishable)
        assert find_rule(publishable, *longer_rule) is None
    yield (
        "Raise the threshold to 8 in Non-zero average and in Highest value. How many rules are "
        "sensitive now? Is the longer rule of question 3 publishable?",
        f"{non_zero_count:,} and {highest_count:,}. The longer rule scores under 8, but is not "
        f"publishable. It is one of {withheld_count - non_zero_count:,} further rules that are "
        "withheld, because they have a value rated 8 or more, or would give away such a rule.",
    )

    yield (
        "Open Calibrate Scoring and answer its questionnaire. Which function comes closest to "
        "your judgement? Does your neighbour get the same?",
        "Answers will differ. The function is a choice that has to be made and "
        "recorded. In the survey by Fule and Roddick (2004), the non-zero average did best.",
    )


LESSON = Lesson(
    "3-functions", "Why the combination function matters", STORY, build_workflow, generate_questions
)
