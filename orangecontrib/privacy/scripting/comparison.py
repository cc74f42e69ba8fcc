"""`compare`: several hiding methods on the same secrets, measured alike."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any, Self

import numpy as np
from Orange.data import Table

from ..core.evaluation.evaluation import Evaluation
from ..core.hiding.options import HidingOptions
from ..core.hiding.problem import HidingProblem
from ..core.hiding.registry import METHODS, get_method
from ..core.mining.lattice import mine_rules
from ..core.rules.ruleset import Rules
from ..core.utils.errors import PrivacyError
from ..core.utils.progress import Progress, ignore_progress, scale_progress
from ..tables.evaluation import build_scores_table
from .evaluation import Evaluator
from .hiding import Secrets, create_job
from .memory import measure_peak_megabytes
from .release import Release, ReleaseBuilder

PARAMETERS = {
    "margin": "Margin",
    "disclosure": "Disclosure threshold ψ",
    "rules": "Number of sensitive rules",
    "rows": "Number of rows",
}
COSTS = {"seconds": "Time (s)", "megabytes": "Peak memory (MB)"}

_OPTION_VALUES = {"margin": [0, 0.05, 0.1, 0.2, 0.3], "disclosure": [0, 0.25, 0.5, 0.75, 1]}

type ProblemSource = Callable[[HidingOptions, Progress], HidingProblem]


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's release and its measures, or the `error` for which there are none.

    `seconds` and `megabytes` cover the method alone, without mining and evaluation.
    """

    method: str
    release: Release | None = None
    evaluation: Evaluation | None = None
    seconds: float | None = None
    megabytes: float | None = None
    error: str = ""

    def value(self, key: str) -> float | None:
        """Return a measure of the evaluation, "seconds" or "megabytes"."""
        if self.evaluation is None:
            return None
        return getattr(self if key in COSTS else self.evaluation, key)


