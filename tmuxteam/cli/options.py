"""Options and arguments that many commands share, and shell completion for the names in them."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from tmuxteam.base.errors import EXPECTED
from tmuxteam.base.terms import MAX_MESSAGE_BYTES, Display, check_size
from tmuxteam.base.text import one_line
from tmuxteam.cli.lookup import find_latest, find_team
from tmuxteam.store.claude_teams import ClaudeTeam
from tmuxteam.store.team import Team

F = TypeVar("F", bound=Callable[..., Any])
Choices = Iterable[tuple[str, str]]  # each with a word about it
Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def completer(choices: Callable[[click.Context, str], Choices]) -> Completer:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        try:
            found = [(value, about) for value, about in choices(ctx, typed) if value.startswith(typed)]
        except EXPECTED:
            return []
        return [CompletionItem(one_line(value), help=one_line(about, 60)) for value, about in found]

    return complete


def _team(ctx: click.Context) -> Team:
    return find_team(ctx.params.get("team_name"), ended_too=True)


@completer
def teams(ctx: click.Context, typed: str) -> Choices:
    return [(team.name, "") for team in Team.all()] + [(team.name, "Claude Code") for team in ClaudeTeam.all()]


@completer
def members(ctx: click.Context, typed: str) -> Choices:
    return ((member.name, member.state) for member in _team(ctx).roster().members)


@completer
def members_with_worktrees(ctx: click.Context, typed: str) -> Choices:
    members = find_latest(ctx.params.get("team_name")).roster().members
    return [(member.name, member.worktree.branch) for member in members if member.worktree]


@completer
def tasks(ctx: click.Context, typed: str) -> Choices:
    return ((task.id, task.subject) for task in _team(ctx).board.all())


@completer
def requests(ctx: click.Context, typed: str) -> Choices:
    return ((request.id, request.title) for request in _team(ctx).requests.read().open)


def read_text(given: str) -> str:
    """An argument, or for `-` standard input, which is read no further than the limit."""
    if given != "-":
        return given
    if not sys.stdin:
        return ""
    data = sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)
    if len(data) > MAX_MESSAGE_BYTES:  # the limit may have cut a character in two
        check_size(data.decode(errors="replace"))
    return data.decode("utf-8-sig")


def stack(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


team = click.option(
    "--team",
    "team_name",
    metavar="NAME",
    shell_complete=teams,
    help="Default: $TMUXTEAM_TEAM, else this project's team.",
)
acting = stack(
    team,
    click.option(
        "--as", "as_name", metavar="NAME", shell_complete=members, help="Default: $TMUXTEAM_AGENT, else user."
    ),
)
teammates = click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=members_with_worktrees)
json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
no_cc = click.option("--no-cc", is_flag=True, help="In iTerm2, attach as plain tmux rather than with -CC.")
display = click.option(
    "--teammate-mode",
    type=click.Choice([each.value for each in Display]),
    help="Default: the teammateMode setting, else tmux.",
)
server = stack(
    click.option("-L", "socket_name", metavar="NAME", help="Use the tmux server with this socket name."),
    click.option("-S", "socket_path", metavar="PATH", help="Use the tmux server at this socket path."),
)
