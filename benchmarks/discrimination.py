"""The time of `find_discrimination` on Adult, beside that of mining all of its rules."""

from .cases import load_table
from .harness import print_row, print_table_header, run_measurement, time_call


def measure_search(support: float, confidence: float) -> int:
    from orangecontrib.privacy import find_discrimination

    arguments = load_table("adult.csv"), ["sex=Female"], "income=<=50K", support, confidence
    find_discrimination(*arguments)  # The first call imports scipy.stats.
    return len(time_call(lambda: find_discrimination(*arguments)))


def measure_mining(support: float, confidence: float) -> int:
    from orangecontrib.privacy import mine

    data = load_table("adult.csv")
    return len(time_call(lambda: mine(data, support, confidence)))


def main() -> None:
    title = "Find Discrimination on Adult, for sex=Female and income=<=50K"
    print_table_header(title, "Support, confidence", "Contexts", "Search", "All rules", "Mining")
    for support, confidence in ((0.05, 0.8), (0.02, 0.8), (0.01, 0.8)):
        search, mining = (
            run_measurement(f, support, confidence) for f in (measure_search, measure_mining)
        )
        print_row(f"{support:.0%}, {confidence:.0%}", search.result, search, mining.result, mining)
