from collections.abc import Iterator

from orangecontrib.privacy import Hierarchy, Node, hide, mine

from ..headless import WorkflowRun
from ..workflow import Workflow
from . import Lesson
from ._common import build_hierarchy_settings, count_rows, find_rule, get_scores

INTRODUCTION = """
    A shop shares its baskets with a supplier, who uses them to plan deliveries. The shop has
    found that customers who buy a cheap goat cheese often buy its most expensive wine too. The
    supplier also serves the shop's rivals, and should not learn what sells that wine.

    In this lesson you read a CSV file of baskets, and write one that no longer shows the secret.
    The baskets are synthetic.
"""


def build_workflow(workflow: Workflow) -> None:
    ratings = Hierarchy({Node(value="reserve wine"): {"Trade secret": 9}})
    workflow.add_node("Baskets", (70, 450), path="data/shop.csv")
    workflow.add_node("Mine Rules", (270, 130), support=2.0, confidence=50.0)
    workflow.add_node("Sensitivity Hierarchy", (270, 290), **build_hierarchy_settings(ratings))
    workflow.add_node("Score Rules", (520, 240))
    workflow.add_node("Rule Map", (520, 90))
    workflow.add_node("Hide Rules", (700, 420))
    workflow.add_node("Save Release", (930, 330))
    workflow.add_node("Evaluate Hiding", (930, 520))
    for sink in ("Mine Rules", "Sensitivity Hierarchy", "Hide Rules", "Evaluate Hiding"):
        workflow.add_link("Baskets", "Baskets", sink, "Data")
    for sink in ("Score Rules", "Rule Map"):
        workflow.add_link("Mine Rules", "Rules", sink)
        workflow.add_link("Sensitivity Hierarchy", "Hierarchy", sink)
    workflow.add_link("Score Rules", "Sensitive Rules", "Hide Rules", "Rules")
    workflow.add_link("Hide Rules", "Sanitized Data", "Save Release", "Data")
    workflow.add_link("Hide Rules", "Sanitized Data", "Evaluate Hiding")
    workflow.add_link("Hide Rules", "Hidden Rules", "Evaluate Hiding")
    workflow.add_note(
        (20, 515), 210, "3,000 baskets (synthetic), from a CSV file with one basket per line."
    )
    workflow.add_note((205, 345), 210, "The wine is rated 9 as a trade secret.")
    workflow.add_note((580, 65), 200, "See which products go with the wine.")
    workflow.add_note((650, 260), 200, "Items are deleted from some baskets. None is added.")
    workflow.add_arrow((712, 312), (703, 385))
    workflow.add_note((860, 268), 180, "Save the supplier's file.")
    workflow.add_note((860, 580), 180, "See what the supplier loses.")


def iterate_questions(run: WorkflowRun) -> Iterator[tuple[str, str]]:
    baskets = run.get_output("Baskets", "Baskets")
    yield (
        "Open Baskets. How many baskets were read, and how many different items?",
        f"There are {len(baskets):,} baskets and {len(baskets.domain.attributes)} items.",
    )

    rule = find_rule(run.get_output("Mine Rules", "Rules"), "goat cheese", "reserve wine")
    yield (
        "Open Rule Map, and find `goat cheese → reserve wine`. What are its confidence and its "
        "lift? Why is that knowledge worth money?",
        f"The confidence is {float(rule['Confidence']):.0%}, and the lift is "
        f"{float(rule['Lift']):.1f}. So those who buy the cheese take the wine about "
        f"{float(rule['Lift']):.0f} times as often as customers in general. A rival could copy the "
        "offer.",
    )

    assert (
        find_rule(run.get_output("Score Rules", "Sensitive Rules"), "olives", "reserve wine")
        is not None
    )
    yield (
        "Open Score Rules. How many rules are sensitive? Why is it not enough to hide the rule "
        "about the cheese?",
        f"Of the {count_rows(run, 'Mine Rules', 'Rules')} rules, "
        f"{count_rows(run, 'Score Rules')} are sensitive. Other rules, such as `olives → reserve "
        "wine`, lead to the same customers.",
    )

    release = run.get_output("Hide Rules", "Sanitized Data")
    wine_before, wine_after = (int(t.get_column("reserve wine").sum()) for t in (baskets, release))
    assert len(release) == len(baskets) and 0 < wine_after < 0.75 * wine_before
    yield (
        "Open Hide Rules, and look at the tab Columns. Which of the supplier's figures will now be "
        "wrong?",
        "The items that were deleted from some baskets seem to sell less than they do. The wine "
        f"was in {wine_before} baskets, and is missing from over a quarter of them. That "
        "matters to someone who plans deliveries, so the shop should say that totals are too low.",
    )

    (result,) = get_scores(run)
    all_pairs = mine(release, 0.001, 0.01)
    weakened = find_rule(all_pairs, "goat cheese", "reserve wine")
    assert result["Privacy level"] == 1 and float(weakened["Lift"]) < 1.5
    assert find_rule(mine(release, 0.02, 0.5), "pasta", "tomato sauce") is not None
    yield (
        "Play the supplier. Connect a new Mine Rules to Hide Rules. At 2% support and 50% "
        "confidence, can you still find `pasta → tomato sauce`? Then lower the thresholds to 0.1% "
        "and 1%. What is the lift of `goat cheese → reserve wine` now?",
        "The rule about pasta is still there, because the deletions are chosen to spare other "
        "rules. The lift of the secret rule is close to 1, and chance can explain the rest. "
        "So even very low thresholds do not bring the secret back.",
    )

    ratings = run.get_output("Sensitivity Hierarchy", "Hierarchy")
    withheld = hide(baskets, hierarchy=ratings, threshold=7, support=0.02, confidence=0.5).data
    assert "reserve wine" not in withheld.domain
    yield (
        "So far, Hide Rules knows only the sensitive rules. Connect Sensitivity Hierarchy to it as "
        "well. What happens to the wine? Which release would you send?",
        "The wine disappears from every basket, because an item with a high rating is itself a "
        "secret. That suits the shop if the supplier does not deliver the wine. Otherwise the "
        "supplier needs to see that it sells, and the first release is more useful.",
    )


LESSON = Lesson(
    "2-shop",
    "Share baskets and keep a trade secret",
    INTRODUCTION,
    build_workflow,
    iterate_questions,
)
