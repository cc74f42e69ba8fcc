"""Base class of widgets with a Rules input, which detects the wrong links that Orange proposes.

Orange connects the first linked table to the first input, so Data and Rules may be swapped.

Association Rules declares Matching Data and Rules with equal priority, and Orange's link dialog
preselects Matching Data. That output is empty until a rule is selected, so only the link itself
shows the mistake.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, override

from Orange.data import Table

from ...tables.rule_layout import ANTECEDENT, CONSEQUENT, is_verbatim
from .link_aware import LinkAwareWidget
from .links import is_link_empty

_RULES_CHANNEL = "Rules"
WRONG_LINK_MESSAGE = (
    "The link from “{}” carries its Matching Data, not its Rules.\n"
    "Double-click the link, and connect the output Rules instead."
)
RULES_AS_DATA_MESSAGE = "Both Rules and Data hold rules. Remove one of the two links."


def is_rule_table(table: Table | None) -> bool:
    """Return whether `table` has the columns that a miner or Rule File gives."""
    if table is None:
        return False
    texts = {variable.name for variable in table.domain.metas if variable.is_string}
    return is_verbatim(table) or {ANTECEDENT, CONSEQUENT} <= texts


class RulesInputWidget(LinkAwareWidget, openclass=True):  # type: ignore[call-arg]
    """Shows an error and empties the outputs while an input link is wrong.

    Input handlers store their tables in `data_input` and `rules_input`. `assign_inputs` then sets
    `data` and `rules`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.data_input: Table | None = None
        self.rules_input: Table | None = None
        self.data: Table | None = None
        self.rules: Table | None = None

    def assign_inputs(self) -> None:
        """Set `data` and `rules` from the inputs, exchanging them if only Data holds rules."""
        self.data, self.rules = self.data_input, self.rules_input
        if is_rule_table(self.data) and not is_rule_table(self.rules):
            self.data, self.rules = self.rules, self.data

    @override
    def start_task(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if message := self._describe_wrong_link():
            self.stop_with_error(message)
        elif is_rule_table(self.data):
            self.stop_with_error(RULES_AS_DATA_MESSAGE)
        else:
            super().start_task(function, *args, **kwargs)

    @override
    def stop_with_hint(self, hint: str) -> None:
        message = self._describe_wrong_link()
        super().stop_with_hint(message or hint)
        self.Error.task_failed(message, shown=bool(message))

    @override
    def stop_with_error(self, message: str) -> None:
        super().stop_with_error(self._describe_wrong_link() or message)

    def _describe_wrong_link(self) -> str:
        """Return an error message if Matching Data is linked instead of Rules, or else "".

        Frequent Itemsets has no Rules output, so its Matching Data is accepted.
        """
        links = self.links.inputs
        rule_sources = {
            link.source_node for link in links if link.source_channel.name == _RULES_CHANNEL
        }
        for link in links:
            output_names = [output.name for output in link.source_node.output_channels()]
            if link.source_channel.name == "Matching Data" and _RULES_CHANNEL in output_names:
                is_unused = is_link_empty(link) and link.source_node not in rule_sources
                if link.sink_channel.name == _RULES_CHANNEL or is_unused:
                    return WRONG_LINK_MESSAGE.format(link.source_node.title)
        return ""
