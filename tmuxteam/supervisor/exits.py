"""Recording that a member is gone. A full disk or a stuck lock only delays it."""

from collections.abc import Callable
from contextlib import suppress

from tmuxteam.base.errors import EXPECTED
from tmuxteam.base.terms import State
from tmuxteam.store.team import Team
from tmuxteam.team import approvals, turns
from tmuxteam.team.actor import Actor


class ExitRecorder:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._undone: dict[str, list[Callable[[], None]]] = {}

    def record(self, name: str, state: State, detail: str, news: str) -> None:
        def tell() -> None:
            if state == State.STOPPED:
                approvals.withdraw(self._team, name)
            turns.tell_of_loss(Actor(self._team, name), news, gone=True)

        def mark() -> None:
            with self._team.edit_member(name) as member:
                member.state, member.detail, member.process = state, detail, None
                member.retired = state == State.STOPPED

        # The state goes last, so whoever sees it also finds the task freed and the lead told.
        self._undone[name] = [tell, mark]
        self.retry()

    def retry(self) -> None:
        for steps in self._undone.values():
            for step in list(steps):
                with suppress(*EXPECTED):
                    step()
                    steps.remove(step)

    def forget(self, name: str) -> None:
        self._undone.pop(name, None)
