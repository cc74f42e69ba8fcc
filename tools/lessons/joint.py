"""Lesson 9: a clinic and an employer find rules across their tables without sharing rows.

python -m tools.lessons.joint writes the lesson's two synthetic tables.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ..headless import WorkflowRun
from ..synthetic import DATA
from ..workflow import Workflow, build_file_settings
from . import Lesson
from ._common import find_rule

STORY = """
A clinic and an employer hold different columns about many of the same people. Both tables are
synthetic. Does the work make people ill? Neither side may show its rows to the other.

The two sides take turns to exchange four files: one side saves a file, and the other opens it.
Play both sides on this canvas, or play one side each on two computers and send the files by e-mail.
The encryption is real.
"""

CLINIC, EMPLOYER = "Clinic", "Employer"
THRESHOLDS = {"support": 10.0, "confidence": 60.0}


def write_tables(output_directory: Path) -> None:
    """Write two tables with 1,000 common ids, in which night work goes with poor sleep."""
    random, patients, employees = Random(2002), [], []
    for number in range(1300):
        shift = random.choices(["Day", "Night"], [7, 3])[0]
        site = random.choices(["Office", "Warehouse"], [1, 9] if shift == "Night" else [6, 4])[0]
        contract = random.choices(["Permanent", "Temporary"], [6, 4])[0]
        sleep = "Poor" if random.random() < (0.75 if shift == "Night" else 0.15) else "Good"
        pressure = "High" if random.random() < (0.5 if sleep == "Poor" else 0.25) else "Normal"
        age = random.choice(["18-39", "40-64"])
        if number < 1200:
            patients.append([f"P{number:04d}", age, sleep, pressure])
        if number >= 200:
            employees.append([f"P{number:04d}", shift, site, contract])
    for name, header, rows in (
        ("joint-clinic.csv", ["id", "age", "sleep", "blood pressure"], patients),
        ("joint-employer.csv", ["id", "shift", "site", "contract"], employees),
    ):
        random.shuffle(rows)
        with open(output_directory / name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *rows])


def build_workflow(flow: Workflow) -> None:
    for party, y, other_y in ((CLINIC, 230, 100), (EMPLOYER, 390, 520)):
        source, own_rules = f"{party}'s table", f"{party} alone"
        flow.add_node(
            "File", (110, y), source, **build_file_settings(f"data/joint-{party.lower()}.csv")
        )
        flow.add_node("Joint Mining", (400, y), party, id_column="id", **THRESHOLDS)
        flow.add_node("Mine Rules", (400, other_y), own_rules, **THRESHOLDS)
        flow.add_link(source, "Data", party)
        flow.add_link(source, "Data", own_rules)
    flow.add_note((490, 80), 320, "Each side's own table has only rules about its own columns.")
    flow.add_note((490, 200), 320, "Start here: save an invitation, and open it in Employer.")
    flow.add_note((490, 360), 320, "No link joins the two sides. Only the files pass between them.")


def exchange_files(run: WorkflowRun, directory: Path) -> None:
    """Play both sides, and leave each finished."""
    parties = run.get_widget(CLINIC), run.get_widget(EMPLOYER)
    for index in range(4):
        path = str(directory / f"{index + 1}.joint")
        parties[index % 2].save_message(path)
        run.wait_until_idle()
        parties[(index + 1) % 2].open_message(path)
        run.wait_until_idle()


def generate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    patients, employees = (
        run.get_output(f"{party}'s table", "Data") for party in (CLINIC, EMPLOYER)
    )
    poor_share = (patients.get_column("sleep") == patients.domain["sleep"].to_val("Poor")).mean()
    assert "sleep=Poor" not in run.get_output(f"{CLINIC} alone", "Rules").get_column("Consequent")
    yield (
        f"Open **{CLINIC} alone** and **{EMPLOYER} alone**. Does any rule explain poor sleep?",
        f"No. The clinic knows that {poor_share:.0%} of its patients sleep poorly, but no rule "
        "leads to it. The employer's table says nothing about sleep.",
    )

    with TemporaryDirectory() as directory:
        exchange_files(run, Path(directory))
    miner, rules = run.get_widget(CLINIC).snapshot.miner, run.get_output(CLINIC, "Rules")
    assert (rules.X == run.get_output(EMPLOYER, "Rules").X).all()
    yield (
        f"In **{CLINIC}**, save an invitation. Open it in **{EMPLOYER}** with Open Received File, "
        "and save the reply. Go on until both sides are finished. How many people are in both "
        "tables, and do both sides get the same rules?",
        f"{miner.row_count + miner.excluded_count:,} of the {len(patients):,} patients and "
        f"{len(employees):,} employees. Both sides get the same {len(rules)} rules.",
    )

    rule = find_rule(rules, "shift=Night", "sleep=Poor")
    assert rule is not None
    yield (
        "Type “sleep=Poor” into the filter. Which is the simplest rule that explains poor sleep?",
        f"shift=Night → sleep=Poor, with a confidence of {float(rule['Confidence']):.0%} and a "
        f"lift of {float(rule['Lift']):.1f}. It needs a column from each table.",
    )
    yield (
        "Before each file is saved, the widget says what the other side will learn. Which side "
        "learns who is in both tables? Why should the clinic be the one that invites?",
        "The side that invites learns which of its ids the other side has. If the employer "
        "invited, it would learn which of its employees are patients of the clinic.",
    )
    yield (
        "Open file 2 in a text editor. Can you find an id, or the word Night? Then open file 4. "
        "Why is it no harm to either side that this one can be read?",
        "File 2 has neither: its ids are blinded and its rows are encrypted. File 4 has only the "
        "frequent itemsets and their counts, which both sides set out to share. An outsider "
        "could read them too, so send the files as you would send the rules.",
    )
    yield (
        "The employer knows who works at night. What can it now guess about one of those "
        "people? Did the encryption fail?",
        "That the person probably sleeps poorly. The encryption hides the rows, but not what the "
        "rules imply. To keep a value out of the rules, the clinic rates it in Sensitivity "
        "Hierarchy and connects that to Joint Mining before the run.",
    )


LESSON = Lesson(
    "9-joint-mining", "Mine two tables jointly", STORY, build_workflow, generate_questions
)

if __name__ == "__main__":
    write_tables(DATA)