class Comparison:
    """The result of `compare`. `get_problem` and `builder` are those of a `HidingJob`.

    Attributes
    ----------
    trials : dict of str to Trial
        By method: its `release`, `evaluation`, `seconds` and `megabytes`, or its `error`.
    scores : Table
        A row for each method that gave a release, and a column for each measure.
    """

    def __init__(
        self,
        get_problem: ProblemSource,
        builder: ReleaseBuilder,
        options: HidingOptions,
        checks: bool = True,
        progress: Progress = ignore_progress,
    ) -> None:
        self._get_problem, self._builder, self.options, self.checks = (
            get_problem,
            builder,
            options,
            checks,
        )
        self.trials: dict[str, Trial] = {}
        # Every method is evaluated against all the secrets, which only the default method hides.
        self._reference = get_problem(HidingOptions(), progress)

    @property
    def scores(self) -> Table:
        return build_trial_scores(list(self.trials.values()))

    def run_methods(
        self, methods: Sequence[str], progress: Progress = ignore_progress, memory: bool = True
    ) -> Iterator[Trial]:
        """Yield each method's trial, which runs once. With `memory`, each is yielded again."""
        for method in methods:
            get_method(method)
        bounds = np.linspace(0, 0.6 if memory else 1, len(methods) + 1)
        for index, method in enumerate(methods):
            if method not in self.trials:
                step = scale_progress(progress, bounds[index], bounds[index + 1])
                self.trials[method] = self._run_trial(replace(self.options, method=method), step)
            yield self.trials[method]
        if memory:
            trials = [self.trials[method] for method in methods]
            for trial in self._add_memory(trials, scale_progress(progress, bounds[-1], 1)):
                self.trials[trial.method] = trial
                yield trial

    def curve(
        self,
        parameter: str,
        methods: Sequence[str] | None = None,
        values: Sequence[float] | None = None,
        *,
        memory: bool = False,
        progress: Progress = ignore_progress,
    ) -> Iterator[tuple[float, Trial]]:
        """Yield each value of a parameter with each method's trial, which keeps no release.

        Parameters
        ----------
        parameter : str
            "margin", "disclosure", "rules" or "rows". Rules and rows are drawn at random, and
            each sample contains the smaller ones. A sample of rules has no other secrets.
        methods : sequence of str, optional
            By default, those compared. Any that ignores the parameter is left out.
        values : sequence of float, optional
            Shares for the first two parameters, and counts for the others. By default, five.
        memory : bool
            Whether to measure peak memory, for which each method runs again.
        """
        if parameter not in PARAMETERS:
            expected = ", ".join(PARAMETERS)
            raise PrivacyError(f'Unknown curve "{parameter}". Expected one of: {expected}.')
        methods = filter_affected_methods(
            parameter, list(self.trials) if methods is None else methods
        )
        if values is None:
            fifths = {-(-self._count_units(parameter) * fifth // 5) for fifth in range(1, 6)}
            values = _OPTION_VALUES.get(parameter) or sorted(fifths)
        for index, value in enumerate(values if methods else ()):
            step = scale_progress(progress, index / len(values), (index + 1) / len(values))
            varied, options = self, self.options
            if parameter in _OPTION_VALUES:
                options = replace(options, **{parameter: value})  # type: ignore[arg-type]
            elif value < self._count_units(parameter):
                varied = self._draw_sample(parameter, int(value), scale_progress(step, 0, 0))
            known = self.trials if varied is self and options == self.options else {}
            trials: Iterable[Trial] = (
                known.get(method) or varied._run_trial(replace(options, method=method), step)
                for method in methods
            )
            for trial in varied._add_memory(list(trials), step) if memory else trials:
                yield value, replace(trial, release=None)

    @cached_property
    def _evaluator(self) -> Evaluator:
        problem = self._reference
        is_complete = self._builder.omitted_columns.keys().isdisjoint(problem.data.attributes)
        return Evaluator(
            self._builder.table,
            problem.sensitive[~problem.is_single_value],
            values=[problem.data.items[item] for item in np.flatnonzero(problem.is_withheld)],
            links=problem.links,
            support=problem.thresholds.support,
            confidence=problem.thresholds.confidence,
            mined=problem.original if is_complete else None,
        )

    def _count_units(self, parameter: str) -> int:
        return len(self._reference.sensitive if parameter == "rules" else self._builder.table)

    def _draw_sample(self, parameter: str, size: int, progress: Progress) -> Self:
        """Return a comparison on `size` of the rules or of the rows."""
        order = np.random.default_rng(self.options.seed).permutation(self._count_units(parameter))
        sample, builder = np.sort(order[:size]), self._builder
        if parameter == "rows":
            # The sample keeps the bins of the whole table, which the secrets name.
            table = builder.analysis.encode_table(builder.table)[sample]
            builder = replace(builder, table=table, row_numbers=builder.row_numbers[sample])

        def get_problem(options: HidingOptions, step: Progress) -> HidingProblem:
            problem = self._get_problem(options, step)
            if parameter == "rows":
                return _select_rows(problem, sample, step)
            sensitive = problem.sensitive[
                problem.sensitive.find_in(self._reference.sensitive[sample]) >= 0
            ]
            return replace(
                problem, sensitive=sensitive, flag=None, secret_values=(), proxy_values=(), links=()
            )

        return type(self)(get_problem, builder, self.options, self.checks, progress)

    def _run_trial(self, options: HidingOptions, progress: Progress) -> Trial:
        method, is_cancelled = get_method(options.method), False

        def report_progress(done: float) -> None:
            """Call `progress`, and leave `is_cancelled` set if it raises."""
            nonlocal is_cancelled
            is_cancelled = True
            progress(done)
            is_cancelled = False

        try:
            problem = self._get_problem(options, scale_progress(report_progress, 0, 0))
            start = perf_counter()
            result = method.run(problem, scale_progress(report_progress, 0, 0.4))
            seconds = perf_counter() - start
            release = self._builder.build_release(result, scale_progress(report_progress, 0.4, 0.5))
            evaluation = self._evaluator.evaluate(
                release.data, checks=self.checks, progress=scale_progress(report_progress, 0.5, 1)
            )
        except Exception as error:  # The failure of one method must not stop the others.
            if is_cancelled:
                raise
            if not isinstance(error, PrivacyError):
                logging.getLogger(__name__).exception("%s failed", method.title)
            return Trial(options.method, error=str(error) or type(error).__name__)
        return Trial(options.method, release, evaluation, seconds)

    def _add_memory(self, trials: list[Trial], progress: Progress) -> list[Trial]:
        """Measure peak memory in a run of its own, since tracing slows a method down."""
        problems = {
            t.method: t.release.result.problem for t in trials if t.release and t.megabytes is None
        }
        peaks = measure_peak_megabytes(problems, progress) if problems else {}
        return [replace(t, megabytes=peaks[t.method]) if t.method in peaks else t for t in trials]


def _select_rows(problem: HidingProblem, rows: np.ndarray, progress: Progress) -> HidingProblem:
    """Return the problem on some of its rows, mined again."""
    data = problem.data.take(rows)
    original = mine_rules(data, problem.thresholds, progress)
    sensitive = Rules.merge(problem.sensitive, original[problem.is_flagged(original)])
    return replace(
        problem,
        data=data,
        original=original,
        sensitive=sensitive.recount(data, progress),
        numeric_columns=tuple(c._replace(cells=c.cells[rows]) for c in problem.numeric_columns),
    )


def filter_affected_methods(parameter: str, methods: Sequence[str]) -> list[str]:
    """Return those of `methods` whose result depends on `parameter`."""
    return [
        m for m in methods if parameter not in _OPTION_VALUES or parameter in METHODS[m].options
    ]


def build_trial_scores(trials: Sequence[Trial]) -> Table:
    """Build a table with a row for each trial that gave a release."""
    done = {METHODS[trial.method].title: trial for trial in trials if trial.evaluation is not None}
    evaluations: list[Any] = [trial.evaluation for trial in done.values()]
    costs = {name: [getattr(trial, key) for trial in done.values()] for key, name in COSTS.items()}
    if all(trial.megabytes is None for trial in trials):
        del costs[COSTS["megabytes"]]
    return build_scores_table(list(done), evaluations, "Method", costs)


def compare(
    data: Table,
    rules: Secrets = None,
    *,
    methods: Sequence[str] = tuple(METHODS),
    edit: str = HidingOptions.edit,
    margin: float = HidingOptions.margin,
    specific_forms: bool = HidingOptions.specific_forms,
    max_replaced: float = HidingOptions.max_replaced,
    disclosure: float = HidingOptions.disclosure,
    seed: int | None = HidingOptions.seed,
    shuffle_rows: bool = True,
    allow_false_cells: bool = True,
    checks: bool = True,
    memory: bool = True,
    progress: Progress = ignore_progress,
    **job_arguments: Any,
) -> Comparison:
    """Hide the same secrets by several methods, and evaluate each release.

    The original is mined once. A method that fails gives a warning, and the others go on.

    Parameters
    ----------
    data, rules
        As in `hide`.
    methods : sequence of str
        By default, all nine.
    edit, margin, specific_forms, max_replaced, disclosure, seed, shuffle_rows, allow_false_cells
        As in `hide`. Each method takes those that apply to it.
    checks : bool
        Whether to run the recovery checks and the models, as in `evaluate`.
    memory : bool
        Whether to measure peak memory, for which each method runs again.
    **job_arguments
        `support`, `confidence`, `hierarchy`, `threshold`, `function`, `dimension`, `min_lift`,
        `keep_columns` and `drop_columns`, as in `hide`.

    Returns
    -------
    Comparison
        With `scores`, `trials` and `curve`.
    """
    options = HidingOptions(
        edit=edit,
        margin=margin,
        specific_forms=specific_forms,
        max_replaced=max_replaced,
        disclosure=disclosure,
        seed=seed,  # type: ignore[arg-type]
        shuffle_rows=shuffle_rows,
        allow_false_cells=allow_false_cells,
    )
    step = scale_progress(progress, 0, 0.05)
    job = create_job(data, rules, **job_arguments, progress=scale_progress(step, 0, 0))
    comparison = Comparison(job.get_problem, job.builder, options, checks, step)
    trials = comparison.run_methods(methods, scale_progress(progress, 0.05, 1), memory)
    for method, error in {trial.method: trial.error for trial in trials if trial.error}.items():
        warnings.warn(f"{METHODS[method].title}: {error}", stacklevel=2)
    return comparison
