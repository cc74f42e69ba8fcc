from collections.abc import Iterator
from typing import NamedTuple

from scipy.stats import fisher_exact

from ..headless import WorkflowRun
from ..workflow import Workflow, build_pivot_settings
from . import Lesson
from ._common import add_clinic, build_threshold_settings, find_rule, get_scores

INTRODUCTION = """
    A clinic does not want its table to show that its unemployed patients are often depressed. The
    textbook way to hide this rule is to edit a few rows, until its support or its confidence falls
    under the threshold. If you then mine the table, the rule is gone.

    But a recipient need not stop there. Play the recipient, and find the secret again with one
    cross-tabulation. Then see a release in which it is really gone. The visits are synthetic.
"""

SECRET = "work=Unemployed -> diagnosis=Depression"
BY_THRESHOLDS, REMOVED = "Hide by Thresholds", "Remove the Association"


class CrossTabulation(NamedTuple):
    """How many unemployed and other patients there are, and how many of each have an outcome."""

    unemployed_count: int
    unemployed_total: int
    other_count: int
    other_total: int

    @property
    def p_value(self) -> float:
        """The one-sided p-value of Fisher's exact test."""
        table = [
            [self.unemployed_count, self.unemployed_total - self.unemployed_count],
            [self.other_count, self.other_total - self.other_count],
        ]
        return float(fisher_exact(table, alternative="greater").pvalue)

    @property
    def unemployed_share(self) -> float:
        return self.unemployed_count / self.unemployed_total

    @property
    def other_share(self) -> float:
        return self.other_count / self.other_total


def read_cross_tabulation(
    run: WorkflowRun, title: str, outcome: str = "Depression"
) -> CrossTabulation:
    """Read the counts for the row `outcome` from the Pivot Table node `title`."""
    pivot = run.get_output(title, "Pivot Table")
    (row,) = (index for index, line in enumerate(pivot) if line[0] == outcome)
    counts, unemployed = pivot.X[:, 2:].astype(int), pivot.get_column("Unemployed").astype(int)
    others = counts.sum(axis=1) - unemployed
    return CrossTabulation(unemployed[row], unemployed.sum(), others[row], others.sum())


def build_workflow(workflow: Workflow) -> None:
    hiding = {"secrets": SECRET, **build_threshold_settings(5, 60)}
    pivot = build_pivot_settings("diagnosis", "work")
    add_clinic(workflow)
    workflow.add_node("Pivot Table", (230, 130), "Counts in the Original", **pivot)
    workflow.add_node("Hide Rules", (440, 270), BY_THRESHOLDS, method="least-damage", **hiding)
    workflow.add_node("Mine Rules", (660, 130), "Mine the Release", support=5.0, confidence=60.0)
    workflow.add_node("Pivot Table", (900, 250), "Counts after Hiding", **pivot)
    workflow.add_node("Hide Rules", (440, 560), REMOVED, **hiding)
    workflow.add_node("Pivot Table", (900, 600), "Counts after Removal", **pivot)
    workflow.add_node("Evaluate Hiding", (900, 430))
    for sink in ("Counts in the Original", BY_THRESHOLDS, REMOVED, "Evaluate Hiding"):
        workflow.add_link("File", "Data", sink)
    workflow.add_link(BY_THRESHOLDS, "Sanitized Data", "Mine the Release", "Data")
    for source, sink in ((BY_THRESHOLDS, "Counts after Hiding"), (REMOVED, "Counts after Removal")):
        workflow.add_link(source, "Sanitized Data", sink, "Data")
        workflow.add_link(source, "Sanitized Data", "Evaluate Hiding")
    workflow.add_link(REMOVED, "Hidden Rules", "Evaluate Hiding")
    workflow.add_note((20, 515), 170, "A clinic's 2,000 visits (synthetic).")
    workflow.add_note((140, 50), 200, "1. See the secret in a cross-tabulation.")
    workflow.add_note((335, 185), 160, "2. Push the rule under the thresholds.")
    workflow.add_note((575, 50), 190, "3. Mining no longer finds the rule.")
    workflow.add_note((820, 170), 190, "4. But counting still shows the secret.")
    workflow.add_note((340, 635), 230, "5. Remove the association, and count again.")
    workflow.add_note((950, 395), 120, "6. Compare the releases.")


