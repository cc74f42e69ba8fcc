"""GUI latency of Sensitivity Hierarchy on synthetic baskets. No other tool is compared."""

import time

from .harness import print_row, print_table_header, run_measurement, time_call

ITEM_COUNTS = (200, 2_000, 20_000, 100_000)
POLL_INTERVAL_SECONDS = 0.005


def measure_edit_latencies(item_count):
    """Return the longest event loop stall of each step, including waits for the GIL."""
    import numpy as np
    from AnyQt.QtWidgets import QApplication

    from orangecontrib.privacy.core.data.transactions import build_incidence
    from orangecontrib.privacy.core.hierarchy.grouping import group_by_prefix
    from orangecontrib.privacy.tables.data import build_basket_table
    from orangecontrib.privacy.widgets.owhierarchy import OWHierarchy

    app = QApplication(["benchmark", "-platform", "offscreen"])
    random = np.random.default_rng(0)
    names = [f"{code:06d}" for code in random.choice(10**6, item_count, replace=False)]
    items = (random.random(10**6) ** 3 * item_count).astype(int)
    data = build_basket_table(
        names, build_incidence(random.integers(10**5, size=10**6), items, (10**5, item_count))
    )
    widget = OWHierarchy()
    widget.show()
    app.processEvents()
    editor, view = widget.editor, widget.editor.view
    groups = group_by_prefix(names, [1, 3])
    steps = {
        "Set the data": lambda: (widget.set_data(data), widget.handleNewSignals()),
        "Rate one": lambda: editor.rate_nodes(
            editor.model.list_visible_nodes()[:1], {"Privacy": 5}
        ),
        "Rate all": lambda: (
            view.selectAll(),
            editor.rate_nodes(view.get_selected_nodes(), {"Ethics": 5}),
        ),
        "Group all": editor.group_selection,
        "Undo": editor.undo_stack.undo,
        "Build groups": lambda: editor.assign_groups("", groups),
        "Search": lambda: (editor.search_edit.setText("12"), editor.refresh_rows()),
    }

    def measure_longest_stall(step):
        start = time.perf_counter()
        step()
        longest = 0.0
        while True:
            app.processEvents()
            longest = max(longest, time.perf_counter() - start)
            if not widget.task and not widget.review.task:
                return longest
            start = time.perf_counter() + POLL_INTERVAL_SECONDS
            time.sleep(POLL_INTERVAL_SECONDS)

    times = time_call(
        lambda: {name: measure_longest_stall(step) for name, step in steps.items()}, repeat=False
    )
    widget.onDeleteWidget()
    return times


def main():
    results = [run_measurement(measure_edit_latencies, size).result for size in ITEM_COUNTS]
    title = "Longest wait in Sensitivity Hierarchy, 100,000 synthetic baskets"
    print_table_header(title, "Step", *(f"{size:,} items" for size in ITEM_COUNTS))
    for step in results[0]:
        print_row(step, *(f"{1000 * times[step]:.0f} ms" for times in results))
