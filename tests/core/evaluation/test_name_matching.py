import pytest

from orangecontrib.privacy.core.evaluation.name_matching import match_names


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["Marital Status"], ["marital-status"], {"Marital Status": "marital-status"}),
        (["diagnosys", "age"], ["diagnosis", "age"], {"diagnosys": "diagnosis"}),
        (["yes", "YES"], ["yes"], {"YES": "yes"}),
        (["diagnosys", "diagnosis"], ["diagnosis"], {}),
        (["AB"], ["ab", "Ab"], {}),
        (["F33", "1", "12", ">50K"], ["F32", "-1", "1.2", "<=50K"], {}),
    ],
)
def test_only_unambiguous_spellings_are_matched(names, known, expected):
    assert match_names(names, known) == expected
