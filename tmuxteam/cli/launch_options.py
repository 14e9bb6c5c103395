"""The options of the commands that start members. Each is named after the field that it fills."""

import math
import shlex

import click

from tmuxteam.base.paths import working_folder
from tmuxteam.base.specs import MemberSpec
from tmuxteam.base.terms import MODE_NAMES
from tmuxteam.base.traits import AGENT_RUNTIMES
from tmuxteam.cli import options
from tmuxteam.config.roles import EFFORTS, Roles


@options.completer
def names_with_roles(ctx: click.Context, typed: str) -> options.Choices:
    name, colon, _ = typed.partition(":")
    if not colon:
        return []
    return [(f"{name}:{role.name}", role.description) for role in Roles(working_folder()).by_name.values()]


def spec_of(text: str) -> MemberSpec:
    """From NAME or NAME:ROLE."""
    name, _, role = text.partition(":")
    return MemberSpec(name, role or None)


def _split_command(ctx: click.Context, _: click.Parameter, text: str | None) -> list[str]:
    if text is None:
        return []
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    if not words:
        raise click.BadParameter("it is empty.")
    return words


def _number(ctx: click.Context, _: click.Parameter, number: float | None) -> float | None:
    if number is not None and math.isnan(number):
        raise click.BadParameter("it is not a number.")
    return number


member = options.stack(
    click.option("--runtime", type=click.Choice(AGENT_RUNTIMES), help="Default: the first of these that can run."),
    click.option(
        "--command", metavar="CMD", callback=_split_command, help="Run this program as the teammate, with no shell."
    ),
    click.option("--model", metavar="M", help="sonnet, opus, haiku, fable or an id."),
    click.option("--effort", type=click.Choice(EFFORTS), help="How hard the models think, where a role does not say."),
    click.option("--teammate-model", metavar="M", help="For teammates whose role names none. Default: the lead's."),
    click.option(
        "--permission-mode", type=click.Choice(list(MODE_NAMES)), help="By default, whatever changes things asks."
    ),
    click.option("--plan", is_flag=True, default=None, help="Keep each teammate read-only until its plan is approved."),
    click.option(
        "--worktrees", "--worktree", is_flag=True, default=None, help="Give each teammate a git worktree and branch."
    ),
    click.option("--setup", metavar="CMD", help="Run this in each new worktree first, as in 'npm ci'."),
)
launching = options.stack(
    click.option(
        "--budget",
        metavar="USD",
        type=click.FloatRange(0, min_open=True),
        callback=_number,
        help="Stop the team at this cost.",
    ),
    click.option("--max-tokens", metavar="N", type=click.IntRange(1, 2**62), help="Stop the team at this many tokens."),
    options.display,
    options.no_cc,
    options.server,
    click.option("--detach", is_flag=True, help="Return once the members run. The default with no terminal."),
    click.option("--wait", is_flag=True, help="Run until the work is done, print the answer and end the team."),
    click.option("--trust", is_flag=True, help="Let this project's settings, hooks, MCP servers and team files run."),
    options.json,
)
