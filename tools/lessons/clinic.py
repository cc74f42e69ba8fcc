from collections.abc import Iterator

import numpy as np
from Orange.data import Table

from ..headless import WorkflowRun
from ..workflow import Workflow, build_file_settings, build_save_settings
from . import Lesson
from ._common import (
    SYNTHETIC_CLINIC,
    add_clinic,
    add_hiding_pipeline,
    build_threshold_settings,
    count_rows,
    find_rule,
    get_scores,
    load_clinic_hierarchy,
)

INTRODUCTION = f"""
    A clinic wants to give a table of 2,000 visits to a research group. The table has no names. But
    anyone who analyses it will find that depression and drinking are common in certain districts
    and kinds of work. Such a finding can harm everyone who lives or works there.

    In part A you know the secrets, and three widgets make the release. In part B you do not know
    them yet. You rate what is sensitive, see which patterns your ratings touch, hide those, and
    check what that cost. {SYNTHETIC_CLINIC}
"""

RATED_DIAGNOSES = {"Alcohol dependence", "Anxiety", "Chlamydia", "Depression"}
FILE_A, HIDE_A = "File (A)", "Hide Rules (A)"
TYPED_SECRETS = ("diagnosis=Chlamydia", "work=Unemployed -> diagnosis=Depression")
POSITIONS = {
    "File": (70, 540),
    "Association Rules": (270, 290),
    "Sensitivity Hierarchy": (270, 410),
    "Score Rules": (490, 320),
    "Hide Rules": (700, 510),
    "Evaluate Hiding": (930, 600),
}


def build_workflow(workflow: Workflow) -> None:
    workflow.add_node("File", (70, 100), FILE_A, **build_file_settings("data/clinic.csv"))
    secrets = "\n".join(TYPED_SECRETS)
    workflow.add_node(
        "Hide Rules", (400, 100), HIDE_A, secrets=secrets, **build_threshold_settings(3, 60)
    )
    workflow.add_node("Save Release", (730, 100))
    workflow.add_proposed_link(FILE_A, HIDE_A)
    workflow.add_proposed_link(HIDE_A, "Save Release")
    workflow.add_note(
        (10, 10), 250, "A1. A clinic's 2,000 visits (synthetic). Double-click a widget to open it."
    )
    workflow.add_note((310, 10), 220, "A2. Pick or type the secrets, and read what was done.")
    workflow.add_note(
        (640, 10),
        260,
        "A3. Save the release, with a note for its recipient. That is the whole job.",
    )

    add_clinic(workflow)
    add_hiding_pipeline(workflow, "File", load_clinic_hierarchy(), 3, 60)
    for title, position in POSITIONS.items():
        workflow.nodes[title].position = position
    workflow.add_node("Save Data", (930, 420), **build_save_settings())
    workflow.add_link("Hide Rules", "Sanitized Data", "Save Data", "Data")
    workflow.add_note((170, 205), 240, "B1. Secrets unknown? Mine the rules, as a recipient could.")
    workflow.add_note((200, 462), 180, "B2. Rate what is sensitive, from 0 to 10.")
    workflow.add_note((430, 235), 200, "B3. See which rules the ratings touch, and why.")
    workflow.add_note((640, 375), 200, "B4. Make a table that no longer shows them.")
    workflow.add_arrow((712, 420), (703, 475))
    workflow.add_note((830, 655), 200, "B5. Check what it cost.")
    workflow.add_note((850, 325), 180, "B6. Save the release. Hand out nothing else.")


def _compute_depression_shares(table: Table) -> tuple[float, float]:
    """Return the share of depression among the unemployed, and among all rows."""
    is_unemployed, has_depression = (
        table.get_column(name) == table.domain[name].to_val(value)
        for name, value in (("work", "Unemployed"), ("diagnosis", "Depression"))
    )
    return has_depression[is_unemployed].mean(), has_depression.mean()


def _iterate_typed_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    data, release = run.get_output("File", "Data"), run.get_output(HIDE_A, "Sanitized Data")
    (share, base_rate), (share_after, base_rate_after) = map(
        _compute_depression_shares, (data, release)
    )
    assert "Chlamydia" not in release.domain["diagnosis"].values
    assert abs(share_after - base_rate_after) < 0.05 < share - base_rate
    yield (
        f"Part A. Open {HIDE_A}. It has two secrets: a value and a rule. What does the tab Secrets "
        "say about each, in the original and in the release?",
        f"No row of the release has Chlamydia. In the original, {share:.0%} of the unemployed have "
        f"depression, against {base_rate:.0%} of all patients, which is significant. In the "
        "release the unemployed have it about as often as everyone else, so it is not significant.",
    )

    assert run.get_widget("Save Release").preview.file.provenance.has_false_cells
    yield (
        "Open Save Release, and read the note for the recipient. What does it warn of, and what "
        "does it keep to itself?",
        "It says that the data was modified and that some cells may be false. It names no secret "
        "and no edited column, since that would tell the recipient where to look.",
    )


