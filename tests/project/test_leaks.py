"""Saved files must not leak the original. Every string that must be absent contains SECRET."""

import pickle
import threading
import zipfile
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtTest import QTest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Discretize
from Orange.preprocess.impute import Model
from Orange.regression import KNNRegressionLearner
from orangecanvas.scheme.readwrite import PickleFallback
from orangecanvas.utils import name_lookup
from support.shop import build_clinic, build_shop, pick_rules

from orangecontrib.privacy import anonymize, hide, randomize, write_baskets
from orangecontrib.privacy.scripting.hiding_job import HidingJob
from orangecontrib.privacy.tables.data import build_basket_table
from tools import ROOT, TUTORIALS
from tools.headless import run_workflow
from tools.workflow import get_registry

RAW_INCOMES = 1234.56789 + np.arange(120) * 0.731
EVERY_WIDGET = ROOT / "tests" / "fixtures" / "0.1.0" / "every-widget.ows"

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Too few baskets")


def add_secret_annotations(table):
    table.name, table.attributes = "SECRET name", {"SECRET origin": "SECRET path"}
    for variable in (*table.domain.variables, *table.domain.metas):
        variable.attributes["Group"] = "SECRET note"
    return table


@cache
def build_patient_table():
    """Return a discretized table with an unused value, imputed by a model that stores raw rows."""
    base = build_clinic(len(RAW_INCOMES))
    columns = [DiscreteVariable(v.name, [*v.values, "SECRET value"]) for v in base.domain]
    numbers = [ContinuousVariable("income"), ContinuousVariable("SECRET column")]
    cells = np.column_stack([base.X, RAW_INCOMES, RAW_INCOMES[::-1]])
    cells[3, 4] = np.nan
    raw = Table.from_numpy(Domain([*columns, *numbers]), cells)
    imputed = raw.transform(Domain([*columns, Model(KNNRegressionLearner())(raw, numbers[0])]))
    return add_secret_annotations(Discretize()(imputed))


@cache
def build_secret_baskets():
    matrix = np.column_stack([build_shop().X.toarray() > 0, np.zeros(300, bool)])
    return add_secret_annotations(
        build_basket_table([*(v.name for v in build_shop().domain), "SECRET item"], matrix)
    )


def add_secret_ids(table):
    names = np.array([[f"SECRET {index}"] for index in range(len(table))], dtype=object)
    domain = Domain(table.domain.attributes, metas=[StringVariable("id")])
    return add_secret_annotations(Table.from_numpy(domain, table.X, metas=names))


def hide_first_rule(data, **options):
    return hide(data, pick_rules(data)[:1], support=0.1, confidence=0.7, **options).data


TABLES = {
    "default method": lambda: hide_first_rule(build_patient_table()),
    "default method, with ids": lambda: hide_first_rule(add_secret_ids(build_patient_table())),
    "true cells": lambda: hide_first_rule(build_patient_table(), allow_false_cells=False),
    "replaced": lambda: hide_first_rule(build_patient_table(), edit="replace"),
    "blanked": lambda: hide_first_rule(build_patient_table(), edit="blank"),
    "rows removed": lambda: hide_first_rule(build_patient_table(), edit="remove-rows"),
    "published method": lambda: hide_first_rule(build_patient_table(), method="gih"),
    "nothing hidden": lambda: (
        hide(
            build_patient_table(),
            pick_rules(build_patient_table())[:0],
            support=0.5,
            confidence=0.9,
        ).data
    ),
    "anonymized": lambda: (
        anonymize(add_secret_ids(build_patient_table()), ["town", "income"], 3).data
    ),
}
BASKETS = {
    "default method": lambda: hide_first_rule(build_secret_baskets()),
    "items removed": lambda: hide_first_rule(build_secret_baskets(), method="least-damage"),
    "published method": lambda: hide_first_rule(build_secret_baskets(), method="iga"),
    "randomized baskets": lambda: randomize(add_secret_ids(build_secret_baskets()), 0.9).data,
    "randomized table": lambda: randomize(add_secret_ids(build_patient_table()), 0.9).data,
}


def assert_no_secret(directory):
    paths = list(directory.iterdir())
    assert paths
    for path in paths:
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert b"SECRET" not in content, path.name
        assert not [
            x for x in RAW_INCOMES if x.tobytes() in content or repr(float(x)).encode() in content
        ]


