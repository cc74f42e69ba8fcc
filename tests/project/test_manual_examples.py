"""The Python examples and names of the current manual, and of the 0.2.0 manual, must work."""

import doctest
import inspect
import re
import shutil

import pytest
from Orange.data import Table

import orangecontrib.privacy as privacy
from tools import DOC, ROOT, TUTORIALS

CODE_BLOCK = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(DOC.rglob("*.md"))]
    if CODE_BLOCK.search(page.read_text(encoding="utf-8"))
]
PAGES_0_2_0 = sorted((ROOT / "tests" / "fixtures" / "0.2.0" / "manual").glob("*.md"))

# The parameters and attributes that the 0.2.0 manual names.
PARAMETERS_0_2_0 = {
    "anonymize": "k hierarchy sensitive diversity rules threshold support confidence progress",
    "compare": "methods progress",
    "draw_questionnaire": "size",
    "evaluate": "support confidence target progress",
    "hide": "hierarchy threshold function min_lift support confidence method edit margin "
    "specific_forms max_replaced disclosure seed progress",
    "matching_itemsets": "support",
    "mine": "support confidence hierarchy threshold min_lift stage top_confidence progress",
    "propose_thresholds": "data rules",
    "randomize": "breach method drop_rare seed progress",
    "read_baskets": "shape columns strict progress",
    "score": "function min_lift threshold progress",
    "synthetic_answers": "people noise seed",
    "write_baskets": "shape",
}
HIERARCHY_ATTRIBUTES_0_2_0 = """
    check from_arx from_file from_table merge save save_arx slips stand_ins to_table with_arx
    with_categories with_groups with_intervals with_prefixes with_ratings"""
EVALUATION_ATTRIBUTES_0_2_0 = """
    artifactual_patterns confidence_drift consequent_accuracy consequents content_dissimilarity
    edits ghost hiding_failure histogram_dissimilarity lost misses_cost model_accuracy
    not_applicable privacy_level recovered size_dissimilarity specific_forms still_minable
    support_drift threshold_drop verdict"""

# The examples call functions that warn by design, such as `randomize`.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def use_lesson_data(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TUTORIALS / "data", tmp_path / "data"))


def run_examples(page):
    """Run the code blocks of `page` in one namespace, and check the output of its doctests."""
    namespace = {}
    for block in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, namespace, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, clear_globs=False).failed
            namespace = test.globs
        else:
            exec(compile(block, str(page), "exec"), namespace)


def find_missing_attributes(instance, names):
    return [name for name in names.split() if not hasattr(instance, name)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_current_examples_run(page):
    run_examples(page)


@pytest.mark.parametrize("page", PAGES_0_2_0, ids=lambda page: page.name)
def test_examples_of_0_2_0_run(page):
    run_examples(page)


@pytest.mark.parametrize("name", PARAMETERS_0_2_0)
def test_parameters_of_0_2_0_exist(name):
    parameters = inspect.signature(getattr(privacy, name)).parameters
    assert parameters.keys() >= set(PARAMETERS_0_2_0[name].split())


def test_attributes_of_0_2_0_exist():
    assert find_missing_attributes(privacy.Hierarchy, HIERARCHY_ATTRIBUTES_0_2_0) == []
    data, thresholds = Table("clinic.csv"), {"support": 0.1, "confidence": 0.7}
    release = privacy.hide(data, privacy.mine(data, **thresholds)[:1], **thresholds)
    assert find_missing_attributes(release, "changes data hidden notes verdict") == []
    result = privacy.evaluate(data, release.data, release.hidden, **thresholds)
    assert find_missing_attributes(result, EVALUATION_ATTRIBUTES_0_2_0) == []
    assert len(result.recovery.drops) == 1
    assert privacy.anonymize(data, ["age", "sex"]).ranking.complete
    assert privacy.randomize(privacy.read_baskets("shop.csv"), breach=0.8).checked_support > 0
