"""Find what our own teams have left behind, each with its evidence and a way to remove it."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import load
from tmuxteam.base.processes import alive
from tmuxteam.base.runs import Proc, Run
from tmuxteam.base.terms import TeamState
from tmuxteam.base.wire import listens
from tmuxteam.recovery import teardown
from tmuxteam.recovery.health import judge_run
from tmuxteam.recovery.scan import SystemScan
from tmuxteam.store.roster import Roster
from tmuxteam.store.team import Team, names_in
from tmuxteam.tmux.server import TmuxError
from tmuxteam.worktrees import removal

DEBRIS_SECONDS = 60  # a folder with no record in it yet may be a spawn's first step


@dataclass(eq=False)
class Finding:
    name: str
    kind: str
    state: TeamState
    evidence: str
    remove: Callable[[], None] | None = None  # None if nothing can be done even when the user names it
    processes: list[str] = field(default_factory=list)
    panes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def name_processes(scan: SystemScan, procs: set[Proc]) -> list[str]:
    return [f"{pid} {scan.processes.seen[pid].name}" for pid in sorted(proc.pid for proc in procs)]


def dead_runs(scan: SystemScan) -> Iterator[Finding]:
    runs = _all_runs(scan)
    for run in runs:
        finding = _examine(scan, run)
        if finding:
            yield finding
    recorded = {run.team for run in runs}
    for team in Team.all():
        if not team.ended and team.name not in recorded:
            evidence = f"{team.folder / 'run.json'} is damaged, and nothing else tells of its processes"
            yield Finding(team.name, "tmuxteam", TeamState.UNKNOWN, evidence, partial(_forget_run, team))


def _forget_run(team: Team) -> None:
    shutil.rmtree(team.roster_file.parent, ignore_errors=True)
    (team.folder / "run.json").unlink(missing_ok=True)


def _all_runs(scan: SystemScan) -> list[Run]:
    """A run leaves its record in five places. Any one is enough to find the rest."""
    root = paths.root()
    found: list[Run | None] = []
    for parent in (root / "tmuxteam", paths.runtime_base()):
        for name in names_in(parent):
            with suppress(TeamError, OSError):
                found.append(load(parent / name / "run.json", Run))
    on_record = {run.team for run in found if run and run.root == str(root)}
    for name in set(names_in(root / "teams")) - on_record:
        with suppress(TeamError, OSError):
            roster = load(root / "teams" / name / "config.json", Roster)
            if roster:
                found.append(roster.run)
    found += [process.run for process in scan.processes.seen.values()]
    found += [pane.run for _, pane in scan.readable_panes(scan.sockets)]
    by_token: dict[int, Run] = {}
    for run in found:
        if run and run.root == str(root):
            by_token.setdefault(run.token, run)
    return list(by_token.values())


def _examine(scan: SystemScan, run: Run) -> Finding | None:
    team = Team(run.team, Path(run.root))
    roster = teardown.roster_of(team, run)
    heads = []
    if roster:
        heads = [member.process for member in roster.members]
    state, evidence = judge_run(run, roster)
    if state == TeamState.RUNNING and (not roster or not roster.session or any(alive(head) for head in heads)):
        return None
    panes = []
    if run.socket:
        try:
            panes = [pane for pane in scan.panes(run.socket) if pane.member_of(run.token)]
        except TmuxError as error:
            return Finding(run.team, "tmuxteam", TeamState.UNKNOWN, f"{evidence}, but {error}")
    if state == TeamState.RUNNING:
        if panes or not _lost_its_session(run):
            return None
        state = TeamState.ORPHANED
        evidence = "its tmux session is gone"
    finding = Finding(run.team, "tmuxteam", state, evidence, partial(_remove, run))
    finding.processes = name_processes(scan, scan.processes.family([run.supervisor, *heads], teardown.marks_of(run)))
    finding.panes = [f"{pane.id} in {pane.session_name} on {run.socket}" for pane in panes]
    is_current = teardown.is_current_run(team, run)
    folders = [Path(run.folder)]
    if roster or is_current:
        folders.insert(0, team.roster_file.parent)
    finding.files = [str(folder) for folder in folders if folder.exists()]
    if roster and team.exists:
        finding.kept = removal.kept(team)
    if finding.processes or finding.panes or finding.files or is_current:
        return finding
    return None  # the only trace of the run is a tmux server that inherited its mark


def _lost_its_session(run: Run) -> bool:
    """This makes a new scan. It reads the roster first, which names a session only once its panes are tagged."""
    roster = teardown.roster_of(Team(run.team, Path(run.root)), run)
    if not (roster and roster.session and run.socket) or any(alive(member.process) for member in roster.members):
        return False
    try:
        return not any(pane.member_of(run.token) for pane in SystemScan().panes(run.socket))
    except TmuxError:
        return False


def _remove(run: Run) -> None:
    roster = teardown.roster_of(Team(run.team, Path(run.root)), run)
    if judge_run(run, roster)[0] == TeamState.RUNNING and not _lost_its_session(run):
        raise TeamError("it has been resumed in the meantime")
    teardown.take_down(run)


def debris() -> Iterator[Finding]:
    """Runtime folders that record no run, and on whose socket nothing listens."""
    base = paths.runtime_base()
    for name in names_in(base):
        with suppress(OSError):
            folder = base / name
            old = time.time() - folder.stat().st_mtime > DEBRIS_SECONDS
            if old and not (folder / "run.json").exists() and not listens(folder / "supervisor"):
                remove = partial(shutil.rmtree, folder, ignore_errors=True)
                evidence = "no run uses this folder"
                yield Finding(name, "tmuxteam", TeamState.ORPHANED, evidence, remove, files=[str(folder)])


def old_history(days: float, purged: list[str]) -> Iterator[Finding]:
    """The ended teams that have expired, or that the user named."""
    for team in Team.all():
        if not team.ended:
            continue
        if team.name in purged:
            evidence = "you named it"
        elif teardown.is_expired(team, days):
            evidence = f"it ended more than {days:g} days ago"
        else:
            continue
        finding = Finding(team.name, "tmuxteam", TeamState.ENDED, evidence)
        if teardown.has_worktrees(team):
            finding.kept = removal.kept(team)
        if not finding.kept:
            finding.remove = partial(_erase, team)
            finding.files = [str(team.board.folder), str(team.folder)]
        yield finding


def _erase(team: Team) -> None:
    if teardown.has_worktrees(team):
        removal.remove_spent(team, team.roster().members)
        left = removal.kept(team, after_removal=True)
        if left:
            raise TeamError(" ".join(left))
    teardown.erase(team)
