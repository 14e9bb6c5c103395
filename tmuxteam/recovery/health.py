"""Judge whether a team is alive, from the disk and the process table alone."""

from tmuxteam.base.errors import TeamError
from tmuxteam.base.processes import alive
from tmuxteam.base.runs import Run, this_host
from tmuxteam.base.terms import State, TeamState
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.roster import Member, Roster
from tmuxteam.store.team import Team


def judge_run(run: Run, roster: Roster | None) -> tuple[TeamState, str]:
    """The state of a run, and the evidence for it."""
    if not alive(run.supervisor):
        if run.host != this_host():
            return TeamState.UNKNOWN, f"it ran in {run.host}, which cannot be checked from here"
        return TeamState.ORPHANED, f"its supervisor (pid {run.supervisor.pid}) is gone"
    if roster and roster.lead and roster.lead.state == State.DEAD:
        return TeamState.ORPHANED, "its lead is dead"
    return TeamState.RUNNING, f"its supervisor (pid {run.supervisor.pid}) is alive"


def judge(team: Team) -> tuple[TeamState, str]:
    try:
        run = team.run()
        if not run:
            return TeamState.ENDED, "it was stopped"
        return judge_run(run, team.roster())
    except TeamError as error:
        return TeamState.UNKNOWN, str(error)


def orphaned_teams() -> list[str]:
    names = [team.name for team in Team.all("teams") if judge(team)[0] == TeamState.ORPHANED]
    return names + [team.name for team in ClaudeTeam.all() if team.judge()[0] == TeamState.ORPHANED]


def current_members(team: Team) -> list[Member]:
    """The roster, corrected for the deaths that no supervisor was there to note."""
    members = team.roster().members
    run = team.run()
    if not run:
        for member in members:
            member.state = State.STOPPED
    elif run.host == this_host() and not alive(run.supervisor):
        for member in members:
            if not member.state.gone and not alive(member.process):
                member.state = State.DEAD
                member.detail = ""
    return members
