"""CR2 (Saygin, Verykios and Clifton 2001): lower the minimum confidence by the antecedent."""

import numpy as np

from ....utils.errors import PrivacyError
from ....utils.progress import Progress
from ...edits import Edits
from ...problem import HidingProblem
from .adapter import build_method
from .confidence import GUARANTEE, find_violations, iterate_sides
from .editor import PatternEditor


def sanitize_data(problem: HidingProblem, progress: Progress) -> Edits:
    editor, sensitive = PatternEditor(problem), problem.sensitive
    numerator, denominator = problem.target.confidence_ratio
    has_too_few_rows = False
    for left, right in iterate_sides(problem, progress):
        may_have_left, has_right = editor.find_possible_rows(left), editor.find_certain_rows(right)
        count = np.count_nonzero(editor.find_certain_rows(left) & has_right)
        needed_count = count * denominator // numerator + 1 - np.count_nonzero(may_have_left)
        if count and needed_count > 0:
            rows = np.flatnonzero(~may_have_left & ~has_right)
            has_too_few_rows |= len(rows) < int(needed_count)
            overlap = np.sum([editor.find_certain_rows(i)[rows] for i in left[:, None]], axis=0)
            selected = rows[np.argsort(-overlap, kind="stable")[:needed_count]]
            for item in left:
                editor.make_item_possible(selected, item)
    edits = editor.get_edits()
    if has_too_few_rows:
        # Blanks made for later rules may have made up for the rows that an earlier one lacked.
        failed = sensitive[find_violations(problem, edits.apply(problem.data))]
        if len(failed):
            raise PrivacyError(
                f"CR2 cannot hide {len(failed):,} of the {len(sensitive):,} rules, such as "
                f"{failed[:1].labels()[0]}: too few rows lack the consequent. "
                "Lower the margin, or choose another method."
            )
    return edits


METHOD = build_method(
    "CR2",
    sanitize_data,
    find_violations,
    "margin",
    GUARANTEE,
    exposes="It only makes the antecedent look possible in more rows. "
    "A miner that reads unknown as absent, as Associate does, still finds the rules.",
)
