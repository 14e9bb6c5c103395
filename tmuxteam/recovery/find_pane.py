"""Find the pane of a team, or of one of its members."""

from tmuxteam.base.errors import TeamError
from tmuxteam.recovery.claude_orphans import teammate_panes
from tmuxteam.recovery.scan import LocatedPane, SystemScan
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team
from tmuxteam.team.actor import has_ended
from tmuxteam.tmux.panes import Pane, panes_if_any
from tmuxteam.tmux.server import Tmux


def find_pane(team: Team | ClaudeTeam, name: str | None) -> tuple[Tmux, Pane]:
    """A member's pane, or with no name the team's first, and the server that it is on."""
    if isinstance(team, Team):
        panes = _member_panes(team)
        if name:
            name = team.roster().get(name).name
    else:
        if name:
            name = team.member(name).name
        panes = teammate_panes(SystemScan(), team)
    found = panes.get(name) if name else next(iter(panes.values()), None)
    if not found:
        whose = name or f"Team {team.name}"
        raise TeamError(f"{whose} has no pane. `tmuxteam status` shows how things stand.")
    return Tmux(found.socket), found.pane


def _member_panes(team: Team) -> dict[str, LocatedPane]:
    run = team.run()
    if not run:
        raise has_ended(team)
    panes = {}
    if run.socket:
        for pane in panes_if_any(Tmux(run.socket)):
            member = pane.member_of(run.token)
            if member:
                panes[member] = LocatedPane(run.socket, pane)
    return panes
