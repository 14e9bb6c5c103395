"""What cleanup finds among our own teams, each with its evidence and its remedy."""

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
from tmuxteam.team import worktrees
from tmuxteam.tmux.server import TmuxError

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
    yield from filter(None, (_examine(scan, run) for run in runs))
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
    root, base = paths.root(), paths.runtime_base()
    found: list[Run | None] = []
    for path in (parent / name / "run.json" for parent in (root / "tmuxteam", base) for name in names_in(parent)):
        with suppress(TeamError, OSError):
            found.append(load(path, Run))
    on_record = {run.team for run in found if run and run.root == str(root)}
    for name in set(names_in(root / "teams")) - on_record:
        with suppress(TeamError, OSError):
            found.append(roster.run if (roster := load(root / "teams" / name / "config.json", Roster)) else None)
    found += [seen.run for seen in scan.processes.seen.values()]
    found += [pane.run for _, pane in scan.readable_panes(scan.sockets)]
    return list({run.token: run for run in reversed(found) if run and run.root == str(root)}.values())[::-1]


def _examine(scan: SystemScan, run: Run) -> Finding | None:
    team = Team(run.team, Path(run.root))
    roster = teardown.roster_of(team, run)
    heads = [member.process for member in roster.members] if roster else []
    state, evidence = judge_run(run, roster)
    if state == TeamState.RUNNING and (not roster or not roster.session or any(map(alive, heads))):
        return None
    try:
        panes = [pane for pane in scan.panes(run.socket) if pane.member_of(run.token)] if run.socket else []
    except TmuxError as error:
        return Finding(run.team, "tmuxteam", TeamState.UNKNOWN, f"{evidence}, but {error}")
    if state == TeamState.RUNNING:
        if panes or not _lost_its_session(run):
            return None
        state, evidence = TeamState.ORPHANED, "its tmux session is gone"
    finding = Finding(run.team, "tmuxteam", state, evidence, partial(_remove, run))
    finding.processes = name_processes(scan, scan.processes.family([run.supervisor, *heads], teardown.marks_of(run)))
    finding.panes = [f"{pane.id} in {pane.session_name} on {run.socket}" for pane in panes]
    folders = [team.roster_file.parent] if roster or _names_run(team, run) else []
    finding.files = [str(folder) for folder in (*folders, Path(run.folder)) if folder.exists()]
    finding.kept = worktrees.kept(team) if roster and team.exists else []
    # With nothing to remove, only a tmux server that inherited its mark still tells of it.
    return finding if finding.processes or finding.panes or finding.files or _names_run(team, run) else None


def _names_run(team: Team, run: Run) -> bool:
    with suppress(TeamError):
        return bool((recorded := team.run()) and recorded.token == run.token)
    return False


def _lost_its_session(run: Run) -> bool:
    """Looks afresh, and at the roster first: a session is on it only once its panes are tagged."""
    roster = teardown.roster_of(Team(run.team, Path(run.root)), run)
    if not (roster and roster.session and run.socket) or any(alive(member.process) for member in roster.members):
        return False
    with suppress(TmuxError):
        return not any(pane.member_of(run.token) for pane in SystemScan().panes(run.socket))
    return False


def _remove(run: Run) -> None:
    roster = teardown.roster_of(Team(run.team, Path(run.root)), run)
    if judge_run(run, roster)[0] == TeamState.RUNNING and not _lost_its_session(run):
        raise TeamError("it has been resumed in the meantime")
    teardown.take_down(run)


def debris() -> Iterator[Finding]:
    """Runtime folders that tell of no run, and whose socket has nothing behind it."""
    for name in names_in(base := paths.runtime_base()):
        with suppress(OSError):
            folder = base / name
            old = time.time() - folder.stat().st_mtime > DEBRIS_SECONDS
            if old and not (folder / "run.json").exists() and not listens(folder / "supervisor"):
                remove = partial(shutil.rmtree, folder, ignore_errors=True)
                yield Finding(
                    name, "tmuxteam", TeamState.ORPHANED, "no run uses this folder", remove, files=[str(folder)]
                )


def old_history(days: float, purged: list[str]) -> Iterator[Finding]:
    for team in Team.all():
        if team.ended and (team.name in purged or teardown.is_expired(team, days)):
            evidence = "you named it" if team.name in purged else f"it ended more than {days:g} days ago"
            finding = Finding(team.name, "tmuxteam", TeamState.ENDED, evidence)
            finding.kept = worktrees.kept(team) if teardown.has_unlanded_work(team) else []
            if not finding.kept:
                finding.remove, finding.files = partial(_erase, team), [str(team.board.folder), str(team.folder)]
            yield finding


def _erase(team: Team) -> None:
    for member in team.roster().members if teardown.has_unlanded_work(team) else []:
        worktrees.remove_if_spent(team, member)
    teardown.erase(team)
