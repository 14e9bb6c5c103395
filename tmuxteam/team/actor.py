"""Someone acting on a team: a member, or the user."""

import time
from collections.abc import Callable
from contextlib import closing

from tmuxteam.base import wire
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import LEAD, SYSTEM, USER, Progress, State, check_size
from tmuxteam.base.traits import PROGRAM_RUNTIME
from tmuxteam.store import wakeups
from tmuxteam.store.mailbox import Message
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team

# Two models can thank each other for ever. This many messages in a row, with no other work, ends an exchange.
MAX_HOPS = 12


def ask_supervisor(team: Team, question: wire.Question, progress: Progress | None = None) -> wire.Answer:
    run = team.run()
    if not run:
        raise has_ended(team)
    with closing(wire.Connection.to(run.address)) as connection:
        return connection.ask(question, progress)


def has_ended(team: Team) -> TeamError:
    return TeamError(f"Team {team.name} has ended. `tmuxteam resume --team {team.name}` brings it back.")


def notify(team: Team, to: str, text: str) -> None:
    team.post(Message(SYSTEM, to, text, "notice"))


def address(team: Team, roster: Roster, name: str) -> str:
    """The exact name of a member or of the user, in whatever case it was given."""
    if name.lower() == USER or (name.lower() == LEAD and not team.config.has_lead):
        return name.lower()
    return roster.get(name).name


class Actor:
    def __init__(self, team: Team, name: str, is_model: bool = False, adds_together: bool = False) -> None:
        self.team = team
        self.name = name
        # A model can act in the user's place, over MCP. It then has the user's mail, but not the user's authority.
        self.is_person = name == USER and not is_model
        self._adds_together = adds_together
        self._has_added = False

    @property
    def leads(self) -> bool:
        return self.name in (LEAD, USER)

    @property
    def stands_in_for_user(self) -> bool:
        return self.name == USER and not self.is_person

    def as_member(self) -> Member:
        """Its entry in the roster. Whoever acts from outside counts as a program in the team's folder and mode."""
        config = self.team.config
        return self.team.roster().find(self.name) or Member(self.name, config.cwd, PROGRAM_RUNTIME, config.mode)

    def must_lead(self, action: str) -> None:
        if not self.leads:
            raise TeamError(f"Only the lead or the user can {action}. Ask {LEAD}.")

    def send(self, to: str, text: str) -> list[str]:
        """Store a message, and return any notes for the sender."""
        if not check_size(text).strip():
            raise TeamError("The message is empty.")
        if self.team.ended:
            raise has_ended(self.team)
        roster = self.team.roster()
        to = address(self.team, roster, to)
        me = roster.find(self.name)
        hops = me.hops + 1 if me else 0
        if hops > MAX_HOPS:
            raise TeamError(f"Not sent: this exchange has gone {MAX_HOPS} messages with no work done. End your turn.")
        self.team.post(Message(self.name, to, text, hops=hops, by_model=self.stands_in_for_user))
        recipient = roster.find(to)
        if recipient and recipient.state.gone:
            return [f"{to} is {recipient.state}. The message is kept for `tmuxteam resume {to}`."]
        return []

    def send_all(self, text: str) -> list[str]:
        others = [member.name for member in self.team.roster().members if member.name != self.name]
        if self.name != USER and not self.team.config.has_lead:
            others.append(LEAD)
        if not others:
            raise TeamError(f"Team {self.team.name} has nobody else to write to.")
        notes = []
        for index, name in enumerate(others):
            try:
                notes += self.send(name, text)
            except EXPECTED as error:
                problem = explain(error)
                if index > 0:
                    problem += f" It was sent to {', '.join(others[:index])}, and not to {', '.join(others[index:])}."
                raise TeamError(problem) from None
        return notes

    def await_mail(self, seconds: float, or_until: Callable[[], bool] | None = None) -> None:
        """Return when there is unread mail or the time is up. A program that waits here counts as idle."""
        team = self.team
        deadline = time.monotonic() + seconds
        mailbox = team.mailbox(self.name)
        if seconds <= 0 or mailbox.has_unread():
            return
        me = team.roster().find(self.name)
        is_program = me is not None and not me.traits.is_agent
        with team.listen(team.holder(self.name), wakeups.REQUESTS) as listener:
            if is_program:
                team.set_state(self.name, State.IDLE)
            while time.monotonic() < deadline:
                if mailbox.has_unread() or team.ended or (or_until and or_until()):
                    break
                listener.wait(deadline - time.monotonic())
        if is_program and not team.ended:
            team.set_state(self.name, State.WORKING)

    def add(self, spec: MemberSpec, wait: bool = True, progress: Progress | None = None) -> list[str]:
        self.must_lead("add a teammate")
        check_size(spec.prompt, "prompt")
        self._has_added = self._adds_together
        question = wire.Add(spec, self.name, self.is_person, wait, self._adds_together)
        return ask_supervisor(self.team, question, progress).notes

    def start_added(self) -> None:
        """Teammates that start together cost one change of layout, and each is told of the others."""
        if self._has_added:
            self._has_added = False
            ask_supervisor(self.team, wire.StartAdded())

    def stop(self, name: str) -> None:
        name = self.team.roster().get(name).name
        if name != self.name:
            self.must_lead("stop a teammate")
        ask_supervisor(self.team, wire.Stop(name, self.name))

    def interrupt(self, name: str) -> None:
        ask_supervisor(self.team, wire.Interrupt(name))
