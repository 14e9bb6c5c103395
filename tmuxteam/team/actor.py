"""Someone acting on a team: a member, or the user."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import LEAD, SYSTEM, USER, State, check_size
from tmuxteam.store import wakeups
from tmuxteam.store.mailbox import MailKind, Message
from tmuxteam.store.roster import Roster
from tmuxteam.store.team import Team

if TYPE_CHECKING:
    from tmuxteam.base.wire import Answer, Frame

# Two models can thank each other for ever. This many messages in a row, with no other work, ends an exchange.
MAX_HOPS = 12


def ask_supervisor(team: Team, question: "Frame") -> "Answer":
    from tmuxteam.base.wire import Connection

    if not (run := team.run()):
        raise has_ended(team)
    with closing(Connection.to(run.address)) as line:
        return line.ask(question)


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
    def __init__(self, team: Team, name: str, hires_together: bool = False) -> None:
        self.team = team
        self.name = name
        self.last_to_lead = ""  # so that a turn's last words do not repeat it
        self._hires_together = hires_together
        self._hired = False

    @property
    def leads(self) -> bool:
        return self.name in (LEAD, USER)

    def must_lead(self, action: str) -> None:
        if not self.leads:
            raise TeamError(f"Only the lead or the user can {action}. Ask {LEAD}.")

    def send(self, to: str, text: str, kind: MailKind = "message") -> list[str]:
        """Store a message, and return any notes for the sender."""
        if not check_size(text).strip():
            raise TeamError("The message is empty.")
        if self.team.ended:
            raise has_ended(self.team)
        roster = self.team.roster()
        to = address(self.team, roster, to)
        hops = me.hops + 1 if (me := roster.find(self.name)) else 0
        if hops > MAX_HOPS and kind == "message":
            raise TeamError(f"Not sent: this exchange has gone {MAX_HOPS} messages with no work done. End your turn.")
        self.team.post(Message(self.name, to, text, kind, hops))
        self.last_to_lead = text.strip() if to == LEAD else self.last_to_lead
        if (recipient := roster.find(to)) and recipient.state.gone:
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
                sent = f" It was sent to {', '.join(others[:index])}, and not to {', '.join(others[index:])}."
                raise TeamError(explain(error) + sent * bool(index)) from None
        return notes

    def await_mail(self, seconds: float, also: Callable[[], bool] = bool) -> None:
        """Return when there is unread mail or the time is up. A program that waits here counts as idle."""
        team, deadline = self.team, time.monotonic() + seconds
        mailbox = team.mailbox(self.name)
        if seconds <= 0 or mailbox.has_unread():
            return
        is_program = bool((me := team.roster().find(self.name)) and me.command)
        with team.listen(team.holder(self.name), wakeups.REQUESTS) as listener:
            if is_program:
                team.set_state(self.name, State.IDLE)
            while not (mailbox.has_unread() or also() or team.ended) and (left := deadline - time.monotonic()) > 0:
                listener.wait(left)
        if is_program and not team.ended:
            team.set_state(self.name, State.WORKING)

    def add(self, wish: MemberSpec, wait: bool = True, may_widen: bool = False) -> list[str]:
        from tmuxteam.base.wire import Add

        self.must_lead("add a teammate")
        check_size(wish.prompt, "prompt")
        self._hired = self._hires_together
        return ask_supervisor(self.team, Add(wish, self.name, wait, may_widen, self._hires_together)).notes

    def start_hired(self) -> None:
        """Teammates that start together cost one change of layout, and each is told of the others."""
        from tmuxteam.base.wire import StartHired

        if self._hired:
            self._hired = False
            ask_supervisor(self.team, StartHired())

    def stop(self, name: str) -> None:
        from tmuxteam.base.wire import Stop

        name = self.team.roster().get(name).name
        if name != self.name:
            self.must_lead("stop a teammate")
        ask_supervisor(self.team, Stop(name, self.name))
