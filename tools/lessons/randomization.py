"""Lesson 7: randomizing the shop's baskets, and estimating its rules from them."""

import warnings
from collections.abc import Iterator

import numpy as np
from Orange.data import Table

from orangecontrib.privacy import mine, randomize
from orangecontrib.privacy.core.randomization.discoverability import compute_discoverable_support

from ..headless import WorkflowRun
from ..workflow import Workflow
from . import Lesson

STORY = """
A shop lets an analyst mine its baskets, which are synthetic. Nobody should learn what one
customer bought, so the baskets are shuffled, true items are dropped, and false ones are added.

The analyst is told how much noise there is, but not where. That is enough to estimate the totals,
and to confirm the shop's most common rules. The noise is drawn anew on every run, so your
estimates will differ from your neighbour's.
"""

RANDOMIZE = "Randomize Items"
BREACH_LEVEL = 0.9
THRESHOLDS = {"support": 5.0, "confidence": 30.0}
SEED_COUNT = 20


def build_workflow(flow: Workflow) -> None:
    flow.add_node("Baskets", (120, 290), path="data/shop.csv")
    flow.add_node(RANDOMIZE, (380, 190), breach=round(100 * BREACH_LEVEL))
    flow.add_node("Data Table", (640, 120))
    flow.add_node("Mine Rules", (640, 260), "Estimated rules", **THRESHOLDS)
    flow.add_node("Mine Rules", (640, 420), "True rules", **THRESHOLDS)
    flow.add_link("Baskets", "Baskets", RANDOMIZE, "Data")
    flow.add_link("Baskets", "Baskets", "True rules", "Data")
    flow.add_link(RANDOMIZE, "Randomized Data", "Data Table", "Data")
    flow.add_link(RANDOMIZE, "Randomized Data", "Estimated rules", "Data")
    flow.add_note(
        (180, 70), 340, "State how sure the analyst may become. The widget finds the noise."
    )
    flow.add_note((720, 230), 240, "The analyst's view: estimates, with standard errors.")
    flow.add_note((720, 400), 240, "Only the shop can see these.")


def mine_labels(baskets: Table, include_uncertain: bool = False) -> set[tuple[frozenset[str], ...]]:
    """Return the rules at the lesson's thresholds as pairs of sets of item names."""
    support, confidence = (percent / 100 for percent in THRESHOLDS.values())
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        rules = mine(baskets, support, confidence, include_uncertain=include_uncertain)
    return {tuple(frozenset(side.split(", ")) for side in sides) for sides in rules.metas}


def generate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    baskets, release = run.get_output("Baskets", "Baskets"), run.get_widget(RANDOMIZE).release
    n_rows, n_items = baskets.X.shape
    mean_size, parameters = baskets.X.nnz / n_rows, release.parameters
    retention = parameters.compute_retention(1)
    mean_kept = mean_size * retention
    yield (
        f"Open **{RANDOMIZE}** and **Data Table**. A real basket holds {mean_size:.1f} items on "
        "average. About how many does a randomized one hold? What do the public parameters say?",
        f"About {mean_kept + (n_items - mean_kept) * parameters.rho:.0f}. The parameters are "
        f"“{parameters}”: a basket is padded with blanks to {parameters.padded_size} slots, from 0 "
        f"to {parameters.cutoff} of them are kept, and every other item is added with a "
        f"probability of {parameters.rho:.1%}.",
    )

    worst = release.breaches.worst[0]
    assert worst[0] < worst[2]
    yield (
        "Read the first row under Breaches. How sure can one item in a randomized basket make "
        "the analyst, and how sure can three? Why do they differ?",
        f"At worst {worst[0]:.0%} and {worst[2]:.0%}. The noise seldom adds three items that are "
        "often bought together, so when all three appear, they are more likely to be real.",
    )

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        uniform = randomize(baskets, BREACH_LEVEL, method="uniform").parameters
    yield (
        "Open Why Not Uniform?. What is the breach of three items under a uniform randomization "
        "that keeps as many items? Choose Uniform as the method: how many items can it keep?",
        f"The breach is {release.uniform_breaches.worst[0, 2]:.0%}, since it adds too few false "
        "items to form a triple by chance. To stay under the level, it keeps "
        f"{uniform.compute_retention(1):.0%} of the items. Cut-and-paste keeps {retention:.0%}.",
    )

    true_rules = mine_labels(baskets)
    tables = [randomize(baskets, BREACH_LEVEL, seed=seed).data for seed in range(SEED_COUNT)]
    is_false, is_false_with_uncertain = (
        [rule not in true_rules for table in tables for rule in mine_labels(table, include)]
        for include in (False, True)
    )
    assert np.mean(is_false) < 0.1 < np.mean(is_false_with_uncertain)
    yield (
        "Go back to cut-and-paste, and compare **Estimated rules** with **True rules**. How many "
        "rules does the analyst get, and are they true? Then tick Include uncertain rules.",
        f"The shop has {len(true_rules)} rules. Over {SEED_COUNT} runs, the analyst got "
        f"{len(is_false) / SEED_COUNT:.0f} on average, and {np.mean(is_false):.0%} were false. "
        f"With the uncertain rules there were {len(is_false_with_uncertain) / SEED_COUNT:.0f}, and "
        f"{np.mean(is_false_with_uncertain):.0%} were false. Many rules are tested, and the noise "
        "lifts some of them over the thresholds.",
    )

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        strict = randomize(baskets, 0.5)
    assert strict.common_items == ("milk",) and strict.describe_insufficient_data()
    yield (
        "Lower the breach level to 50%, and read the warnings. What happens to milk? Why is the "
        "analyst unlikely to get any rule, and what would help?",
        f"Milk is in {baskets.get_column('milk').mean():.0%} of the baskets, too near the level "
        f"to be protected, and is left out. A pair now needs a support of "
        f"{compute_discoverable_support(strict.parameters, 2, n_rows):.0%} to be discovered, and "
        f"the most frequent has {strict.max_pair_support:.0%}. With a hundred times as many "
        f"baskets, {compute_discoverable_support(strict.parameters, 2, 100 * n_rows):.0%} would "
        "be enough.",
    )

    yield (
        "The analyst asks for ten releases, to sharpen the estimates. Should the shop agree?",
        "No. The breach level holds for one release. Shuffling makes it hard to match a basket's "
        "ten versions, but where that succeeds, the true items are those that appear most often.",
    )


LESSON = Lesson("7-randomization", "Randomize baskets", STORY, build_workflow, generate_questions)
