"""python -m tools.lessons [NAME ...] writes the workflows and pages of all or some lessons."""

import os
import sys

from ..headless import run_workflow
from ..temporary_settings import use_temporary_settings
from . import load_lessons

os.environ["QT_QPA_PLATFORM"] = "offscreen"
use_temporary_settings()
for lesson in load_lessons():
    if lesson.name in sys.argv[1:] or not sys.argv[1:]:
        with run_workflow(lesson.build_workflow().save(lesson.path)) as run:
            print(lesson.name, *run.list_messages(), sep="\n  ")
            for path, text in lesson.render_pages(run).items():
                path.write_text(text, encoding="utf-8")
