"""What an agent shows of itself: its events, in its pane and in the team's log."""

from typing import Protocol

from tmuxteam.base.terms import State
from tmuxteam.store.events import Event, Kind
from tmuxteam.store.team import Team

RECALLED_EVENTS = 20


class View(Protocol):
    def show(self, event: Event) -> None: ...

    def stream(self, text: str) -> None:
        """More of the reply that is being written. It is void if the state changes before its `text` event."""


class Unseen:
    """The view of a member with no pane. Its events are still logged."""

    def show(self, event: Event) -> None:
        pass

    def stream(self, text: str) -> None:
        pass


class Presence:
    def __init__(self, team: Team, name: str, view: View) -> None:
        self.view = view
        self._team = team
        self._name = name
        self._unlogged: list[Event] = []

    def emit(self, kind: Kind, text: str, detail: str = "") -> None:
        self.show(Event(self._name, kind, text, detail))

    def show(self, event: Event) -> None:
        """It is shown at once and logged at the next `log`, so a request need not wait for the log's lock."""
        self._unlogged.append(event)
        self.view.show(event)

    def show_state(self, state: State, detail: str) -> None:
        self.view.show(Event(self._name, "state", state, detail))

    def log(self) -> None:
        if self._unlogged:
            self._team.record(*self._unlogged)
            self._unlogged = []

    def recall(self) -> None:
        """Show a new pane how the conversation has gone so far."""
        own = [event for event in self._team.events.tail() if event.who == self._name and event.kind != "state"]
        for event in own[-RECALLED_EVENTS:]:
            self.view.show(event)
