"""`save_review_report`: the owner's confidential account of a saved release."""

from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from Orange.data import Table, Variable

from ..core.randomization.discoverability import compute_discoverable_support
from ..core.utils.errors import PrivacyError
from ..core.utils.text import format_count
from ..io.files import FilePath
from ..io.review_report import NOT_MET, PASSED, Bar, Evidence, Review, write_review_report
from ..io.saving import compute_sha256
from ..tables.data import get_value_columns, is_baskets
from .anonymity_job import Anonymized
from .randomization import RandomizedRelease
from .release import Release
from .review_hiding import NO_ANONYMITY, add_hiding_sections
from .saving import SavedRelease


def save_review_report(
    saved: SavedRelease, path: FilePath, *, source_path: FilePath | None = None
) -> None:
    """Write a self-contained HTML report for sign-off. It names the secrets: keep it confidential.

    Parameters
    ----------
    saved : SavedRelease
        The result of `save_release`.
    path : path
        It must end in ``.html``.
    source_path : path, optional
        The file that the original was read from. By default, the one that the table records.

    Raises
    ------
    PrivacyError
        If `saved` is a plain table, or its file has changed since it was saved.
    """
    if not isinstance(saved, SavedRelease):
        raise PrivacyError("saved must be the result of save_release. Save the release first.")
    if (provenance := saved.provenance) is None:
        raise PrivacyError("A plain table has no review report, since nothing was verified.")
    if not saved.path.is_file() or compute_sha256(saved.path) != saved.sha256:
        raise PrivacyError(f"{saved.path} has changed since it was verified. Save it again.")
    source, result = provenance.source, provenance.result
    review = Review(saved.path.name)
    review.facts += [
        ("Source", _describe_source(source, source_path or source.__file__)),
        ("Release", f"{_describe_file(saved.path)}. {saved.summary}"),
        ("SHA-256 of the release", saved.sha256),
        ("Note for the recipient", saved.note_path.name if saved.note_path else "None"),
        ("Cells can be false", "Yes" if provenance.has_false_cells else "No"),
        (
            "Reported",
            f"{datetime.now():%Y-%m-%d %H:%M}, Orange3-Privacy {version('Orange3-Privacy')}",
        ),
    ]
    review.checks.append(("The file reads back with the same cells as the release.", PASSED))
    if isinstance(result, Release):
        add_hiding_sections(review, result)
        treatments = {change.name: change.description for change in result.columns}
        default = "kept unchanged"
    elif isinstance(result, Anonymized):
        _add_anonymity_sections(review, result, len(source))
        treatments = {name: f"quasi-identifier: {level}" for name, level in result.levels.items()}
        for name, _, description in result.hiding.columns if result.hiding else ():
            is_kept = name in treatments and name in provenance.domain
            treatments[name] = f"{treatments[name]}; {description}" if is_kept else description
        default = "kept unchanged"
    else:
        _add_randomization_sections(review, result, provenance.row_count)
        treatments = dict.fromkeys(result.common_items, "left out: too common to protect")
        treatments |= dict.fromkeys(result.rare_items, "left out: too rare to estimate")
        default = "randomized"
    for variable in get_value_columns(source):
        is_randomized = isinstance(result, RandomizedRelease) and variable.is_discrete
        is_described = treatments.get(variable.name, "").startswith("left out")
        if not (variable.name in provenance.domain or is_randomized or is_described):
            treatments[variable.name] = "left out"
    treatments |= saved.treatments
    if "renumbered" in saved.treatments.values():
        description = "No kept column of the order lines is associated with the removal of an item."
        review.checks.append((description, PASSED))
        review.limits.append("Whoever knows the date and some items of an order may recognise it.")
    review.columns += _list_columns(source, treatments, default)
    review.limits.append("Two different releases of the same data can be compared with each other.")
    unmet = [description for description, outcome in review.checks if outcome.startswith(NOT_MET)]
    review.conclusion += f" The file {saved.path.name} was read back, and " + (
        f"{format_count(len(unmet), 'check')} below {'is' if len(unmet) == 1 else 'are'} NOT MET."
        if unmet
        else "passed every check that was run."
    )
    write_review_report(review, path)


