"""The Rule File widget."""

from __future__ import annotations

from pathlib import Path
from typing import override

from AnyQt.QtWidgets import QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.widget import Input, Output

from ..core.utils.text import format_count
from ..io.sheets import ENCODINGS
from ..scripting.rule_files import read_rules
from ..tables.rule_layout import ANTECEDENT, CONSEQUENT, ITEMSET
from .baskets.views import PREVIEW_ROWS, CellsView
from .utils.base import Placeholder, create_plain_label, stack_vertically
from .utils.controls import ValueComboBox, create_form
from .utils.file_widget import FileWidget

HINT = "Open a file of rules. In a text file, write one rule on each line: bread, butter -> milk"


class OWRuleFile(FileWidget):
    name = "Rule File"
    description = "Read rules or itemsets that a person typed or another program wrote."
    icon = "icons/RuleFile.svg"
    priority = 55
    keywords = "association rules, load, import, csv, excel, pmml, arules, mlxtend, weka, spmf"
    window_size = (1000, 480)
    file_filters = (
        "Rule files (*.csv *.tsv *.tab *.txt *.xlsx *.xlsm *.xls *.pmml *.xml *.gz);;All files (*)"
    )

    class Inputs:
        data = Input("Data", Table)

    class Outputs:
        rules = Output("Rules", Table)

    settings_version = 1

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.rules: Table | None = None
        self.add_file_box()
        self.encoding_combo = ValueComboBox(self.set_encoding, 20)
        create_form(self.file_box).addRow("Encoding:", self.encoding_combo)
        gui.rubber(self.controlArea)
        self.add_cancel_button()
        self.summary, self.view = create_plain_label(), CellsView()
        self.result_area = Placeholder(stack_vertically(QWidget(), self.summary, self.view))
        gui.vBox(self.mainArea, "Rules").layout().addWidget(self.result_area)
        self.load_source()

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    def set_encoding(self, encoding: str) -> None:
        self.encoding = encoding
        self.load_source()

    @override
    def load_source(self) -> None:
        self.update_file_buttons()
        self.encoding_combo.set_choices(ENCODINGS, self.encoding)
        if not self.path:
            self.stop_with_hint(HINT)
            return
        self.clear_views("Reading…")
        self.invalidate_outputs()
        self.start_task(read_rules, self.full_path, data=self.data, encoding=self.encoding)

    @override
    def on_done(self, result: Table) -> None:
        if not len(result):
            self.stop_with_error("The file has a header, but no rules.")
            return
        self.rules = result
        variables = sorted(
            (*result.domain.variables, *result.domain.metas),
            key=lambda variable: variable.name not in (ANTECEDENT, CONSEQUENT, ITEMSET),
        )
        rows = [[str(row[variable]) for variable in variables] for row in result[:PREVIEW_ROWS]]
        self.view.set_cells(rows, [variable.name for variable in variables])
        is_truncated = len(result) > PREVIEW_ROWS
        suffix = f" The first {PREVIEW_ROWS} are shown." if is_truncated else ""
        self.summary.setText(self._describe_rules(result) + suffix)
        self.result_area.show_content()
        self.Outputs.rules.send(result)

    @override
    def clear_views(self, hint: str) -> None:
        self.rules = None
        self.result_area.show_message(hint)

    def _describe_rules(self, rules: Table) -> str:
        noun = "rule" if CONSEQUENT in rules.domain else "itemset"
        count = f"{format_count(len(rules), noun)}."
        if self.data is None:
            return f"{count} Connect the data to check the names of the items."
        return f"{count} Every item was found in the data."

    def send_report(self) -> None:
        if self.rules is not None:
            self.report_escaped_items(
                [("File", Path(self.path).name), ("Content", self._describe_rules(self.rules))]
            )
