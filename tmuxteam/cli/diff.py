import os
import signal
import subprocess
import sys

import click

from tmuxteam.base.git import git
from tmuxteam.base.text import printable
from tmuxteam.cli import lookup, options, output
from tmuxteam.render.plain import diff_color
from tmuxteam.tools.gate import permissions_of
from tmuxteam.worktrees.diffs import diffs

NOT_FOUND = 127  # the shell has said so
PAGER_DEFAULTS = {"LESS": "FRX", "LV": "-c"}  # as git sets them


@click.command("diff")
@options.teammates
@click.option("--stat", is_flag=True, help="Only list the files.")
@options.team
@options.json
def command(names: tuple[str, ...], stat: bool, team_name: str | None, as_json: bool) -> None:
    """Show the teammates' unmerged work.

    Uncommitted changes and new files are included. On a terminal it goes through git's pager.

    \b
    Examples:
      tmuxteam diff --stat
      tmuxteam diff alice
    """
    team = lookup.find_latest(team_name)
    actor = lookup.act(team, None)
    hides = None
    if not actor.is_person:
        hides = permissions_of(actor).hides
    found = diffs(team, list(names), stat, hides)
    if as_json:
        output.print_json({"team": team.name, "teammates": [diff.facts() for diff in found]})
        return
    text = "\n\n".join([f"# Team {team.name}", *(diff.render() for diff in found)]) + "\n"
    if sys.stdout.isatty():
        _page(team.config.project, printable(text))
    else:  # byte for byte, so that it can be applied
        click.echo(os.fsencode(text), nl=False)


def _page(project: str, text: str) -> None:
    wants_color = git(project, "config", "--get-colorbool", "color.diff", "true") == "true"
    if wants_color and not os.environ.get("NO_COLOR"):
        text = "".join(click.style(line, fg=diff_color(line)) + "\n" for line in text.splitlines())
    pager = git(project, "var", "GIT_PAGER")
    if "GIT_PAGER" not in os.environ:
        for_diff = git(project, "config", "pager.diff", may_be_no=True)
        if for_diff.lower() in ("false", "no", "off", "0"):
            pager = "cat"
        elif for_diff.lower() not in ("", "true", "yes", "on", "1"):
            pager = for_diff
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is the pager's
    done = subprocess.run(pager, shell=True, input=text.encode(), env=PAGER_DEFAULTS | dict(os.environ))
    if done.returncode == NOT_FOUND:
        click.echo(text, nl=False)
