"""Ending a run: processes, then panes, then files, so that nothing is left to recreate what was removed."""

import os
import shutil
import signal
import time
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.files import save
from tmuxteam.base.processes import alive, end_family, send_signal, wait_for
from tmuxteam.base.runs import SLOTS, Proc, Run
from tmuxteam.base.terms import Runtime, State
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team
from tmuxteam.team import worktrees
from tmuxteam.tmux.panes import RUN_TAG, close_panes, panes_if_any
from tmuxteam.tmux.server import Tmux, TmuxError

ASK_SECONDS = 1
SUPERVISOR_SECONDS = 15


def marks_of(run: Run, slot: int | None = None) -> range:
    first = run.token * SLOTS
    return range(first, first + SLOTS) if slot is None else range(first + slot, first + slot + 1)


def ask_to_leave(team: Team, members: Iterable[Member]) -> None:
    """Our own agents go between two steps. One that is waiting has no step to finish, so it is not waited for."""
    asked = [member for member in members if member.runtime == Runtime.API and alive(member.process)]
    for member in asked:
        with suppress(OSError):
            team.file_of(member.name, "leaving").touch(0o600)
        team.wake(member.name)
    finishing = [member.process for member in asked if member.state in (State.WORKING, State.IDLE)]
    wait_for(lambda: not any(map(alive, finishing)), ASK_SECONDS)


def roster_of(team: Team, run: Run) -> Roster | None:
    """The team's roster, if it can be read and is this run's."""
    with suppress(TeamError):
        if (roster := team.roster()).run and roster.run.token == run.token:
            return roster
    return None


def take_down(run: Run, known: Iterable[Proc] = ()) -> None:
    """End everything that provably belongs to a run. Safe to repeat, and to do twice at once."""
    team = Team(run.team, Path(run.root))
    with team.life_lock() if team.folder.is_dir() else nullcontext():
        dismantle(team, run, known)


def dismantle(team: Team, run: Run, known: Iterable[Proc] = ()) -> None:
    """`take_down`, for a caller that holds the team's life lock."""
    if run.supervisor.pid != os.getpid():
        send_signal(run.supervisor, signal.SIGKILL)
        wait_for(lambda: not alive(run.supervisor), 5)
    members = roster.members if (roster := roster_of(team, run)) else []
    ask_to_leave(team, members)
    end_family([*known, *(member.process for member in members)], marks_of(run))
    if run.socket and shutil.which("tmux"):
        _clear_session(Tmux(run.socket), run)
    _retire_files(team, run)


def _clear_session(tmux: Tmux, run: Run) -> None:
    for last_try in (False, True):
        try:
            panes = panes_if_any(tmux)
            ours = [pane.id for pane in panes if pane.member_of(run.token)]
            tagged = {pane.session for pane in panes if pane.run and pane.run.token == run.token}
            # A session that outlives this, because the user has a pane in it, is the user's from now on.
            tmux.run(*(["set-option", "-u", "-t", session, RUN_TAG] for session in tagged))
            close_panes(tmux, ours)
            return
        except TmuxError:
            if last_try:
                raise
            time.sleep(0.1)  # the server may be on its way out


def _retire_files(team: Team, run: Run) -> None:
    roster = roster_of(team, run)
    try:
        current = (recorded := team.run()) is not None and recorded.token == run.token
    except Damaged:
        current = roster is not None
    if roster and team.exists:
        for member in roster.members:
            member.state, member.detail, member.process, member.tmux_pane_id = State.STOPPED, "", None, None
            with suppress(TeamError):
                worktrees.remove_if_spent(team, member)
        roster.run = roster.session = roster.server = None
        try:
            save(team.folder / "roster.json", roster)
        except OSError:  # a full disk still allows this
            with suppress(OSError):
                team.roster_file.replace(team.folder / "roster.json")
    if current or roster:
        shutil.rmtree(team.roster_file.parent, ignore_errors=True)
        team.record(*(Event(member.name, "state", State.STOPPED) for member in (roster.members if roster else [])))
        (team.folder / "run.json").unlink(missing_ok=True)
    folder = Path(run.folder)
    wakeups.wake(folder)
    if folder.name == f"{run.token:x}":
        shutil.rmtree(folder, ignore_errors=True)


def stop_team(team: Team) -> None:
    """Have the supervisor end the team, and do it in its place if it does not."""
    if run := team.run():
        send_signal(run.supervisor, signal.SIGTERM)
        send_signal(run.supervisor, signal.SIGCONT)
        wait_for(lambda: not alive(run.supervisor), SUPERVISOR_SECONDS)
        if not team.ended:
            take_down(run)


def is_expired(team: Team, days: float) -> bool:
    try:
        stamp = next(path for path in (team.folder / "roster.json", team.folder) if path.exists()).stat().st_mtime
    except (StopIteration, OSError):
        return False
    return team.ended and time.time() - stamp > days * 86400


def has_unlanded_work(team: Team) -> bool:
    folder = paths.worktrees(team.root, team.name)
    return folder.is_dir() and any(folder.iterdir())


def erase(team: Team) -> None:
    """Delete an ended team's tasks and history."""
    trash = team.folder.with_name(f".{team.name}.{os.getpid()}")
    with suppress(TeamError, FileNotFoundError), team.life_lock():
        if team.ended:
            shutil.rmtree(team.board.folder, ignore_errors=True)
            team.folder.rename(trash)
    shutil.rmtree(trash, ignore_errors=True)
