import pytest

from orangecontrib.privacy.widgets.owminerules import OWMineRules
from tools import TUTORIALS, synthetic
from tools.headless import run_workflow
from tools.lessons import load_lessons


@pytest.mark.parametrize("lesson", load_lessons(), ids=lambda lesson: lesson.name)
def test_lesson_runs_unattended_and_matches_its_pages(lesson):
    files = sorted(TUTORIALS.rglob("*.*sv"))
    with run_workflow(lesson.path) as run:
        assert run.list_messages() == []
        assert run.scheme.annotations
        for path, text in lesson.render_pages(run).items():
            assert path.read_text(encoding="utf-8") == text, "Run `make lessons`."
    assert sorted(TUTORIALS.rglob("*.*sv")) == files


def test_lessons_ignore_the_users_stored_defaults(monkeypatch):
    settings = OWMineRules.settingsHandler.provider.settings
    monkeypatch.setattr(settings["auto_commit"], "default", False)
    with run_workflow(TUTORIALS / "3-functions.ows") as run:
        assert run.get_widget("Mine Rules").auto_commit


def test_every_workflow_has_an_exercise():
    assert sorted(TUTORIALS.glob("*.ows")) == [lesson.path for lesson in load_lessons()]


def test_lesson_data_is_reproducible(tmp_path):
    synthetic.write_datasets(tmp_path)
    for path in tmp_path.iterdir():
        assert path.read_bytes() == (synthetic.DATA / path.name).read_bytes()
