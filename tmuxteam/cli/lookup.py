"""Which team a command is about, and who is giving it."""

import os
from contextlib import suppress
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.runs import SLOTS, own_mark
from tmuxteam.base.terms import USER, TeamState
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team, names_in
from tmuxteam.team.actor import Actor, address


class NoTeam(TeamError):
    pass


def find_any(name: str | None, ended_too: bool = False) -> Team | ClaudeTeam:
    name = name or _implied_name()
    if name:
        return _named(name)
    project = str(paths.project_of(paths.working_folder()))
    live = _live_teams_in(project)
    if len(live) == 1:
        return live[0]
    if live:
        raise TeamError(f"This project has several teams. Choose one with --team: {', '.join(t.name for t in live)}.")
    theirs = _claude_teams_in(project)
    if len(theirs) == 1:
        return theirs[0]
    ended = [team for team in Team.all() if team.ended]
    own = [team for team in ended if _project(team) == project]
    if ended_too and own:
        return max(own, key=lambda team: team.folder.stat().st_mtime)
    others = [*names_in(paths.root() / "teams"), *(team.name for team in ended)][:20]
    if others:
        raise NoTeam(f"No team is running in {project}. Choose another with --team: {', '.join(others)}.")
    raise NoTeam(f"No team is running in {project}. Start one with `tmuxteam spawn`.")


def _implied_name() -> str | None:
    """The team of the member that runs this, or of the worktree in which it runs."""
    if os.environ.get("TMUXTEAM_TEAM"):
        return os.environ["TMUXTEAM_TEAM"]
    folder = paths.project_of(paths.working_folder()).parent
    if "worktrees" in folder.parent.name and folder in paths.worktree_folders(paths.root(), folder.name):
        return folder.name
    return None


def _live_teams_in(project: str) -> list[Team]:
    """Those that have not ended. Of several, the running ones count first."""
    live = [team for team in Team.all("teams") if not team.ended and _project(team) in (project, None)]
    if len(live) <= 1:
        return live
    from tmuxteam.recovery.health import judge  # it loads psutil, which `send` and `task` otherwise do without

    return [team for team in live if judge(team)[0] == TeamState.RUNNING] or live


def _project(team: Team) -> str | None:
    with suppress(TeamError):
        return team.config.project
    return None


def _named(name: str) -> Team | ClaudeTeam:
    for team in (Team(name), ClaudeTeam(name)):
        if team.exists:
            return team
    names = [each.name for each in Team.all()] + [each.name for each in ClaudeTeam.all()]
    raise NoTeam(f"There is no team named {name}.{nearest(name, names)} `tmuxteam ls` lists the teams.")


def _claude_teams_in(project: str) -> list[ClaudeTeam]:

    running = (team for team in ClaudeTeam.all() if team.judge()[0] == TeamState.RUNNING)
    return [
        team for team in running if any(Path(each.cwd).is_relative_to(project) for each in team.config().members[:1])
    ]


def find_team(name: str | None, ended_too: bool = False) -> Team:
    team = find_any(name, ended_too)
    if isinstance(team, Team):
        return team
    raise TeamError(
        f"{team.name} is Claude Code's own team. Only status, task list, attach, send and cleanup work on it."
    )


def find_latest(name: str | None) -> Team:
    """For looking at or landing a team's work: the one that runs, else the one started last, however it ended."""
    from tmuxteam.recovery.health import judge  # it loads psutil, which `send` and `task` otherwise do without

    if name or _implied_name():
        return find_team(name)
    project = str(paths.project_of(paths.working_folder()))
    here = [team for team in Team.all() if _project(team) == project]
    if not here or any(judge(team)[0] == TeamState.RUNNING for team in here if not team.ended):
        return find_team(None)
    return max(here, key=_started_at)


def _started_at(team: Team) -> int:
    """`spawn` and `resume` write this file."""
    return (team.folder / "launch.json").stat().st_mtime_ns


def team_or_member(team_name: str | None, name: str | None) -> tuple[str | None, str | None]:
    """NAME is a member's. But people also type a team's name there, and it is clear enough what they mean."""
    if not name or team_name or _implied_name():
        return team_name, name
    project = str(paths.project_of(paths.working_folder()))
    here = [team for team in Team.all() if _project(team) == project]
    live = [team for team in here if not team.ended]
    with suppress(TeamError):
        # Another project's team is never meant while this one has its own: that is a member's name, misspelt.
        if not any(team.roster().find(name) for team in live) and (not live or name in [team.name for team in here]):
            return find_any(name).name, None
    return None, name


def given_name(as_name: str | None) -> str:
    return as_name or os.environ.get("TMUXTEAM_AGENT") or USER


def act(team: Team, as_name: str | None, is_model: bool = False) -> Actor:
    """A process that a member started acts as that member, whatever it claims, and is never taken for a person."""
    name = given_name(as_name)
    mark = own_mark()
    if mark is None and name == USER:
        return Actor(team, USER, is_model)
    roster = team.roster()
    name = address(team, roster, name)
    if mark and roster.run and mark // SLOTS == roster.run.token:
        me = next((member.name for member in roster.members if member.slot == mark % SLOTS), name)
        if as_name and me != name:
            raise TeamError(f"This runs inside the member {me}, which cannot act as {name}.")
        name = me
    return Actor(team, name, is_model or mark is not None)


def find_actor(team_name: str | None, as_name: str | None) -> Actor:
    return act(find_team(team_name), as_name)


def must_be_a_person(action: str, as_name: str | None = None) -> None:
    if own_mark() is not None or given_name(as_name) != USER:
        raise TeamError(f"Only the user can {action}, and not from inside a member.")
