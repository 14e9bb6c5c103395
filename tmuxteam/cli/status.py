from typing import Any

import click

from tmuxteam.cli import options, output
from tmuxteam.cli.facts import describe_claude_team, describe_team
from tmuxteam.cli.lookup import find_any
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

    team = find_any(team_name)
    if isinstance(team, Team):
        facts = describe_team(team)
        ledger = team.ledger()
    else:
        facts = describe_claude_team(team)
        ledger = Ledger()
    if as_json:
        output.print_json(facts)
        return
    _print(facts, ledger)
    if facts["state"] == "orphaned":
        advice = "`tmuxteam cleanup` removes it."
        if isinstance(team, Team):
            advice += " `tmuxteam resume` brings it back."
        output.note(advice)


def _print(facts: dict[str, Any], ledger: Ledger) -> None:
    heading = f"Team {facts['name']} is {facts['state']}: {facts['evidence']}."
    if facts["tmux"]["session"]:
        heading += f" tmux session: {facts['tmux']['session']}"
    output.say(heading)
    output.table(
        ("MEMBER", "STATE", "TASK", "MODEL", "MODE", "PANE", "TOKENS", "CACHED", "CONTEXT", "COST", ""),
        (_row(each, ledger) for each in facts["members"]),
    )
    if ledger.total.calls:
        spent = f"Spent: {ledger.total.tokens:,} tokens, cost {ledger.total.show_cost()}"
        if facts["budget"]:
            spent += f", of a budget of ${facts['budget']:g}"
        output.say(spent)
    for request in facts["requests"]:
        output.say(f"\nRequest {request['id']} from {request['from']}: {request['title']}\n{request['body']}")
        output.say(f"Answer with `tmuxteam approve {request['id']}` or `tmuxteam deny {request['id']} REASON`.")


def _row(member: dict[str, Any], ledger: Ledger) -> list[object]:
    usage = ledger.of(member["name"])
    spent = [""] * 4
    if usage.calls:
        spent = [f"{usage.tokens:,}", usage.show_cached(), usage.show_context(), usage.show_cost()]
    tasks = " ".join(f"#{task}" for task in member.get("tasks", []))
    runs = member["model"] or member.get("program")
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
