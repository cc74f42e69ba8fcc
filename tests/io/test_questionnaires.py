import csv
from pathlib import Path

import pytest
from support.survey import QUESTIONNAIRE, build_response

from orangecontrib.privacy import PrivacyError, read_answers, save_questionnaire

FIXTURES = Path(__file__).parents[1] / "fixtures" / "0.1.0"
RESPONSES = [
    build_response("First"),
    build_response("Second", (2.5, 0), (10,)),
    build_response("Synthetic 1", synthetic=True),
]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_responses_round_trip_without_duplicates(tmp_path, suffix):
    path = tmp_path / f"answers{suffix}"
    save_questionnaire(QUESTIONNAIRE, path, RESPONSES)
    assert read_answers(path) == RESPONSES
    assert read_answers([path, path]) == RESPONSES


@pytest.mark.parametrize("name", ["questionnaire.csv", "questionnaire.xlsx"])
def test_files_of_the_first_release_are_read_completely(name):
    """The fixtures were written by release 0.1.0, and must never be regenerated."""
    assert read_answers(FIXTURES / name) == RESPONSES


def write_filled_csv(tmp_path, name, rating, transform=lambda rows: rows, separator=","):
    """Write a questionnaire with `rating` in every row, after applying `transform` to the rows."""
    path = tmp_path / f"{name}.csv"
    save_questionnaire(QUESTIONNAIRE, path)
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    for row in rows[4:]:
        row[3] = rating
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(transform(rows))
    return path


def test_reordered_rows_comments_and_decimal_commas_are_read(tmp_path):
    def rearrange_rows(rows):
        footer = ["Total", "", "", "45"], ["Thanks"]
        return [["My answers"], [cell.upper() for cell in rows[3]], [], *rows[:3:-1], *footer]

    paths = (
        write_filled_csv(tmp_path, "first", "7.5"),
        write_filled_csv(tmp_path, "second", " 7,5", rearrange_rows, ";"),
    )
    expected = [build_response(name, [7.5] * 3, [7.5] * 3) for name in ("first", "second")]
    assert read_answers(paths) == expected


@pytest.mark.parametrize(
    ("rating", "transform", "message"),
    [
        ("11", lambda rows: rows, r"a\.csv: Row 5: .*outside 0 to 10"),
        ("high", lambda rows: rows, "Row 5: .*“high” is not a number"),
        ("", lambda rows: rows, "Nothing is rated"),
        ("1", lambda rows: [*rows, ["I1", "Ethics", *rows[4][2:]]], "one dimension"),
        ("1", lambda rows: rows[4:], "not a questionnaire"),
        ("1", lambda rows: rows[:4] + rows[5:], "item I1 is missing"),
        ("1", lambda rows: [*rows, [*rows[4][:3], "2", rows[4][4]]], "differently"),
        ("1", lambda rows: [*rows[:-1], [*rows[-1], "4"]], "without a header"),
    ],
)
def test_invalid_file_raises_an_error_that_names_the_cause(tmp_path, rating, transform, message):
    with pytest.raises(PrivacyError, match=message):
        read_answers(write_filled_csv(tmp_path, "a", rating, transform))