def iterate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    yield from _iterate_typed_questions(run)
    left, right = "district=Harbour, work=Night shifts", "diagnosis=Alcohol dependence"
    rules = run.get_output("Association Rules", "Rules")
    rule = find_rule(rules, left, right)
    yield (
        "Part B. Open Association Rules. Each line is a rule: visits with the values on its left "
        "tend to have those on its right too. How many rules are there? "
        "Now open Score Rules, type Harbour "
        f"in its filter, and find `{left} → {right}`. What does its confidence mean, and whom "
        "could the rule harm?",
        f"There are {len(rules):,} rules. Of the visits by night workers from Harbour, "
        f"{float(rule['Confidence']):.0%} were for alcohol dependence. The rule could harm every "
        "night worker there, including those who are not in the table.",
    )

    hierarchy = run.get_output("Sensitivity Hierarchy", "Hierarchy")
    (item,) = (node.item for node in hierarchy.nodes if node.value == "Alcohol dependence")
    privacy, privacy_path = hierarchy.get_rating_source(item, "Privacy")
    ethics, ethics_path = hierarchy.get_rating_source(item, "Ethics")
    yield (
        "Open Sensitivity Hierarchy. Nobody rated Alcohol dependence itself. What are its two "
        "ratings, and where does each come from?",
        f"Its Privacy rating is {privacy:g}, from the group {privacy_path[-1]}, and its Ethics "
        f"rating is {ethics:g}, from the group {ethics_path[-1]}. A value takes each rating from "
        "the nearest group that has one.",
    )

    data, release = run.get_output("File", "Data"), run.get_output("Hide Rules", "Sanitized Data")
    missing = {
        column.name: set(column.values) - set(release.domain[column.name].values)
        for column in data.domain.attributes
    }
    assert missing.pop("diagnosis") == RATED_DIAGNOSES
    assert missing.pop("treatment") == {"Counselling"} and not any(missing.values())
    yield (
        "Score Rules calls a rule sensitive if it scores 7 or more. How many rules are sensitive? "
        "Open Hide Rules, and look at the tab Secrets. Which values are missing from its "
        "release?",
        f"{count_rows(run, 'Score Rules')} rules are sensitive. No row of the release has one "
        f"of the four diagnoses that are rated 7 or more: {', '.join(sorted(RATED_DIAGNOSES))}. "
        "The treatment Counselling is missing too.",
    )

    diagnoses = np.array(data.domain["diagnosis"].values)[data.get_column("diagnosis").astype(int)]
    has_counselling = data.get_column("treatment") == data.domain["treatment"].to_val("Counselling")
    assert set(diagnoses[has_counselling]) <= RATED_DIAGNOSES
    yield (
        "Counselling is rated only 6. Why was it removed all the same?",
        f"All {has_counselling.sum()} patients who get counselling have one of the secret "
        "diagnoses, so the treatment would give them away. Such a value is called a proxy.",
    )

    assert len(release) == len(data) and not np.isnan(release.X).any()
    yield (
        "Were any rows removed, or any cells left blank? What happened to those patients' rows "
        "instead, and why?",
        f"The release still has {len(release):,} rows, and no blanks. Each of those rows took its "
        "diagnosis from another patient, along with any other values needed to keep the row "
        "plausible. A blank would show exactly which patients have something to hide.",
    )

    (result,) = get_scores(run)
    assert result["Privacy level"] == 1 and result["False findings"] == 0
    assert result["Misses cost"] < 0.1 and result["Artifactual patterns"] < 0.1
    yield (
        "Open Evaluate Hiding, which tries to recover the secrets as a recipient would. What is "
        "the privacy level? What do the lost rules and the ghost rules tell you?",
        "The privacy level is 100%: no check brings a secret back. The other two are the price. "
        "Lost rules are harmless rules that can no longer be mined, and ghost rules reach the "
        "thresholds only in the release. Here each kind is less than a tenth of the rules.",
    )

    yield (
        "May the clinic now call the table anonymous? What should it tell the research group?",
        "No. Most cells are still true, so someone who knows a patient may still find that "
        "patient's row. Lesson 6 deals with that. The clinic should say that some values were "
        "replaced, so that nobody uses a row to judge a person.",
    )


LESSON = Lesson(
    "1-clinic", "Find and hide sensitive rules", INTRODUCTION, build_workflow, iterate_questions
)
