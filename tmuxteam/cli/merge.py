from typing import Any

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.base.git import git
from tmuxteam.base.interrupts import end_on_signals
from tmuxteam.base.text import valid_unicode
from tmuxteam.cli import lookup, options, output
from tmuxteam.team import merging
from tmuxteam.worktrees.checkouts import OUR_BRANCHES
from tmuxteam.worktrees.landing import MergeOptions
from tmuxteam.worktrees.rehearsal import Rehearsal


@options.completer
def branches(ctx: click.Context, typed: str) -> options.Choices:
    names = git(".", "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    return [(name, "") for name in names if not name.startswith(OUR_BRANCHES)]


@click.command("merge")
@options.teammates
@click.option("--dry-run", is_flag=True, help="List teammates, commits, files and conflicts, and change nothing.")
@click.option("--squash", is_flag=True, help="Make one commit, with a message made from the tasks.")
@click.option(
    "--to",
    metavar="BRANCH",
    shell_complete=branches,
    help="Land on this branch, made if need be, and not in your checkout.",
)
@click.option("--check", metavar="CMD", help="Land only if this passes on the merged result. Default: the team file's.")
@click.option("-m", "--message", default="", help="The commit message, in place of ours.")
@click.option("--force", is_flag=True, help="Also land work that is unfinished, or that a hook refused.")
@options.team
@options.json
def command(
    names: tuple[str, ...], dry_run: bool, check: str | None, team_name: str | None, as_json: bool, **given: Any
) -> None:
    """Land the teammates' work on your branch.

    All of it lands, or none. At a conflict the teammate is told to resolve it.

    \b
    Examples:
      tmuxteam merge --dry-run
      tmuxteam merge --squash --check 'make test'
      tmuxteam merge alice --to fix-parser
    """
    actor = lookup.act(lookup.find_latest(team_name), None)
    chosen = MergeOptions(checks=merging.checks_for(actor, check), **given)
    if check and not actor.is_person and actor.as_member().traits.is_agent:
        raise TeamError("An agent's check must pass the rules for commands. Use the Merge tool.")
    end_on_signals()
    if dry_run:
        _print_rehearsal(merging.dry_run(actor, list(names), chosen, output.note), as_json)
        return
    outcome = merging.merge(actor, list(names), chosen, output.note)
    output.note(*outcome.notes)
    if as_json:
        output.print_json(
            _facts(outcome.rehearsal) | {"merged": outcome.rehearsal.names, "commit": outcome.commit or None}
        )
    else:
        output.say(outcome.summary)


def _facts(rehearsal: Rehearsal) -> dict[str, Any]:
    return {"team": rehearsal.team.name, "branch": rehearsal.destination.branch or None}


def _print_rehearsal(rehearsal: Rehearsal, as_json: bool) -> None:
    if as_json:
        teammates = [
            {
                "name": step.work.name,
                "commits": list(map(valid_unicode, step.commits)),
                "files": [change.facts() for change in step.files],
            }
            for step in rehearsal.steps
        ]
        conflicts = [
            {"name": each.name, "files": list(map(valid_unicode, each.files)), "against": each.against}
            for each in rehearsal.conflicts
        ]
        refusals = list(map(valid_unicode, rehearsal.refusals))
        output.print_json(_facts(rehearsal) | {"teammates": teammates, "conflicts": conflicts, "refusals": refusals})
    else:
        output.say(merging.describe(rehearsal))
    output.note(*rehearsal.notes)
    if rehearsal.refusals or rehearsal.conflicts:
        raise TeamError("\n".join(["This would not merge.", *rehearsal.refusals]))
