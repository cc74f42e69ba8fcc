"""Tooltips that explain the measures of a rule, each with an example."""

SUPPORT = (
    "Support is the share of rows that contain all the items of a rule.\n"
    "If 50 of 1,000 baskets contain both wine and cheese,\n"
    "the rule wine → cheese has a support of 5%."
)
CONFIDENCE = (
    "Confidence is how often the right side of a rule is true when its left side is.\n"
    "If 100 baskets contain wine and 80 of them contain cheese,\n"
    "the rule wine → cheese has a confidence of 80%."
)
COVERAGE = (
    "Coverage is the share of rows that contain the left side of a rule.\n"
    "If 100 of 1,000 baskets contain wine, the rule wine → cheese has a coverage of 10%."
)
LIFT = (
    "Lift is how many times more likely the left side of a rule makes its right side.\n"
    "If 40% of all baskets contain cheese, and 80% of those with wine do,\n"
    "the rule wine → cheese has a lift of 2. A rule with a lift of 1 tells nothing."
)
MARGIN = (
    "The margin is how far below a threshold a hidden rule must end.\n"
    "With a margin of 10% and a minimum support of 5%,\n"
    "a rule that is hidden by its support must fall below 4.5%."
)
SIGNIFICANCE = (
    "The p-value is the chance of so many rows if the items had nothing to do with each other.\n"
    "A p-value of 0.001 is significant: a recipient would conclude that the rule is real.\n"
    "A p-value of 0.4 is no evidence of it."
)
PROXY = (
    "A proxy value is not secret itself, but gives a secret value away.\n"
    "If nearly all patients on antidepressants have depression,\n"
    "treatment=Antidepressants is a proxy of diagnosis=Depression."
)
