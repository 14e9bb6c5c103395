"""The command line. Each command is a file that parses, calls and prints, and is loaded only when it is used."""

import importlib
from typing import Any

import click
from click.shell_completion import CompletionItem

from tmuxteam import __version__
from tmuxteam.base.errors import EXPECTED, explain, nearest
from tmuxteam.base.text import printable

# The one-line help is here so that `--help` loads no command.
SECTIONS = {
    "Run a team": {
        "spawn": "Start a team.",
        "add": "Add a teammate to a running team.",
        "attach": "Go to a team's panes, or to one member's.",
        "watch": "Open the dashboard: members, tasks, mail and requests.",
        "stop": "End a team, or one member, with all that it started.",
        "resume": "Bring back a team, or one member.",
        "cleanup": "Find and remove what dead teams left behind, Claude Code's too.",
        "demo": "Watch a team fix a small project. Needs no key.",
    },
    "Talk and work": {
        "send": "Send a message.",
        "inbox": "Print unread mail, then mark it read.",
        "task": "Use the task board.",
        "approve": "Grant a request for a permission or a plan.",
        "deny": "Refuse a request.",
        "mode": "Change the permission mode of one member, or of all.",
        "mcp": "Serve the team's tools over MCP, on standard input and output.",
    },
    "Worktrees": {
        "diff": "Show the teammates' unmerged work.",
        "merge": "Land the teammates' work on your branch.",
        "sync": "Bring your new commits into the teammates' worktrees.",
    },
    "Look": {
        "ls": "List the teams, Claude Code's own included.",
        "status": "Show a team's members, cost, tasks and open requests.",
        "logs": "Print what a team, or one member, has done.",
        "report": "Sum up a team: outcome, tasks, files changed, time and cost.",
        "roles": "List the roles of this project and of your own folder.",
        "doctor": "Check tmux, the terminal, the runtimes, settings, locks and the log.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{nearest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(commands.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [
            CompletionItem(name, help=summary) for name, summary in COMMANDS.items() if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except EXPECTED as error:
            raise click.ClickException(printable(explain(error))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tmuxteam")
def cli() -> None:
    """Run a team of AI agents in tmux panes, on one mailbox and one task board.

    \b
    Examples:
      tmuxteam demo
      tmuxteam spawn "Review the last commit with three teammates"
      tmuxteam cleanup
    """
