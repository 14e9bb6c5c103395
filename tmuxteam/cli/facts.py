"""A team and its members as the JSON that `status`, `spawn`, `add` and `resume` print."""

from typing import Any

import msgspec

from tmuxteam.base.terms import LEAD, State, TeamState
from tmuxteam.recovery.claude_orphans import teammate_panes
from tmuxteam.recovery.health import current_members, judge
from tmuxteam.recovery.scan import SystemScan
from tmuxteam.store.claude_teams import ClaudeMember, ClaudeTeam
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.store.usage import Ledger
from tmuxteam.team.actor import Actor
from tmuxteam.team.tasks import Tasks


def describe_member(member: Member, ledger: Ledger) -> dict[str, Any]:

    usage = ledger.of(member.name)
    return {
        "name": member.name,
        "state": member.state,
        "detail": member.detail,
        "pid": member.process.pid if member.process and not member.state.gone else None,
        "pane": member.tmux_pane_id,
        "model": member.model,
        "cwd": member.cwd,
        "runtime": member.runtime,
        "program": member.runs if member.command else None,
        "role": member.agent_type,
        "mode": member.acting_mode if member.traits.is_agent else None,
        "branch": member.worktree.branch if member.worktree else None,
        "usage": msgspec.structs.asdict(usage) | {"tokens": usage.tokens},
    }


def describe_team(team: Team) -> dict[str, Any]:

    state, evidence = judge(team)
    run = team.run()
    ledger = team.ledger()
    return {
        "name": team.name,
        "state": state,
        "evidence": evidence,
        "goal": team.config.goal,
        "budget": team.config.budget,
        "supervisor_pid": run.supervisor.pid if run else None,
        "tmux": {"socket": team.config.socket, "session": team.roster().session},
        "members": [
            describe_member(member, ledger)
            | {"tasks": [task.id for task in Tasks(Actor(team, member.name)).in_progress()]}
            for member in current_members(team)
        ],
        "requests": [
            {"id": each.id, "from": each.sender, "kind": each.kind, "title": each.title, "body": each.body}
            for each in team.requests.read().open
        ],
    }


def describe_claude_team(team: ClaudeTeam) -> dict[str, Any]:
    state, evidence = team.judge()
    config = team.config()
    panes = teammate_panes(SystemScan(), team)
    members = []
    for member in config.members:
        facts: dict[str, Any] = {"name": member.name, "pid": None, "pane": None}
        if member.name in panes:
            _, pane = panes[member.name]
            facts["pane"] = pane.id
            if not pane.dead:
                facts["pid"] = pane.pid
        if member.name == LEAD and config.lead_process and state == TeamState.RUNNING:
            facts["pid"] = config.lead_process.pid
        facts["state"] = _claude_state(member, facts["pid"], state)
        members.append(facts | {"model": member.model, "cwd": member.cwd})
    tmux: dict[str, str | None] = {"socket": None, "session": None}
    if panes:
        socket, pane = next(iter(panes.values()))
        tmux = {"socket": socket, "session": pane.session_name}
    return {
        "name": team.name,
        "state": state,
        "evidence": evidence,
        "supervisor_pid": None,
        "tmux": tmux,
        "members": members,
        "requests": [],
    }


def _claude_state(member: ClaudeMember, pid: int | None, team_state: TeamState) -> State:
    in_a_pane = (member.tmux_pane_id or "").startswith("%")
    if not pid and (in_a_pane or team_state == TeamState.ORPHANED):
        return State.DEAD
    return State.WORKING if member.is_active else State.IDLE
