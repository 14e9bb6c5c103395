"""What `claude --teammate-mode tmux` leaves behind when its lead is killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import psutil

from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.processes import end_family, identify, wait_for
from tmuxteam.base.runs import Proc
from tmuxteam.base.terms import TeamState
from tmuxteam.base.wire import listens
from tmuxteam.recovery.orphans import Finding, name_processes
from tmuxteam.recovery.scan import SystemScan
from tmuxteam.store.claude_teams import ClaudeTeam, Config, swarm_lead, teammate_in
from tmuxteam.tmux.panes import Pane, close_panes, panes_if_any, start_commands
from tmuxteam.tmux.server import Tmux, TmuxError

KIND = "claude-code"
Spot = tuple[str, Pane]  # a pane, with the socket of its server


def teammate_panes(scan: SystemScan, team: ClaudeTeam) -> dict[str, Spot]:
    """Claude Code records pane ids but no socket, and ids repeat between servers. The pane's command settles it."""
    try:
        config = team.config()
    except Damaged:
        config = Config()
    recorded = {member.name: member.tmux_pane_id for member in config.members}
    lead = config.lead_process.pid if config.lead_process else None
    return {
        name: (path, pane)
        for path in dict.fromkeys([*scan.sockets, *_sockets_of(scan, team)])
        for (name, of_team), pane in _teammates_on(scan, path)
        if of_team == team.name and (recorded.get(name) == pane.id or (lead and swarm_lead(path) == lead))
    }


def _teammates_on(scan: SystemScan, path: str) -> Iterator[tuple[tuple[str, str], Pane]]:
    if panes := scan.panes(path):
        commands = start_commands(Tmux(path))
        for pane in panes:
            if teammate := teammate_in(commands.get(pane.id, "")):
                yield teammate, pane


def _sockets_of(scan: SystemScan, team: ClaudeTeam) -> Iterator[str]:
    """A lead inside tmux splits its own window, on a server that only its teammates' environment names."""
    for pid in scan.processes.seen:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            teammate = teammate_in(" ".join(process.cmdline()))
            if teammate and teammate[1] == team.name and (inside := process.environ().get("TMUX")):
                yield os.path.realpath(inside.rsplit(",", 2)[0])


def claude_orphans(scan: SystemScan) -> Iterator[Finding]:
    teams = ClaudeTeam.all()
    claimed: set[str] = set()
    for team in teams:
        state, evidence = team.judge()
        if state == TeamState.RUNNING:
            continue
        try:
            spots = list(teammate_panes(scan, team).values())
        except TmuxError as error:
            yield Finding(team.name, KIND, TeamState.UNKNOWN, f"{evidence}, but {error}")
            continue
        claimed.update(path for path, _ in spots)
        yield _finding(scan, team.name, state, evidence, spots, team)
    for path in scan.sockets:
        if (lead := swarm_lead(path)) and path not in claimed and not identify(lead):
            yield from _lone_swarm(scan, path, lead, {team.name for team in teams})


def _lone_swarm(scan: SystemScan, path: str, lead: int, teams: set[str]) -> Iterator[Finding]:
    name = os.path.basename(path)
    if not listens(path):
        yield Finding(
            name, KIND, TeamState.ORPHANED, "nothing listens on it", partial(_unlink_if_dead, path), files=[path]
        )
        return
    with suppress(TmuxError):
        spots = [(path, pane) for (_, team), pane in _teammates_on(scan, path) if team not in teams]
        # A server that we cannot see runs in another pid namespace, where its lead may be alive.
        if spots and spots[0][1].server_pid in scan.processes.seen:
            yield _finding(scan, name, TeamState.ORPHANED, f"its lead (pid {lead}) is gone", spots, None)


def _finding(
    scan: SystemScan, name: str, state: TeamState, evidence: str, spots: list[Spot], team: ClaudeTeam | None
) -> Finding:
    heads = [seen.proc for _, pane in spots if not pane.dead and (seen := scan.processes.seen.get(pane.pid))]
    return Finding(
        name,
        KIND,
        state,
        evidence,
        partial(_remove, team, spots, heads),
        name_processes(scan, scan.processes.family(heads)),
        [f"{pane.id} in {pane.session_name} on {path}" for path, pane in spots],
        [str(team.folder)] if team else [],
    )


def _remove(team: ClaudeTeam | None, spots: list[Spot], heads: list[Proc]) -> None:
    if team and team.judge()[0] == TeamState.RUNNING:
        raise TeamError("its lead is running again")
    end_family(heads)
    for path in {path for path, _ in spots}:
        doomed = {(pane.id, pane.pid) for where, pane in spots if where == path}
        with suppress(TmuxError):  # a server whose last pane has just closed drops the question
            close_panes(Tmux(path), [pane.id for pane in panes_if_any(Tmux(path)) if (pane.id, pane.pid) in doomed])
        if swarm_lead(path) and wait_for(lambda: not listens(path), 1):  # noqa: B023
            _unlink_if_dead(path)
    if team:
        shutil.rmtree(team.folder, ignore_errors=True)


def _unlink_if_dead(path: str) -> None:
    with suppress(FileNotFoundError):
        if not listens(path):
            os.unlink(path)
