"""Reader and writer of questionnaire spreadsheets: a row per question, a column per respondent."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import nan
from pathlib import Path

from ..core.data.transactions import Item
from ..core.hierarchy.tree import DIMENSIONS
from ..core.scoring.calibration.survey import Question, Questionnaire, Response, list_question_items
from ..core.utils.errors import PrivacyError
from ..core.utils.names import fold_name
from ..core.utils.progress import Progress
from ..tables.cells import normalize_text
from .ratings import parse_rating, prefix_row_number
from .saving import write_rows
from .sheets import FilePath, Row, read_rows

MAX_BYTES = 20_000_000
MAX_ROWS, MAX_RESPONDENTS = 5_000, 2_000

# These names and patterns are compared with the result of `fold_name`.
_REQUIRED_COLUMNS = ("code", "dimension", "attribute", "question")
_ITEM_CODE = re.compile(r"i\d+")
_RULE_CODE = re.compile(r"(i\d+(?:\+i\d+)*)>(i\d+(?:\+i\d+)*)")
_IGNORED_LABEL = re.compile(r"(note|comment|remark|reason)s?|why|mean|average|median|total|sum|sd")
_SYNTHETIC_NAME = re.compile(r"synthetic\d*")


def write_questionnaire(
    path: FilePath, questionnaire: Questionnaire, responses: Sequence[Response]
) -> None:
    """Write `questionnaire` with a column per response, or with one empty column Rating."""
    dimension = questionnaire.dimension
    responses = responses or [Response("Rating", dimension)]
    answered_rules = [rule for response in responses for rule in response.rules]
    answered_items = [item for response in responses for item in response.items]
    questions = list(dict.fromkeys([*questionnaire.questions, *answered_rules]))
    items = sorted({*list_question_items(questions), *answered_items})
    codes = {item: f"I{number}" for number, item in enumerate(items, 1)}
    rows: list[list[str | float]] = [
        [f"{dimension}: how sensitive is each item and each rule? Rate from 0 (not at all) to 10."],
        ["Fill in your own copy of this file, or your own column with your name on top."],
        [],
        # Question is the last column, so that a spreadsheet shows its long text in full.
        ["Code", "Dimension", "Attribute", *(response.name for response in responses), "Question"],
    ]
    if any(response.synthetic for response in responses):
        rows.insert(0, ["The answers headed Synthetic were made by a program and not by people."])
    for item, code in codes.items():
        ratings = [response.items.get(item, nan) for response in responses]
        rows.append([code, dimension, item.attribute, *ratings, item.label])
    for question in questions:
        code = " > ".join("+".join(codes[item] for item in side) for side in question)
        left, right = (" and ".join(item.label for item in side) for side in question)
        ratings = [response.rules.get(question, nan) for response in responses]
        rows.append([code, dimension, "", *ratings, f"If {left}, then usually {right}"])
    write_rows(path, rows)


def read_responses(path: FilePath, encoding: str, progress: Progress) -> list[Response]:
    """Return a response per filled column. The column Rating is named after the file."""
    rows = read_rows(path, encoding=encoding, max_bytes=MAX_BYTES, progress=progress)
    try:
        return deduplicate_responses(_parse_responses(rows, Path(path).stem, progress))
    except PrivacyError as error:
        raise PrivacyError(f"{Path(path).name}: {error}") from None


def deduplicate_responses(responses: Sequence[Response]) -> list[Response]:
    """Drop exact duplicates, and append [2], [3], … to different responses with the same name."""
    unique: list[Response] = []
    by_name: dict[tuple[str, str], list[Response]] = {}
    for response in responses:
        name = re.sub(r" \[\d+\]$", "", response.name)
        seen = by_name.setdefault((fold_name(name), response.dimension), [])
        if not any(other.ratings == response.ratings for other in seen):
            seen.append(response)
            suffix = f" [{len(seen)}]" if len(seen) > 1 else ""
            unique.append(replace(response, name=name + suffix))
    return unique


def _parse_responses(rows: list[Row], default_name: str, progress: Progress) -> list[Response]:
    """Parse a sheet. `default_name` names the respondent whose column is headed Rating."""
    start = next((index for index, row in enumerate(rows[:50]) if _is_header(row)), None)
    if start is None:
        raise PrivacyError(
            "This is not a questionnaire, which has the columns Code, Dimension, Attribute "
            "and Question. Save one from Calibrate Scoring, and keep those columns."
        )
    header = [fold_name(cell) for cell in rows[start].cells]
    body = [row for row in rows[start + 1 :] if not _is_header(row)]
    respondents = {
        column: default_name if name == "rating" else normalize_text(rows[start].get_cell(column))
        for column, name in enumerate(header)
        if name and name not in _REQUIRED_COLUMNS and not _IGNORED_LABEL.fullmatch(name)
    }
    if len(body) > MAX_ROWS or len(respondents) > MAX_RESPONDENTS:
        raise PrivacyError(
            f"A file can have at most {MAX_ROWS:,} questions and {MAX_RESPONDENTS:,} people."
        )
    columns = [header.index(name) for name in _REQUIRED_COLUMNS]
    records = [(row, [row.get_cell(column) for column in columns]) for row in body]

    items: dict[str, Item] = {}
    for row, (code, _, attribute, text) in records:
        if _ITEM_CODE.fullmatch(fold_name(code)):
            with prefix_row_number(row.line):
                item = _parse_item(attribute, text)
                if items.setdefault(fold_name(code), item) != item:
                    raise PrivacyError(f"the code {code} is used for two different items.")

    dimension = ""
    ratings: dict[int, dict[Item | Question, float]] = {}  # by column index
    for row, (code, row_dimension, _, text) in records:
        progress(1)
        label = code or text
        if not label or _IGNORED_LABEL.fullmatch(fold_name(label)) or len(row.cells) == 1:
            continue  # a summary row or a comment
        with prefix_row_number(row.line):
            question = _parse_code(code, items)
            dimension = dimension or row_dimension
            if not row_dimension:
                raise PrivacyError("the cell under Dimension is empty.")
            if fold_name(row_dimension) != fold_name(dimension):
                raise PrivacyError(
                    f"the dimension is “{row_dimension[:40]}”, but earlier rows have "
                    f"“{dimension[:40]}”. A questionnaire must have one dimension."
                )
            for column, rating in _parse_ratings(row, respondents, header).items():
                if ratings.setdefault(column, {}).setdefault(question, rating) != rating:
                    name = respondents[column]
                    raise PrivacyError(f"{name} rated this differently in an earlier row.")
    if not ratings:
        raise PrivacyError("Nothing is rated yet. Type numbers from 0 to 10 under Rating.")
    dimension = {fold_name(name): name for name in DIMENSIONS}.get(fold_name(dimension), dimension)
    is_synthetic = [bool(_SYNTHETIC_NAME.fullmatch(name)) for name in header]
    return [
        Response.from_ratings(respondents[column], dimension, ratings[column], is_synthetic[column])
        for column in sorted(ratings)
    ]


def _is_header(row: Row) -> bool:
    return {fold_name(cell) for cell in row.cells if not cell.isdigit()} >= set(_REQUIRED_COLUMNS)


def _parse_item(attribute: str, label: str) -> Item:
    """Return the item for `label`, which is `attribute=value` unless `attribute` is empty."""
    if not label:
        raise PrivacyError("the item's name under Question is missing.")
    if not attribute:
        return Item("", label)
    for separator in re.finditer("=", label):
        if fold_name(label[: separator.start()]) == fold_name(attribute):
            return Item(attribute, label[separator.end() :])
    raise PrivacyError(f"“{label[:60]}” is not a value of the attribute “{attribute[:60]}”.")


def _parse_code(code: str, items: dict[str, Item]) -> Item | Question:
    """Return the item or the rule that `code` identifies. `items` is keyed by folded code."""
    if fold_name(code) in items:
        return items[fold_name(code)]
    if not (match := _RULE_CODE.fullmatch(fold_name(code))):
        raise PrivacyError(f"the code “{code[:40]}” is not of the form I1 or I1+I2 > I3.")
    try:
        left, right = ({items[key] for key in side.split("+")} for side in match.groups())
    except KeyError as error:
        raise PrivacyError(f"the row of the item {error.args[0].upper()} is missing.") from None
    return Question.from_sides(left, right)


def _parse_ratings(row: Row, respondents: dict[int, str], header: list[str]) -> dict[int, float]:
    """Return the non-blank ratings in `row`, by column index."""
    ratings = {}
    for column, cell in enumerate(row.cells):
        if column in respondents:
            try:
                rating = parse_rating(cell)
            except PrivacyError as error:
                raise PrivacyError(
                    f"under {respondents[column]}, {error} Head a column of remarks with Notes."
                ) from None
            if rating is not None:
                ratings[column] = rating
        # Column 0 is exempt, because pandas and R write row numbers there without a header.
        elif column and cell and (column >= len(header) or not header[column]):
            raise PrivacyError(
                f"“{cell[:40]}” is in a column without a header. Put the person's name on top."
            )
    return ratings