def iterate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    original = read_cross_tabulation(run, "Counts in the Original")
    yield (
        "Open Counts in the Original. It counts the visits for each diagnosis and each kind of "
        "work. What share of the unemployed patients have depression, and what share of all the "
        "others?",
        f"Of the {original.unemployed_total} unemployed patients, {original.unemployed_count} have "
        f"depression, which is {original.unemployed_share:.0%}. Among the others it is "
        f"{original.other_share:.0%}. This difference is the secret.",
    )

    by_thresholds, removed = get_scores(run)
    mined = run.get_output("Mine the Release", "Rules")
    assert find_rule(mined, "work=Unemployed", "diagnosis=Depression") is None
    assert by_thresholds["Hiding failure"] == 0
    yield (
        f"Open {BY_THRESHOLDS}, and read the sentence at the top. Then open Mine the Release, "
        "which mines at 5% support and 60% confidence. Can a recipient mine the rule "
        "`work=Unemployed → diagnosis=Depression`?",
        "No. Its confidence is now under 60%. By the textbook's measure, the hiding failure, this "
        "release is perfect.",
    )

    hidden = read_cross_tabulation(run, "Counts after Hiding")
    assert hidden.p_value < 1e-9
    assert 0.4 < hidden.unemployed_share < 0.6 and hidden.other_share < 0.1
    yield (
        "Open Counts after Hiding, which sees only that release. Work out the same two shares. "
        "Could a newspaper still write that the unemployed patients are more often depressed?",
        "Yes. In the release, about half of the unemployed patients have depression, and fewer "
        "than one in ten of the others. Chance would give such a difference less than once in a "
        "billion tables. The rule was hidden from one tool, but the secret is still in the data.",
    )

    after = read_cross_tabulation(run, "Counts after Removal")
    assert after.p_value > 0.05
    assert abs(after.unemployed_share - 0.15) < 0.03 and abs(after.other_share - 0.15) < 0.03
    assert after.unemployed_total == original.unemployed_total
    depression_total = original.unemployed_count + original.other_count
    assert after.unemployed_count + after.other_count == depression_total
    yield (
        f"{REMOVED} has the same secret, but uses the default method. Open Counts after Removal, "
        "and work out the shares once more. Then compare the totals for Depression and for "
        "Unemployed with those of the original.",
        "Now about 15% of each group have depression, and chance can explain what difference is "
        f"left. The totals are still {depression_total} and {after.unemployed_total}, because "
        "values were only swapped between similar rows.",
    )

    assert (by_thresholds["Privacy level"], removed["Privacy level"]) == (0, 1)
    assert removed["Edits"] > 2 * by_thresholds["Edits"] and removed["Misses cost"] < 0.1
    yield (
        "Open Evaluate Hiding. Which measure tells the two releases apart: the hiding failure or "
        "the privacy level? What does the safe release cost?",
        "The privacy level, which is 0% for the first release and 100% for the second. The hiding "
        "failure is 0% for both. The safe release has several times as many edited cells, so no "
        "row may be used to judge a person. It still keeps over 90% of the other rules.",
    )

    by_treatment = {"Counts after Removal": build_pivot_settings("treatment", "work")}
    with LESSON.run_with_settings(by_treatment) as changed:
        related = read_cross_tabulation(changed, "Counts after Removal", "Counselling")
    both_secrets = {"secrets": f"{SECRET}\nwork=Unemployed -> treatment=Counselling"}
    with LESSON.run_with_settings(by_treatment | {REMOVED: both_secrets}) as changed:
        unrelated = read_cross_tabulation(changed, "Counts after Removal", "Counselling")
    assert related.p_value < 0.05 < unrelated.p_value
    yield (
        "In Counts after Removal, change Rows to `treatment`. Who gets counselling, and what might "
        f"a recipient guess from that? Type a second secret into {REMOVED} to prevent it.",
        "Unemployed patients still get counselling more often than the others, which hints at "
        "their mental health. Only the secrets that you name are removed. With the second line "
        "`work=Unemployed -> treatment=Counselling`, this difference goes too.",
    )


LESSON = Lesson(
    "4-textbook",
    "Why hiding by thresholds is not enough",
    INTRODUCTION,
    build_workflow,
    iterate_questions,
)
