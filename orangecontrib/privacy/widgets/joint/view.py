"""The main area of Joint Mining: whose turn it is, what a file discloses, and the rules."""

from pathlib import Path

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFrame, QScrollArea, QWidget

from ...core.joint.messages import PartyState
from ...tables.cells import format_names
from ...tables.rules import MAIN_MEASURES
from ..utils.base import create_plain_label, stack_vertically
from ..utils.rule_view import RuleView
from .tasks import Snapshot

_ANSWER_HINT = "If the other side has sent you an invitation, click Open Received File instead."


def describe_turn(snapshot: Snapshot) -> tuple[str, list[str]]:
    """Return a heading that says whose turn it is, and the paragraphs below it."""
    state, pending = snapshot.miner.state, snapshot.pending
    if snapshot.invitation_error:
        return "No invitation can be saved", [snapshot.invitation_error, _ANSWER_HINT]
    if pending:
        paragraphs = ["From this file, the other side will learn:"]
        paragraphs += (f"•  {sentence}" for sentence in pending.step.disclosures)
        if withheld := snapshot.miner.withheld_values:
            paragraphs.append(f"These sensitive values take no part: {format_names(withheld, 12)}.")
        paragraphs.append(pending.step.estimate)
        if not snapshot.received_path:
            return "To start a run, save an invitation (file 1)", [*paragraphs, _ANSWER_HINT]
        return f"Your turn: save the reply (file {len(pending.file_digests) + 1})", paragraphs

    assert state is not None
    file_count = len(state.file_digests)
    name = f", “{Path(snapshot.saved_path).name}”," if snapshot.saved_path else ""
    request = f"Send file {file_count}{name} to the other side, if you have not yet."
    if not snapshot.outputs:
        return "The other side's turn", [
            f"{request} When its reply, file {file_count + 1}, arrives, click Open Received File.",
            "You can close Orange while you wait. Save the workflow first.",
            f"The run uses {state.invitation.thresholds}. Both sides see its code, "
            f"{get_run_code(state)}.",
        ]
    miner, (rules, *_) = snapshot.miner, snapshot.outputs
    summary = (
        f"Rules at {state.invitation.thresholds}: {len(rules):,}. Common rows mined: "
        f"{miner.row_count:,}. Common rows left out as too unusual: {miner.excluded_count:,}."
    )
    return "Finished", [summary] if state.is_initiator else [f"{summary}\n{request}"]


def get_run_code(state: PartyState) -> str:
    """Return a prefix of the invitation's digest, which the parties can compare."""
    return "-".join(state.file_digests[0][start : start + 4] for start in (0, 4, 8, 12))


class RunView(QWidget):
    """Shows a `Snapshot`."""

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.summary = create_plain_label(bold=True), create_plain_label()
        self.details, self.rules = create_plain_label(), RuleView(False)
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._scroll_area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        self._scroll_area.setWidget(self.details)
        children = self.heading, self.summary, self._scroll_area, self.rules
        stack_vertically(self, *children, flush=False)
        self.layout().setStretchFactor(self._scroll_area, 1)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        heading, paragraphs = describe_turn(snapshot)
        self.heading.setText(heading)
        is_finished = snapshot.outputs is not None
        (self.summary if is_finished else self.details).setText("\n\n".join(paragraphs))
        self._scroll_area.setVisible(not is_finished)
        self.summary.setVisible(is_finished)
        self.rules.setVisible(is_finished)
        if snapshot.outputs:
            rules, table, _ = snapshot.outputs
            names = [name for name in MAIN_MEASURES if name in table.domain]
            self.rules.set_rules(rules, {name: table.get_column(name) for name in names})
