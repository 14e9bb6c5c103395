"""Recording that a member is gone. A full disk or a stuck lock only delays it."""

from collections.abc import Callable
from functools import partial

from tmuxteam.base.logs import logged
from tmuxteam.base.terms import State
from tmuxteam.store.team import Team
from tmuxteam.team import approvals, turns


class ExitRecorder:
    """The caller holds its claim on the member."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._undone: dict[str, list[Callable[[], None]]] = {}

    def record(self, name: str, state: State, detail: str, news: str) -> None:
        # The state goes last, so whoever sees it also finds the task freed and the lead told.
        self._undone[name] = [partial(self._tell, name, state, news), partial(self._mark, name, state, detail)]
        self.retry(name)

    def unrecorded(self) -> list[str]:
        return list(self._undone)

    def retry(self, name: str) -> None:
        steps = self._undone.get(name, [])
        for step in list(steps):
            with logged(f"Recording that {name} is gone"):
                step()
                steps.remove(step)
        if not steps:
            self.forget(name)

    def forget(self, name: str) -> None:
        self._undone.pop(name, None)

    def _tell(self, name: str, state: State, news: str) -> None:
        if state == State.STOPPED:
            approvals.withdraw(self._team, name)
        turns.tell_of_loss(self._team, name, news, gone=True)

    def _mark(self, name: str, state: State, detail: str) -> None:
        with self._team.edit_member(name) as member:
            member.state = state
            member.detail = detail
            member.process = None
            member.retired = state == State.STOPPED
