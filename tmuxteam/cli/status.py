from typing import TYPE_CHECKING, Any

import click

from tmuxteam.cli import options, output

if TYPE_CHECKING:
    from tmuxteam.store.claude_teams import ClaudeTeam
    from tmuxteam.store.roster import Member
    from tmuxteam.store.team import Team
    from tmuxteam.store.usage import Ledger


@click.command("status")
@options.team
@options.json
def command(team_name: str | None, as_json: bool) -> None:
    """Show a team's members, cost, tasks and open requests.

    \b
    Example:
      tmuxteam status --json
    """
    from tmuxteam.cli.lookup import find_any
    from tmuxteam.store.team import Team

    team = find_any(team_name)
    facts = describe_team(team) if isinstance(team, Team) else _describe_claude_team(team)
    if as_json:
        return output.print_json(facts)
    ledger = team.ledger() if isinstance(team, Team) else None
    session = facts["tmux"]["session"]
    output.say(
        f"Team {team.name} is {facts['state']}: {facts['evidence']}." + (f" tmux session: {session}" if session else "")
    )
    output.table(
        ("MEMBER", "STATE", "TASK", "MODEL", "MODE", "PANE", "TOKENS", "CACHED", "CONTEXT", "COST", ""),
        (_row(each, ledger) for each in facts["members"]),
    )
    if ledger and ledger.total.calls:
        budget = f", of a budget of ${facts['budget']:g}" if facts["budget"] else ""
        output.say(f"Spent: {ledger.total.tokens:,} tokens, cost {ledger.total.show_cost()}{budget}")
    for request in facts["requests"]:
        output.say(f"\nRequest {request['id']} from {request['from']}: {request['title']}\n{request['body']}")
        output.say(f"Answer with `tmuxteam approve {request['id']}` or `tmuxteam deny {request['id']} REASON`.")
    if facts["state"] == "orphaned":
        output.note("`tmuxteam cleanup` removes it." + (" `tmuxteam resume` brings it back." if ledger else ""))
    return None


def _row(member: dict[str, Any], ledger: "Ledger | None") -> list[object]:
    spent = [""] * 4
    if ledger and (usage := ledger.of(member["name"])).calls:
        spent = [f"{usage.tokens:,}", usage.show_cached(), usage.show_context(), usage.show_cost()]
    tasks, runs = " ".join(f"#{task}" for task in member.get("tasks", [])), member["model"] or member.get("program")
    return [
        member["name"],
        member["state"],
        tasks,
        runs,
        member.get("mode"),
        member["pane"],
        *spent,
        member.get("detail"),
    ]


def describe_member(member: "Member", ledger: "Ledger") -> dict[str, Any]:
    import msgspec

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
        "mode": None if member.command else member.acting_mode,
        "branch": member.worktree.branch if member.worktree else None,
        "usage": msgspec.structs.asdict(usage) | {"tokens": usage.tokens},
    }


def describe_team(team: "Team") -> dict[str, Any]:
    from tmuxteam.recovery.health import current_members, judge
    from tmuxteam.team.actor import Actor
    from tmuxteam.team.tasks import Tasks

    (state, evidence), run, ledger = judge(team), team.run(), team.ledger()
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


def _describe_claude_team(team: "ClaudeTeam") -> dict[str, Any]:
    from tmuxteam.base.terms import LEAD, State, TeamState
    from tmuxteam.recovery.claude_orphans import teammate_panes
    from tmuxteam.recovery.scan import SystemScan

    (state, evidence), config, spots = team.judge(), team.config(), teammate_panes(SystemScan(), team)
    members = []
    for member in config.members:
        pane = spots[member.name][1] if member.name in spots else None
        pid = pane.pid if pane and not pane.dead else None
        if member.name == LEAD and config.lead_process and state == TeamState.RUNNING:
            pid = config.lead_process.pid
        paneless = not (member.tmux_pane_id or "").startswith("%") and state != TeamState.ORPHANED
        doing = (State.WORKING if member.is_active else State.IDLE) if pid or paneless else State.DEAD
        members.append(
            {
                "name": member.name,
                "state": doing,
                "pid": pid,
                "pane": pane and pane.id,
                "model": member.model,
                "cwd": member.cwd,
            }
        )
    socket, first = next(iter(spots.values()), (None, None))
    tmux = {"socket": socket, "session": first and first.session_name}
    return {
        "name": team.name,
        "state": state,
        "evidence": evidence,
        "supervisor_pid": None,
        "tmux": tmux,
        "members": members,
        "requests": [],
    }
