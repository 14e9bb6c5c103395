import sys

import click

from tmuxteam.base.errors import TeamError
from tmuxteam.cli import lookup, options, output
from tmuxteam.store.mailbox import Message


@click.command("inbox")
@click.option("--wait", metavar="SECONDS", type=click.FloatRange(0), default=0, help="Wait this long if there is none.")
@click.option("--all", "history", is_flag=True, help="Print all mail ever received, and mark nothing.")
@options.acting
@options.json
def command(wait: float, history: bool, team_name: str | None, as_name: str | None, as_json: bool) -> None:
    """Print unread mail, then mark it read.

    \b
    Example:
      tmuxteam inbox --wait 60 --json
    """

    if sys.stdout is None:
        raise TeamError("Standard output is closed, so the mail stays unread.")
    actor = lookup.act(lookup.find_team(team_name, ended_too=history), as_name)
    mailbox = actor.team.mailbox(actor.name)
    if history:
        _print(mailbox.journal.entries(), as_json)
        return
    actor.await_mail(wait)
    with mailbox.reading():
        unread = list(mailbox.unread())
        _print([message for message, _ in unread], as_json)
        if unread:
            mailbox.mark_read(unread[-1][1])


def _print(mail: list[Message], as_json: bool) -> None:
    if as_json:
        output.print_json(mail)
    elif mail:
        # Further lines are indented, so that no text can pass for another sender's.
        output.say(
            "\n".join(f"[{each.timestamp[11:19]}Z] {each.sender}: {each.text}".replace("\n", "\n  ") for each in mail)
        )
    else:
        output.note("No mail.")
