"""What an agent shows of itself: its events to a view and to the team's log, and its state to the roster."""

from typing import Protocol

from tmuxteam.base.terms import LEAD, State
from tmuxteam.store import wakeups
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
    def __init__(self, team: Team, name: str, view: View, hops: int) -> None:
        self._team, self._name, self.view = team, name, view
        self.state, self.detail = State.STARTING, ""
        self.hops = self._recorded_hops = hops
        self._unlogged: list[Event] = []

    def emit(self, kind: Kind, text: str, detail: str = "") -> None:
        """Shown at once, and logged at the next `log`: a request need not wait for the log's lock."""
        self._unlogged.append(event := Event(self._name, kind, text, detail))
        self.view.show(event)

    def log(self) -> None:
        if self._unlogged:
            self._team.record(*self._unlogged)
            self._unlogged = []

    def set_state(self, state: State, detail: str = "") -> None:
        if state != State.WORKING:
            self.log()
        if (state, detail, self.hops) != (self.state, self.detail, self._recorded_hops):
            self._team.set_state(self._name, state, detail, self.hops)
            self._recorded_hops = self.hops
            self.assume(state, detail)
            if self._name == LEAD and state == State.IDLE:
                self._team.wake(wakeups.BOARD)  # its new tasks are no longer held

    def assume(self, state: State, detail: str) -> None:
        self.state, self.detail = state, detail
        self.view.show(Event(self._name, "state", state, detail))

    def recall(self) -> None:
        """Show a new pane how the conversation has gone so far."""
        own = [event for event in self._team.events.tail() if event.who == self._name and event.kind != "state"]
        for event in own[-RECALLED_EVENTS:]:
            self.view.show(event)
