"""Ending a run: processes, then panes, then files, so that nothing is left to recreate what was removed."""

import os
import shutil
import signal
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError, explain
from tmuxteam.base.files import save
from tmuxteam.base.logs import log
from tmuxteam.base.processes import alive, end_family, send_signal, wait_for
from tmuxteam.base.runs import SLOTS, Proc, Run
from tmuxteam.base.terms import State
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team
from tmuxteam.tmux.panes import RUN_TAG, close_panes, panes_if_any
from tmuxteam.tmux.server import Tmux, TmuxError
from tmuxteam.worktrees.removal import remove_spent

ASK_SECONDS = 1
SUPERVISOR_SECONDS = 15


class NotRecorded(TeamError):
    """A run's processes and panes are gone, but its files could not be changed."""


def marks_of(run: Run, slot: int | None = None) -> range:
    """The marks of a whole run, or of the one member that has this slot."""
    first = run.token * SLOTS
    if slot is None:
        return range(first, first + SLOTS)
    return range(first + slot, first + slot + 1)


def ask_to_leave(team: Team, members: Iterable[Member]) -> None:
    """Let agents finish their step. One that is waiting has no step to finish, so it is not waited for."""
    finishing = []
    for member in members:
        if not member.traits.leaves_when_asked or not alive(member.process):
            continue
        try:
            team.file_of(member.name, "leaving").touch(0o600)
        except OSError as error:
            log.info("%s cannot be asked to leave: %s", member.name, explain(error))
            continue
        team.wake(member.name)
        if member.state in (State.WORKING, State.IDLE):
            finishing.append(member.process)
    wait_for(lambda: not any(map(alive, finishing)), ASK_SECONDS)


def roster_of(team: Team, run: Run) -> Roster | None:
    """The team's roster, if it can be read and is this run's."""
    try:
        roster = team.roster()
    except (TeamError, OSError):
        return None
    if roster.run and roster.run.token == run.token:
        return roster
    return None


def take_down(run: Run, known: Iterable[Proc] = ()) -> None:
    """End everything that provably belongs to a run. Safe to repeat, and to do twice at once."""
    team = Team(run.team, Path(run.root))
    end_processes(team, run, known)
    with ExitStack() as stack:
        try:
            stack.enter_context(team.life_lock())
        except TeamError as error:  # on a read-only disk the panes must close all the same
            log.info("Going on without the life lock: %s", error)
        clear_away(team, run)


def end_processes(team: Team, run: Run, known: Iterable[Proc] = ()) -> None:
    """This needs no lock and writes nothing, so no disk can keep it from working."""
    if run.supervisor.pid != os.getpid():
        send_signal(run.supervisor, signal.SIGKILL)
        wait_for(lambda: not alive(run.supervisor), 5)
    roster = roster_of(team, run)
    members = roster.members if roster else []
    ask_to_leave(team, members)
    end_family([*known, *(member.process for member in members)], marks_of(run))


def clear_away(team: Team, run: Run) -> None:
    """Close the panes and retire the files of a run whose processes have ended."""
    if run.socket and shutil.which("tmux"):
        _clear_session(Tmux(run.socket), run)
    try:
        _retire_files(team, run)
    except OSError as error:
        raise NotRecorded(
            f"The processes of team {team.name} have ended, but its files still say that it runs ({explain(error)}). "
            "Once they can be written, run `tmuxteam cleanup`."
        ) from None
    finally:
        folder = Path(run.folder)
        wakeups.wake(folder)
        if folder.name == f"{run.token:x}":
            shutil.rmtree(folder, ignore_errors=True)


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
    if not roster and not is_current_run(team, run):  # a later run has taken the files over
        return
    if roster and team.exists:
        _keep_for_resume(team, roster)
    shutil.rmtree(team.roster_file.parent, ignore_errors=True)
    if roster:
        team.record(*(Event(member.name, "state", State.STOPPED) for member in roster.members))
    (team.folder / "run.json").unlink(missing_ok=True)


def is_current_run(team: Team, run: Run) -> bool:
    try:
        recorded = team.run()
    except TeamError:
        return False
    return recorded is not None and recorded.token == run.token


def _keep_for_resume(team: Team, roster: Roster) -> None:
    for member in roster.members:
        member.state = State.STOPPED
        member.detail = ""
        member.process = None
        member.tmux_pane_id = None
    remove_spent(team, roster.members)
    roster.run = None
    roster.session = None
    roster.server = None
    try:
        save(team.folder / "roster.json", roster)
    except OSError:  # a full disk still allows a rename
        with suppress(FileNotFoundError):
            team.roster_file.replace(team.folder / "roster.json")


def stop_team(team: Team) -> list[str]:
    """Have the supervisor end the team, and do it in its place if it does not. Returns what the user should know."""
    run = team.run()
    if not run:
        return []
    send_signal(run.supervisor, signal.SIGTERM)
    send_signal(run.supervisor, signal.SIGCONT)
    wait_for(lambda: not alive(run.supervisor), SUPERVISOR_SECONDS)
    try:
        if not team.ended:
            take_down(run)
    except NotRecorded as error:
        return [str(error)]
    return []


def is_expired(team: Team, days: float) -> bool:
    try:
        stamp = next(path for path in (team.folder / "roster.json", team.folder) if path.exists()).stat().st_mtime
    except (StopIteration, OSError):
        return False
    return team.ended and time.time() - stamp > days * 86400


def has_worktrees(team: Team) -> bool:
    folders = paths.worktree_folders(team.root, team.name)
    if any(folder.is_dir() and any(folder.iterdir()) for folder in folders):
        return True
    with suppress(TeamError):  # they are elsewhere if XDG_DATA_HOME has changed
        return any(member.worktree and os.path.exists(member.worktree.path) for member in team.roster().members)
    return False


def erase(team: Team) -> None:
    """Delete an ended team's tasks and history."""
    trash = team.folder.with_name(f".{team.name}.{os.getpid()}")
    with suppress(TeamError, FileNotFoundError), team.life_lock():
        if team.ended:
            shutil.rmtree(team.board.folder, ignore_errors=True)
            team.folder.rename(trash)
    shutil.rmtree(trash, ignore_errors=True)
