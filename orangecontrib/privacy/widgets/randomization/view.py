"""The breaches of a randomized release, compared with those of a uniform randomization."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QTabWidget,
    QWidget,
)

from ...core.randomization.discoverability import describe_discoverable_supports
from ...core.randomization.operators import Uniform
from ...core.utils.text import format_count
from ...scripting.randomization import RandomizedRelease
from ..utils.base import create_plain_label, stack_vertically
from ..utils.charts import Chart
from ..utils.text_table import TextTable

_CUT_AND_PASTE_COLOR, _UNIFORM_COLOR = QColor(70, 150, 220), QColor(235, 120, 50)


class BreachView(QWidget):
    """The main area of Randomize Items."""

    def __init__(self) -> None:
        super().__init__()
        self.level_label = create_plain_label(bold=True)
        self.precision_label, self.uniform_label = create_plain_label(), create_plain_label()
        self.parameters_edit = QLineEdit(readOnly=True)
        self.parameters_edit.setToolTip(
            "Mine Rules needs these parameters, which are not secret.\n"
            "Save Release writes them into the file."
        )
        copy_button = QPushButton("Copy", autoDefault=False)
        copy_button.clicked.connect(
            lambda: QApplication.clipboard().setText(self.parameters_edit.text())
        )
        parameters_row = QHBoxLayout()
        parameters_row.addWidget(QLabel("Public parameters:"))
        parameters_row.addWidget(self.parameters_edit, 1)
        parameters_row.addWidget(copy_button)

        self.plot = Chart()
        self.plot.getAxis("left").setTickSpacing(levels=[(25, 0)])
        self.plot.setMinimumHeight(150)
        self.plot.setLabels(left="Worst breach (%)", bottom="Items in the itemset")
        self.plot.legend = self.plot.addLegend(offset=(-10, -5), colCount=3)
        self.table = TextTable()
        heading = create_plain_label(
            "How sure an itemset can make the recipient that one of its items is real: the worst "
            "case, with the mean in brackets. The first row applies, because the release hides "
            "basket sizes. The other rows are for someone who knows the size of the basket."
        )

        self.tabs = QTabWidget()
        self.tabs.addTab(stack_vertically(QWidget(), heading, self.table, flush=False), "Breaches")
        comparison = stack_vertically(QWidget(), self.uniform_label, self.plot, flush=False)
        self.tabs.addTab(comparison, "Why Not Uniform?")
        stack_vertically(self, self.level_label, self.precision_label, parameters_row, self.tabs)

    def show_release(self, release: RandomizedRelease, allowed_level: float) -> None:
        breaches = release.breaches
        self.level_label.setText(
            f"No frequent itemset makes the recipient more than {breaches.level:.0%} sure "
            "that a basket held an item."
        )
        precision = describe_discoverable_supports(release.parameters, len(release.data))
        advice = release.describe_insufficient_data() or _describe_usable_support(release)
        self.precision_label.setText(f"{precision} {advice}")
        self.parameters_edit.setText(str(release.parameters))
        self.parameters_edit.setCursorPosition(0)
        self.uniform_label.setText(_describe_uniform_breach(release))
        sizes = range(1, breaches.worst.shape[1] + 1)
        rows = [
            [name, *(f"{w:.0%} ({m:.0%})" for w, m in zip(worst, mean, strict=True))]
            for name, worst, mean in zip(
                breaches.basket_sizes, breaches.worst, breaches.mean, strict=True
            )
        ]
        self.table.set_cells(["Basket size", *(format_count(n, "item") for n in sizes)], rows)
        self._plot_breaches(release, allowed_level, np.array(sizes))

    def _plot_breaches(self, release: RandomizedRelease, level: float, sizes: np.ndarray) -> None:
        """Plot the worst breach against the itemset `sizes`, with a line at the allowed `level`."""
        self.plot.clear_chart()
        curves = [("Uniform", release.uniform_breaches, _UNIFORM_COLOR)]
        if not isinstance(release.parameters, Uniform):
            curves.insert(0, ("Cut-and-paste", release.breaches, _CUT_AND_PASTE_COLOR))
        for name, breaches, color in curves:
            self.plot.plot(
                sizes,
                100 * breaches.worst[0],
                name=name,
                pen=pg.mkPen(color, width=2),
                symbol="o",
                symbolSize=7,
                symbolBrush=color,
                symbolPen=None,
                antialias=True,
            )
        x_range = (0.7, sizes[-1] + 0.3)
        dashed_pen = pg.mkPen(self.plot.text_color, style=Qt.PenStyle.DashLine)
        self.plot.plot(x_range, [100 * level] * 2, name="Allowed", pen=dashed_pen)
        self.plot.getAxis("bottom").setTicks([[(size, str(size)) for size in sizes.tolist()]])
        self.plot.setRange(xRange=x_range, yRange=(0, 105), padding=0)


def _describe_usable_support(release: RandomizedRelease) -> str:
    """Return the highest minimum support that the most frequent pair exceeds significantly."""
    support = release.max_pair_support - release.compute_discoverable_support(2)
    return (
        f"The most frequent pair is in {100 * release.max_pair_support:.3g}% of the baskets, so "
        f"the recipient can expect rules only at a minimum support under {100 * support:.2g}%."
    )


def _describe_uniform_breach(release: RandomizedRelease) -> str:
    """Return the worst breach of uniform randomization by a triple, or the longest itemset."""
    breaches, keep = release.uniform_breaches, release.parameters.compute_retention(1)
    index = min(2, len(breaches.worst_itemsets) - 1)
    itemset, item = breaches.worst_itemsets[index]
    return (
        f"Uniform randomization that keeps {100 * keep:.3g}% of the items adds too few false ones "
        "to form an itemset by chance: of the baskets that show "
        f"“{', '.join(member.label for member in itemset)}”, "
        f"{breaches.worst[0, index]:.0%} really held “{item.label}”."
    )
