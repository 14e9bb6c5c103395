"""Waiting until new members are seen to run, so that a command can report one that does not."""

from collections.abc import Callable

from tmuxteam.base.errors import TeamError
from tmuxteam.base.processes import alive, any_busy, wait_for
from tmuxteam.base.terms import State
from tmuxteam.runtimes.interface import Settling, runtime_named
from tmuxteam.supervisor.members import Members, Running

START_SECONDS = 60
LONGEST_SETTLE_SECONDS = 10
EXIT_SECONDS = 2  # for the exit of a process that is gone to be recorded


class Readiness:
    def __init__(self, members: Members, started: list[Running]) -> None:
        self._members = members
        self._started = started

    def wait(self, for_reports: bool = True) -> None:
        """Raise with the last words of any that failed. Without `for_reports`, our own agents may still be loading."""
        try:
            in_time = self._wait_for_all(for_reports)
        finally:
            with self._members.claims.of(*(each.member.name for each in self._started)):
                for each in self._started:
                    each.awaiting_start = False
        failures = [each.failure for each in self._started if each.failure]
        if failures:
            raise TeamError(failures[0])
        if not in_time:
            raise TeamError(f"The members did not start within {START_SECONDS} s.")

    def _wait_for_all(self, for_reports: bool) -> bool:
        in_time = self._until(lambda: all(each.over or not each.pending_boot for each in self._started), START_SECONDS)
        reporting = []
        for name in dict.fromkeys(each.member.runtime for each in self._started):
            group = [each for each in self._started if each.member.runtime == name]
            settling = runtime_named(name).settling
            if settling:
                self._settle(group, settling)
            else:
                reporting += group
        if for_reports and reporting:
            in_time &= self._until(lambda: self._have_reported(reporting), START_SECONDS)
        self._until(lambda: all(each.over or alive(each.process) for each in self._started), EXIT_SECONDS)
        return in_time

    def _settle(self, group: list[Running], settling: Settling) -> None:
        processes = [each.process for each in group]

        def is_busy() -> bool:
            return any_busy(processes, settling.processor_seconds)

        self._until(lambda: self._have_reported(group), settling.seconds)
        # It takes two looks, because one can miss a child that is forked while it is under way.
        self._until(lambda: not (is_busy() or is_busy()), LONGEST_SETTLE_SECONDS)

    def _have_reported(self, group: list[Running]) -> bool:
        """A program never says that it has started."""
        if not all(each.member.traits.is_agent for each in group):
            return False
        starting = {member.name for member in self._members.team.roster().members if member.state == State.STARTING}
        return not any(each.member.name in starting for each in group)

    def _until(self, condition: Callable[[], bool], seconds: float) -> bool:
        def is_settled() -> bool:
            return any(each.failure for each in self._started) or self._members.ending.is_set() or condition()

        return wait_for(is_settled, seconds)
