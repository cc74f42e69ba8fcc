import subprocess
from dataclasses import replace

import pytest
from Orange.data import Table
from support.shop import build_shop, pick_rules

from orangecontrib.privacy import PrivacyError, compare, evaluate, hide, mine
from orangecontrib.privacy.core.hiding.registry import METHODS
from orangecontrib.privacy.core.mining.lattice import Lattice

THRESHOLDS = {"support": 0.1, "confidence": 0.7}


def run_comparison(*methods, **options):
    defaults = {"checks": False, "memory": False}
    return compare(
        build_shop(), pick_rules(build_shop()), methods=methods, **THRESHOLDS, **defaults | options
    )


def test_all_methods_get_what_hide_and_evaluate_give():
    data, rules = build_shop(), pick_rules(build_shop())
    scores = compare(data, rules, **THRESHOLDS).scores
    assert len(scores) == 9
    for method, row in (("gih", 2), ("iga", 8)):
        alone = evaluate(
            data, hide(data, rules, method=method, **THRESHOLDS).data, rules, **THRESHOLDS
        )
        assert scores[row]["Misses cost"] == alone.misses_cost
        assert scores[row]["Privacy level"] == alone.privacy_level
    assert (scores.get_column("Time (s)") > 0).all()
    assert (scores.get_column("Peak memory (MB)") > 0).all()


def test_the_original_is_mined_once(monkeypatch):
    data, rules, mined, build = build_shop(), pick_rules(build_shop()), [], Lattice.__init__

    def record_mining(self, transactions, *args, **kwargs):
        mined.append(transactions.matrix.nnz)
        build(self, transactions, *args, **kwargs)

    monkeypatch.setattr(Lattice, "__init__", record_mining)
    compare(data, rules, methods=["gih", "iga", "naive"], checks=False, **THRESHOLDS)
    assert mined.count(data.X.nnz) == 1


@pytest.mark.parametrize("error", [PrivacyError("No way."), MemoryError(), IndexError("bug")])
def test_one_failure_does_not_stop_the_others(monkeypatch, error):
    def raise_error(*_):
        raise error

    monkeypatch.setitem(METHODS, "gih", replace(METHODS["gih"], run=raise_error))
    with pytest.warns(UserWarning, match="GIH: "):
        result = run_comparison("gih", "iga")
    assert result.trials["gih"].error and result.trials["gih"].release is None
    assert list(result.scores.get_column("Method")) == ["IGA"]


def test_cancelling_is_not_taken_for_a_failure():
    def cancel_task(done):
        if done > 0.1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_comparison("gih", progress=cancel_task)


def test_cancelling_ends_the_process_that_traces_memory(monkeypatch):
    children, start = [], subprocess.Popen

    def start_sleeping_process(command, **options):
        children.append(start([command[0], "-c", "import time; time.sleep(600)"], **options))
        return children[-1]

    def cancel_task(_done):
        if children:
            raise InterruptedError

    monkeypatch.setattr(subprocess, "Popen", start_sleeping_process)
    with pytest.raises(InterruptedError):
        run_comparison("gih", memory=True, progress=cancel_task)
    assert children[0].returncode not in (None, 0)


def test_samples_of_rows_take_numeric_columns_along():
    data = Table("heart_disease")
    result = compare(data, mine(data, 0.2, 0.8)[:3], methods=["least-damage"], memory=False)
    ((_, trial),) = result.curve("rows", values=[150], memory=True)
    assert not trial.error and trial.megabytes > 0


def test_curves_vary_one_thing_for_the_methods_that_depend_on_it():
    result = run_comparison("gih", "minfia")

    def get_edit_counts(parameter, method):
        points = [(x, t) for x, t in result.curve(parameter) if t.method == method]
        return {x: trial.value("edits") for x, trial in points}

    assert not get_edit_counts("margin", "minfia") and not get_edit_counts("disclosure", "gih")
    by_margin = get_edit_counts("margin", "gih")
    assert by_margin[0] < by_margin[0.1] == result.trials["gih"].value("edits") < by_margin[0.3]
    assert get_edit_counts("disclosure", "minfia")[1] == 0
    for parameter, values in (("rules", [1, 2, 3]), ("rows", [60, 120, 180, 240, 300])):
        curve = get_edit_counts(parameter, "minfia")
        assert list(curve) == values
        assert 0 < curve[values[0]] < curve[values[-1]] == result.trials["minfia"].value("edits")


def test_unknown_names_are_refused():
    with pytest.raises(PrivacyError, match='Unknown method "fia"'):
        run_comparison("fia")
    with pytest.raises(PrivacyError, match='Unknown curve "psi"'):
        next(run_comparison("gih").curve("psi"))
