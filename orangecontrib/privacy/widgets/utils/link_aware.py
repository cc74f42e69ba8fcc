"""Base class of widgets whose result depends on which inputs are linked."""

from __future__ import annotations

from typing import override

from .base import TaskWidget


class LinkAwareWidget(TaskWidget, openclass=True):  # type: ignore[call-arg]
    """Also calls `handleNewSignals` when an input link without a value is added or removed."""

    def __init__(self) -> None:
        super().__init__()
        self.links.empty_input_changed.connect(self.handleNewSignals)

    @override
    def onDeleteWidget(self) -> None:
        self.links.empty_input_changed.disconnect(self.handleNewSignals)
        super().onDeleteWidget()
