"""Find and remove what `claude --teammate-mode tmux` leaves behind when its lead is killed."""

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
from tmuxteam.recovery.scan import LocatedPane, SystemScan
from tmuxteam.store.claude_teams import ClaudeTeam, Config, swarm_lead, teammate_in
from tmuxteam.tmux.panes import Pane, close_panes, panes_if_any, start_commands
from tmuxteam.tmux.server import Tmux, TmuxError

KIND = "claude-code"


def teammate_panes(scan: SystemScan, team: ClaudeTeam) -> dict[str, LocatedPane]:
    """Claude Code records pane ids but no socket, and ids repeat between servers. The pane's command settles it."""
    try:
        config = team.config()
    except Damaged:
        config = Config()
    recorded = {member.name: member.tmux_pane_id for member in config.members}
    lead = config.lead_process.pid if config.lead_process else None
    panes = {}
    for path in dict.fromkeys([*scan.sockets, *_sockets_of(scan, team)]):
        is_leads_server = lead and swarm_lead(path) == lead
        for (name, team_name), pane in _teammates_on(scan, path):
            if team_name == team.name and (recorded.get(name) == pane.id or is_leads_server):
                panes[name] = LocatedPane(path, pane)
    return panes


def _teammates_on(scan: SystemScan, path: str) -> Iterator[tuple[tuple[str, str], Pane]]:
    """Each pane of a server that runs a teammate, after the names of that teammate and its team."""
    panes = scan.panes(path)
    if not panes:
        return
    commands = start_commands(Tmux(path))
    for pane in panes:
        teammate = teammate_in(commands.get(pane.id, ""))
        if teammate:
            yield teammate, pane


def _sockets_of(scan: SystemScan, team: ClaudeTeam) -> Iterator[str]:
    """A lead inside tmux splits its own window, on a server that only its teammates' environment names."""
    for pid in scan.processes.seen:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            teammate = teammate_in(" ".join(process.cmdline()))
            if teammate and teammate[1] == team.name:
                variable = process.environ().get("TMUX")  # it holds "SOCKET,PID,SESSION"
                if variable:
                    yield os.path.realpath(variable.rsplit(",", 2)[0])


def claude_orphans(scan: SystemScan) -> Iterator[Finding]:
    teams = ClaudeTeam.all()
    claimed: set[str] = set()
    for team in teams:
        state, evidence = team.judge()
        if state == TeamState.RUNNING:
            continue
        try:
            panes = list(teammate_panes(scan, team).values())
        except TmuxError as error:
            yield Finding(team.name, KIND, TeamState.UNKNOWN, f"{evidence}, but {error}")
            continue
        claimed.update(located.socket for located in panes)
        yield _finding(scan, team.name, state, evidence, panes, team)
    for path in scan.sockets:
        lead = swarm_lead(path)
        if lead and path not in claimed and not identify(lead):
            yield from _unclaimed_server(scan, path, lead, {team.name for team in teams})


def _unclaimed_server(scan: SystemScan, path: str, lead: int, teams: set[str]) -> Iterator[Finding]:
    """What is left of a dead lead's hidden tmux server, where no team's folder accounts for it."""
    name = os.path.basename(path)
    if not listens(path):
        remove = partial(_unlink_if_dead, path)
        yield Finding(name, KIND, TeamState.ORPHANED, "nothing listens on it", remove, files=[path])
        return
    with suppress(TmuxError):
        panes = [LocatedPane(path, pane) for (_, team), pane in _teammates_on(scan, path) if team not in teams]
        # A server that we cannot see runs in another pid namespace, where its lead may be alive.
        if panes and panes[0].pane.server_pid in scan.processes.seen:
            yield _finding(scan, name, TeamState.ORPHANED, f"its lead (pid {lead}) is gone", panes, None)


def _finding(
    scan: SystemScan, name: str, state: TeamState, evidence: str, panes: list[LocatedPane], team: ClaudeTeam | None
) -> Finding:
    seen = scan.processes.seen
    heads = [seen[pane.pid].proc for _, pane in panes if not pane.dead and pane.pid in seen]
    finding = Finding(name, KIND, state, evidence, partial(_remove, team, panes, heads))
    finding.processes = name_processes(scan, scan.processes.family(heads))
    finding.panes = [f"{pane.id} in {pane.session_name} on {path}" for path, pane in panes]
    if team:
        finding.files = [str(team.folder)]
    return finding


def _remove(team: ClaudeTeam | None, panes: list[LocatedPane], heads: list[Proc]) -> None:
    if team and team.judge()[0] == TeamState.RUNNING:
        raise TeamError("its lead is running again")
    end_family(heads)
    for path in {located.socket for located in panes}:
        _close_on_server(path, [located.pane for located in panes if located.socket == path])
    if team:
        shutil.rmtree(team.folder, ignore_errors=True)


def _close_on_server(path: str, panes: list[Pane]) -> None:
    """Close the panes that still hold the same process, and remove the socket of a hidden server that then exits."""
    tmux = Tmux(path)
    to_close = {(pane.id, pane.pid) for pane in panes}
    with suppress(TmuxError):  # a server whose last pane has just closed exits without answering
        close_panes(tmux, [pane.id for pane in panes_if_any(tmux) if (pane.id, pane.pid) in to_close])
    if swarm_lead(path) and wait_for(lambda: not listens(path), 1):
        _unlink_if_dead(path)


def _unlink_if_dead(path: str) -> None:
    with suppress(FileNotFoundError):
        if not listens(path):
            os.unlink(path)
