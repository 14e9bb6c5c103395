import sys

import click

from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.terms import TeamState
from tmuxteam.base.text import count
from tmuxteam.cli import options, output
from tmuxteam.cli.lookup import find_any
from tmuxteam.config.settings import load_settings
from tmuxteam.recovery import orphans
from tmuxteam.recovery.claude_orphans import claude_orphans
from tmuxteam.recovery.orphans import Finding
from tmuxteam.recovery.scan import SystemScan
from tmuxteam.store.team import Team
from tmuxteam.tmux.server import choose_socket


@click.command("cleanup")
@click.argument("names", nargs=-1, metavar="[TEAM]...", shell_complete=options.teams)
@click.option("--team", "team_name", metavar="NAME", shell_complete=options.teams, help="The same as naming it.")
@click.option("--dry-run", is_flag=True, help="List, and remove nothing.")
@click.option("-y", "--yes", is_flag=True, help="Remove without asking.")
@click.option("--purge", is_flag=True, help="Delete the tasks and history of the ended teams that you name.")
@options.server
@options.json
def command(
    names: tuple[str, ...],
    team_name: str | None,
    dry_run: bool,
    yes: bool,
    purge: bool,
    socket_name: str | None,
    socket_path: str | None,
    as_json: bool,
) -> None:
    """Find and remove what dead teams left behind, Claude Code's too.

    It ends only what provably belongs to a dead team. Name a TEAM to clean only that one: that also removes a team
    whose state is unknown.

    \b
    Examples:
      tmuxteam cleanup
      tmuxteam cleanup --yes --json
    """

    named = [*names, *filter(None, [team_name])]
    if purge and not named:
        raise click.UsageError("--purge needs the name of a team.")
    findings = _find(named, purge, choose_socket(socket_name, socket_path))
    removable = [each for each in findings if each.remove and (each.state != TeamState.UNKNOWN or each.name in named)]
    if not as_json:
        for finding in findings:
            output.say(_describe(finding, finding in removable))
        if not findings:
            output.note("Nothing to clean up.")
    problems = [f"{each.name} was left: {each.evidence}." for each in findings if named and not each.remove]
    if removable and not dry_run and not yes:
        if sys.stdin.isatty() and not as_json:
            yes = click.confirm(f"Remove {count(len(removable), 'item')}?", err=True)
        else:
            problems.append("Nothing was removed, because nobody is there to ask. Pass --yes, or --dry-run.")
    removed = []
    if yes and not dry_run:
        removed = _remove(removable, problems)
    if as_json:
        fields = ("name", "kind", "state", "evidence", "processes", "panes", "files", "kept")
        output.print_json(
            [{key: getattr(each, key) for key in fields} | {"removed": each in removed} for each in findings]
        )
    if problems:
        raise TeamError("\n".join(problems))


def _remove(findings: list[Finding], problems: list[str]) -> list[Finding]:
    """Returns those that were removed, and adds a problem for each of the others."""
    removed = []
    for finding in findings:
        assert finding.remove
        try:
            finding.remove()
        except EXPECTED as error:
            problems.append(f"{finding.name} was left: {explain(error)}")
        else:
            removed.append(finding)
            output.note(f"Removed {finding.name}.")
    return removed


def _find(named: list[str], purge: bool, socket: str) -> list[Finding]:

    try:
        keep_days = load_settings().keep_days
    except TeamError as error:
        keep_days = float("inf")
        output.note(f"No history is expired, since cleanupPeriodDays cannot be read: {error}")
    scan = SystemScan(socket)
    findings = [
        *orphans.dead_runs(scan),
        *claude_orphans(scan),
        *orphans.debris(),
        *orphans.old_history(keep_days, named if purge else []),
    ]
    for name in set(named) - {finding.name for finding in findings}:
        team = find_any(name)
        if not (isinstance(team, Team) and team.ended):
            raise TeamError(f"Team {team.name} is running, so it is no orphan. `tmuxteam stop` ends a team.")
    return [finding for finding in findings if finding.name in named or not named]


def _describe(finding: Finding, removable: bool) -> str:
    lines = [f"{finding.name} ({finding.kind}) is {finding.state}: {finding.evidence}."]
    if removable:
        lines += [f"  end process {each}" for each in finding.processes]
        lines += [f"  close pane {each}" for each in finding.panes]
        lines += [f"  delete {each}" for each in finding.files]
    elif finding.remove:
        lines.append(f"  It is left alone. If you know that it is dead: tmuxteam cleanup {finding.name}")
    return "\n".join(lines + [f"  {each}" for each in finding.kept])
