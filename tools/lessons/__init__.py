"""The lessons. Each module defines a `LESSON`, which generates a workflow and two pages."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from textwrap import dedent, fill
from typing import Any

from .. import DOC, TUTORIALS
from ..headless import WorkflowRun, run_workflow
from ..workflow import Workflow

_GENERATED_NOTICE = "<!-- Made by `make lessons` from tools/lessons. -->"


@dataclass(frozen=True)
class Lesson:
    """A workflow with an exercise.

    `build` adds the nodes and links. `questions` yields (question, answer) pairs; it reads the
    figures from the running workflow, and asserts the answer's other claims.

    Answers state the optimizer's results as ranges, because the exact figures can differ between
    platforms and library versions.
    """

    name: str
    title: str
    introduction: str
    build: Callable[[Workflow], None]
    questions: Callable[[WorkflowRun], Iterable[tuple[str, str]]]

    @property
    def path(self) -> Path:
        return TUTORIALS / f"{self.name}.ows"

    @property
    def full_title(self) -> str:
        return f"Privacy {self.name.partition('-')[0]}: {self.title}"

    def build_workflow(self) -> Workflow:
        paragraphs = (" ".join(part.split()) for part in self.introduction.split("\n\n"))
        hint = "For the exercise, press F1 on a Privacy widget and look under Lessons."
        workflow = Workflow(self.full_title, "\n\n".join([*paragraphs, hint]))
        self.build(workflow)
        return workflow

    def run_with_settings(
        self, changes: dict[str, dict[str, Any]]
    ) -> AbstractContextManager[WorkflowRun]:
        """Run the workflow with `changes` to its settings, by node title."""
        return run_workflow(self.path, changes)

    def render_pages(self, run: WorkflowRun) -> dict[Path, str]:
        """Return the Markdown of the exercise page and of the answer page, by path."""
        questions, answers = zip(*self.questions(run), strict=True)
        exercise = [
            f"# {self.title}",
            _GENERATED_NOTICE,
            f"Open **{self.full_title}** under Help > Example Workflows.",
            dedent(self.introduction).strip(),
            f"![The workflow](images/{self.name}.png)",
            "## Questions",
            _format_numbered_list(questions),
        ]
        answer_page = [
            f"# Answers: {self.title}",
            _GENERATED_NOTICE,
            f"For the teacher. These go with [the exercise](../{self.name}.md).",
            _format_numbered_list(answers),
        ]
        return {
            DOC / "lessons" / f"{self.name}.md": "\n\n".join(exercise) + "\n",
            DOC / "lessons" / "answers" / f"{self.name}.md": "\n\n".join(answer_page) + "\n",
        }


def load_lessons() -> list[Lesson]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    lessons = [import_module(f"{__name__}.{name}").LESSON for name in names]
    return sorted(lessons, key=lambda lesson: lesson.name)


def _format_numbered_list(texts: Iterable[str]) -> str:
    return "\n".join(
        fill(f"{number}. {text}", 100, subsequent_indent="   ", break_on_hyphens=False)
        for number, text in enumerate(texts, 1)
    )