def _describe_file(path: Path) -> str:
    return f"{path.name}, {format_count(path.stat().st_size, 'byte')}"


def _describe_source(source: Table, path: FilePath | None) -> str:
    origin = f"The table “{source.name}”, whose file is not known"
    if path and Path(path).is_file():
        origin = _describe_file(Path(path))
    return f"{origin}. {format_count(len(source), 'basket' if is_baskets(source) else 'row')}."


def _list_columns(
    source: Table, treatments: dict[str, str], default: str
) -> Iterator[tuple[str, str, str]]:
    """Yield every column of `source`, then the other names in `treatments`, such as items."""
    remaining = dict(treatments)
    for variable in get_value_columns(source):
        yield variable.name, _get_type_name(variable), remaining.pop(variable.name, default)
    for name, treatment in remaining.items():
        yield name, "item" if name in source.domain else "—", treatment
    if is_baskets(source):
        count = sum(variable.name not in remaining for variable in source.domain.attributes)
        yield format_count(count, "other item"), "item", default


def _get_type_name(variable: Variable) -> str:
    if variable.is_continuous:
        return "date" if variable.is_time else "numeric"
    return "categorical" if variable.is_discrete else "text"


def _add_anonymity_sections(review: Review, release: Anonymized, row_count: int) -> None:
    risks = {"Original": release.risk_before, "Release": release.risk_after}
    review.facts.append(("Method", "k-anonymity"))
    review.evidence_title = "Risk of re-identification"
    if release.hiding:
        add_hiding_sections(review, release.hiding)
        review.evidence_title = "Secrets, and risk of re-identification"
        review.limits.remove(NO_ANONYMITY)
        review.notes = [
            "The charts of the secrets and the cost in rules compare the generalized table before "
            "and after hiding, ahead of any further suppression."
        ]
    review.conclusion = release.verdict
    review.evidence += [
        Evidence(
            "Unique rows",
            "Whoever knows a person's quasi-identifiers can find such a row.",
            "Rows whose quasi-identifiers belong to one person",
            [Bar(name, r.unique_rows, f"{r.unique_rows:,}") for name, r in risks.items()],
        ),
        Evidence(
            "Highest risk",
            "It is 1 divided by the number of people in the smallest group.",
            "Chance of picking the right person",
            [Bar(name, r.highest, f"{r.highest:.1%}") for name, r in risks.items()],
        ),
    ]
    review.checks.append(("Every group of rows in the file meets the requirement.", PASSED))
    review.cost += [
        ("Rows left out", f"{len(release.suppressed):,} of {row_count:,}"),
        ("Discernibility (lower is better)", f"{release.discernibility:,}"),
    ]
    review.notes += release.notes
    if release.warnings:
        review.conclusion += " See the warnings under Notes."
    review.limits += [
        "Someone who knows a person's values in other columns than the quasi-identifiers may "
        "still find their row.",
        "What the members of a group have in common is disclosed about each of them.",
    ]


def _add_randomization_sections(review: Review, release: RandomizedRelease, row_count: int) -> None:
    level = release.breaches.level
    review.conclusion = (
        f"An itemset in a randomized basket shows with a probability of at most {level:.1%} that "
        "one of its items was in the original basket."
    )
    review.evidence_title = "Privacy breaches"
    review.facts.append(("Method", f"Randomization: {release.parameters}"))
    worst = enumerate(release.breaches.worst[0].tolist(), 1)
    review.evidence.append(
        Evidence(
            "Worst breach",
            "Before randomization, every item of a basket is certain (100%).",
            "Probability that an item of a released itemset is true, by the itemset's size",
            [Bar(format_count(size, "item"), value, f"{value:.1%}") for size, value in worst],
        )
    )
    review.checks.append(("The file holds the parameters and every item.", PASSED))
    for size in (1, 2, 3):
        support = compute_discoverable_support(release.parameters, size, row_count)
        text = f"{support:.2%}" if support < 1 else "none"
        review.cost.append((f"Lowest usable support for {format_count(size, 'item')}", text))
    review.limits += [
        f"Itemsets with a support under {release.checked_support:.2%} were not all checked.",
        "Frequent itemsets and rules are not hidden: the recipient can estimate them.",
        "Whoever knows the seed, if one was set, can remove the noise.",
    ]
