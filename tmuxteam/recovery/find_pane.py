"""Which pane a team, or one of its members, is in."""

from tmuxteam.base.errors import TeamError
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team
from tmuxteam.team.actor import has_ended
from tmuxteam.tmux.panes import Pane, panes_if_any
from tmuxteam.tmux.server import Tmux


def find_pane(team: Team | ClaudeTeam, name: str | None) -> tuple[Tmux, Pane]:
    if isinstance(team, Team):
        if not (run := team.run()):
            raise has_ended(team)
        name = name and team.roster().get(name).name
        panes = panes_if_any(Tmux(run.socket)) if run.socket else []
        spots = {member: (run.socket or "", pane) for pane in panes if (member := pane.member_of(run.token))}
    else:
        from tmuxteam.recovery.claude_orphans import teammate_panes
        from tmuxteam.recovery.scan import SystemScan

        name = name and team.member(name).name
        spots = teammate_panes(SystemScan(), team)
    if not (spot := spots.get(name) if name else next(iter(spots.values()), None)):
        raise TeamError(f"{name or f'Team {team.name}'} has no pane. `tmuxteam status` shows how things stand.")
    return Tmux(spot[0]), spot[1]
