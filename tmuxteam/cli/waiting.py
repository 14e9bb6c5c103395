"""`--wait`: show progress until the team is done, print its answer and end it."""

import signal
import sys

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import LEAD, USER, State
from tmuxteam.base.text import one_line
from tmuxteam.cli import output
from tmuxteam.cli.status import describe_team
from tmuxteam.recovery.finished import is_finished
from tmuxteam.recovery.teardown import stop_team
from tmuxteam.store import wakeups
from tmuxteam.store.board import Status
from tmuxteam.store.events import Event
from tmuxteam.store.team import Team
from tmuxteam.team import worktrees
from tmuxteam.team.actor import Actor
from tmuxteam.team.typed_answers import TerminalPrompt


def end_on_signals() -> None:
    """So that a `finally` gets to end the team."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))


def wait_and_end(team: Team, as_json: bool) -> None:
    end_on_signals()
    try:
        answer = _follow(team)
        lost = [member.name for member in team.roster().members if member.state in (State.FAILED, State.DEAD)]
        cut_short = team.ended and not (team.config.has_lead and team.roster().get(LEAD).command)
    finally:
        stop_team(team)
    output.note(*worktrees.kept(team))
    if unfinished := [f"#{task.id}" for task in team.board.all() if task.status != Status.COMPLETED]:
        output.note(f"Not completed: task {', '.join(unfinished[:20])}{' and more' if unfinished[20:] else ''}.")
    unread = [] if team.config.has_lead else list(team.mailbox(USER).unread())
    answer = answer or "\n\n".join(f"{message.sender}: {message.text}" for message, _ in unread)
    if as_json:
        output.print_json(describe_team(team) | {"answer": answer})
    elif answer:
        output.say(answer)
    if unread:
        team.mailbox(USER).mark_read(unread[-1][1])
    if cut_short:
        raise TeamError(f"Team {team.name} was stopped before it had finished.")
    if lost and not team.config.has_lead:  # a lead would have been told, and has answered knowing it
        raise TeamError(f"{', '.join(lost)} failed or died.")


def _follow(team: Team) -> str:
    """Returns the lead's last answer."""
    answer, offset = "", 0
    since = min((member.since for member in team.roster().members), default=0) - 1
    prompt = TerminalPrompt(Actor(team, USER), output.note)
    with team.listen(wakeups.EVENTS) as listener:
        while True:
            finished = is_finished(team)
            for event, offset in team.events.read(offset):  # noqa: B007, B020
                answer = event.text or answer if event.kind == "answer" else answer
                if event.at >= since and (line := _progress(event)):
                    output.note(line)
            if finished:
                return answer
            requests = [] if team.config.unattended else team.requests.read().open
            request = next((each for each in requests if not each.for_lead), None)
            prompt.show(request)
            prompt.wait(listener, 1)


def _progress(event: Event) -> str:
    match event.kind:
        case "tool" | "note":
            return f"{event.who}: {one_line(event.text)}"
        case "task":
            return f"{event.who}: task #{event.detail} {event.text}"
        case "state" if event.text in (State.WAITING, State.FAILED, State.DEAD):
            return f"{event.who}: {event.text}: {event.detail}"
    return ""