def assert_clean_pickle(release, original, directory):
    release.save(str(directory / "release.pkl"))
    loaded = pickle.loads((directory / "release.pkl").read_bytes())
    assert not np.isin(loaded.ids, original.ids).any()
    assert all(v.compute_value is None for v in (*loaded.domain.variables, *loaded.domain.metas))
    assert_no_secret(directory)


@pytest.mark.parametrize("source", [build_patient_table, build_secret_baskets])
def test_search_detects_the_leaks_of_a_plain_copy(source, tmp_path):
    source().copy().save(str(tmp_path / "copy.pkl"))
    with pytest.raises(AssertionError):
        assert_no_secret(tmp_path)
    assert (RAW_INCOMES[0].tobytes() in (tmp_path / "copy.pkl").read_bytes()) == (
        source is build_patient_table
    )


@pytest.mark.parametrize("kind", TABLES)
def test_saved_table_has_no_secret(kind, tmp_path):
    release = TABLES[kind]()
    for suffix in ("csv", "tab", "xlsx"):
        release.save(str(tmp_path / f"release.{suffix}"))
    assert_clean_pickle(release, build_patient_table(), tmp_path)


@pytest.mark.parametrize("kind", BASKETS)
def test_saved_baskets_have_no_secret(kind, tmp_path):
    release = BASKETS[kind]()
    for shape in ("lines", "long", "joined", "wide"):
        for suffix in ("csv", "xlsx"):
            write_baskets(add_secret_ids(release[:]), tmp_path / f"{shape}.{suffix}", shape=shape)
    assert_clean_pickle(BASKETS[kind](), build_secret_baskets(), tmp_path)


def test_saved_workflow_contains_no_input_data(tmp_path):
    secret = Table(str(EVERY_WIDGET.with_name("clinic.csv")))
    columns = [
        DiscreteVariable(f"SECRET {v.name}", [f"SECRET {value}" for value in v.values])
        for v in secret.domain.attributes
    ]
    secret = add_secret_annotations(Table.from_numpy(Domain(columns), secret.X))
    with run_workflow(EVERY_WIDGET) as run:
        run.get_widget("File").Outputs.data.send(secret)
        run.get_widget("Baskets").Outputs.baskets.send(add_secret_ids(build_secret_baskets()))
        run.wait_until_idle()
        assert "SECRET" in run.get_output("Mine Rules", "Rules").metas[0, 0]
        run.scheme.sync_node_properties()
        with open(tmp_path / "saved.ows", "wb") as file:
            run.scheme.save_to(file, pickle_fallback=PickleFallback.RESTRICTED)
    assert_no_secret(tmp_path)
    pickle_count = (tmp_path / "saved.ows").read_text("utf-8").count('format="pickle"')
    assert pickle_count <= 1, "Only File may store a pickle."


def test_stored_defaults_contain_no_data_and_no_privacy_parameters():
    harmless = {
        "": "auto_apply auto_commit auto_send controlAreaVisible savedWidgetGeometry encoding",
        "Mine Rules": "support confidence use_top_confidence top_confidence",
        "Compare Methods": "methods measure memory",
        "Rule Map": "view fold order n_drawn",
        "Calibrate Scoring": "n_questions pool",
        "K-Anonymity": "max_suppressed use_diversity diversity",
        "Randomize Items": "drop_rare cutoff rho keep",  # Used only with `manual`.
        "Save Release": "filter shape stored_path",
    }
    for description in get_registry().widgets("Privacy"):
        settings = name_lookup(description.qualified_name).settingsHandler.provider
        inherited = {name for name, setting in settings.settings.items() if not setting.schema_only}
        assert inherited <= {*harmless[""].split(), *harmless.get(description.name, "").split()}


def test_save_data_input_is_cleared_during_recomputation():
    resume, build_release = threading.Event(), HidingJob.build_release

    def block_until_resumed(*args):
        resume.wait(60)
        return build_release(*args)

    with run_workflow(TUTORIALS / "1-clinic.ows", {"Hide Rules": {"method": "gih"}}) as run:
        saver = run.get_widget("Save Data")
        assert saver.data is not None
        with patch.object(HidingJob, "build_release", block_until_resumed):
            run.get_widget("Hide Rules").controls.margin.setValue(30)
            for _ in range(100):
                QTest.qWait(50 * (saver.data is not None))
            data_during_task = saver.data
            resume.set()
            run.wait_until_idle()
        assert data_during_task is None
        assert saver.data is run.get_output("Hide Rules", "Sanitized Data") is not None
