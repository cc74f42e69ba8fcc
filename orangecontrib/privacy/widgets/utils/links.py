"""Read-only state of a widget's links, collected from the link events that Orange sends it."""

from __future__ import annotations

from typing import override

from AnyQt.QtCore import QEvent, QObject, QTimer, Signal
from Orange.widgets.widget import OWWidget
from orangecanvas.scheme import SchemeLink
from orangecanvas.scheme.events import LinkEvent


def is_link_empty(link: SchemeLink) -> bool:
    """Return whether the source of `link` has sent nothing, or None."""
    return not link.test_runtime_state(SchemeLink.Active)


def is_link_pending(link: SchemeLink) -> bool:
    """Return whether `link` holds a signal that Orange has not delivered yet."""
    return bool(link.test_runtime_state(SchemeLink.Pending))


class LinkMonitor(QObject):
    """Tracks a widget's input links, and the undelivered signals to it and to its descendants."""

    pending_changed = Signal()
    # An input link was added or removed, and no input handler will be called for it: Orange calls
    # none for a link whose source has never sent a value.
    empty_input_changed = Signal()

    def __init__(self, widget: QObject) -> None:
        super().__init__(widget)
        self._inputs: list[SchemeLink] = []
        self._changed_inputs: list[SchemeLink] = []
        self._pending: set[SchemeLink] = set()
        # Both timers defer to the event loop, so that Orange has finished updating the links.
        self._pending_timer = QTimer(self, singleShot=True, timeout=self.pending_changed)
        self._input_timer = QTimer(self, singleShot=True, timeout=self._check_changed_inputs)
        widget.installEventFilter(self)

    @property
    def inputs(self) -> list[SchemeLink]:
        """The enabled input links. Outside a workflow there are none."""
        return [link for link in self._inputs if link.enabled]

    @property
    def has_pending_signals(self) -> bool:
        return bool(self._pending)

    @override
    def eventFilter(self, receiver: QObject, event: QEvent) -> bool:
        match event.type():
            case LinkEvent.OutputLinkStateChange:
                # Follow the signal downstream: observe the output links of each node it reaches.
                event.link().sink_node.installEventFilter(self)
                self._set_pending(event.link(), is_link_pending(event.link()))
            case LinkEvent.OutputLinkRemoved:
                self._set_pending(event.link(), False)
            case LinkEvent.InputLinkStateChange if event.link() in self._inputs:
                self._set_pending(event.link(), is_link_pending(event.link()))
            case LinkEvent.InputLinkAdded if receiver is self.parent():
                self._inputs.append(event.link())
                self._record_input_change(event.link())
            case LinkEvent.InputLinkRemoved if event.link() in self._inputs:
                self._inputs.remove(event.link())
                self._set_pending(event.link(), False)
                self._record_input_change(event.link())
        return False

    def _record_input_change(self, link: SchemeLink) -> None:
        self._changed_inputs.append(link)
        self._input_timer.start()

    def _set_pending(self, link: SchemeLink, is_pending: bool) -> None:
        if is_pending != (link in self._pending):
            self._pending ^= {link}
            self._pending_timer.start()

    def _check_changed_inputs(self) -> None:
        links, self._changed_inputs = self._changed_inputs, []
        if any(is_link_empty(link) and not is_link_pending(link) for link in links):
            self.empty_input_changed.emit()


def describe_empty_link(widget: OWWidget) -> str:
    """Return a hint that names the source of an empty input link, or "" if there is none.

    A widget must release nothing in that state, because the missing rules or ratings would be
    left unprotected.
    """
    for link in widget.links.inputs:
        if is_link_empty(link):
            return (
                f"Waiting for “{link.source_node.title}”, which has sent nothing to the input "
                f"{link.sink_channel.name}.\nOpen it to see why, or remove the link."
            )
    return ""
