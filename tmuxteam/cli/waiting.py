"""`--wait`: show progress until the team is done, print its answer and end it."""

import tempfile

from tmuxteam.base.errors import TeamError
from tmuxteam.base.interrupts import end_on_signals
from tmuxteam.base.terms import LEAD, USER, State
from tmuxteam.base.text import one_line
from tmuxteam.cli import output
from tmuxteam.cli.facts import describe_team
from tmuxteam.recovery.finished import is_finished
from tmuxteam.recovery.teardown import stop_team
from tmuxteam.store import wakeups
from tmuxteam.store.board import Status
from tmuxteam.store.events import Event
from tmuxteam.store.team import Team
from tmuxteam.team.actor import Actor, notify
from tmuxteam.team.typed_answers import TerminalPrompt
from tmuxteam.worktrees.removal import kept

ANSWER_NOW = "The team has no work left, and your last turn ended with no text. Give the user your final answer now."


def wait_and_end(team: Team, as_json: bool) -> None:
    end_on_signals()
    lead = team.roster().lead
    follower = Follower(team)
    try:
        follower.follow()
        if follower.owes_answer and not team.ended:
            notify(team, LEAD, ANSWER_NOW)
            follower.follow()
        lost = [member.name for member in team.roster().members if member.state in (State.FAILED, State.DEAD)]
        # A lead that is a program ends the team by exiting.
        cut_short = team.ended and (lead is None or lead.traits.is_agent)
    finally:
        output.note(*stop_team(team))
    output.note(*kept(team, after_removal=True))
    _note_unfinished(team)
    _print_answer(team, follower.answer, as_json)
    if cut_short:
        raise TeamError(f"Team {team.name} was stopped before it had finished.")
    if follower.owes_answer:
        raise TeamError("The lead gave no final answer, even when asked for one. `tmuxteam logs` shows what it did.")
    if lost and not lead:  # a lead would have been told, and has answered knowing it
        raise TeamError(f"{', '.join(lost)} failed or died.")


def _note_unfinished(team: Team) -> None:
    unfinished = [f"#{task.id}" for task in team.board.all() if task.status != Status.COMPLETED]
    if len(unfinished) > 20:
        output.note(f"Not completed: task {', '.join(unfinished[:20])} and more.")
    elif unfinished:
        output.note(f"Not completed: task {', '.join(unfinished)}.")


def _print_answer(team: Team, answer: str, as_json: bool) -> None:
    """With no lead, the answer is the user's unread mail."""
    unread = []
    if not team.config.has_lead:
        unread = list(team.mailbox(USER).unread())
        answer = "\n\n".join(f"{message.sender}: {message.text}" for message, _ in unread)
    if as_json:
        output.print_json(describe_team(team) | {"answer": answer})
    elif answer:
        output.say(answer)
    if unread:
        team.mailbox(USER).mark_read(unread[-1][1])


class Follower:
    def __init__(self, team: Team) -> None:
        self.answer = ""  # the last words with which the lead ended a turn
        self.owes_answer = False  # whether the lead's latest turn has ended without any
        self._team = team
        self._offset = 0
        self._prompt = TerminalPrompt(Actor(team, USER), output.note)
        self._since = min((member.since for member in team.roster().members), default=0) - 1

    def follow(self) -> None:
        """Show progress until nobody has work or mail left."""
        with self._team.listen(wakeups.EVENTS) as listener:
            while True:
                finished = is_finished(self._team)
                if not self._read_events():
                    _check_disk(self._team)
                if finished:
                    return
                self._wait_or_ask(listener)

    def _read_events(self) -> bool:
        """Returns whether there were any."""
        before = self._offset
        for event, end in self._team.events.read(before):
            self._offset = end
            if event.kind == "answer":
                self.answer = event.text or self.answer
                self.owes_answer = not event.text
            line = _progress(event)
            if line and event.at >= self._since:
                output.note(line)
        return self._offset > before

    def _wait_or_ask(self, listener: wakeups.Listener) -> None:
        requests = []
        if not self._team.config.unattended:
            requests = [request for request in self._team.requests.read().open if not request.for_lead]
        self._prompt.show(next(iter(requests), None))
        self._prompt.wait(listener, 1)


def _check_disk(team: Team) -> None:
    """On a full disk no member can even record that it has failed, so silence would last for ever."""
    try:
        with tempfile.TemporaryFile(dir=team.folder, buffering=0) as probe:
            probe.write(b".")
    except OSError as error:
        raise TeamError(f"Team {team.name} cannot go on: {team.folder} cannot be written ({error.strerror}).") from None


def _progress(event: Event) -> str:
    match event.kind:
        case "tool" | "note":
            return f"{event.who}: {one_line(event.text)}"
        case "task":
            return f"{event.who}: task #{event.detail} {event.text}"
        case "state" if event.text in (State.WAITING, State.FAILED, State.DEAD):
            return f"{event.who}: {event.text}: {event.detail}"
    return ""
