"""News as the text that wakes Claude Code. Each batch ends in a stamp, by which its arrival is recognised."""

import os
import re
import time
from typing import NamedTuple

from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.team.envelopes import notice, render_within, save_long_text
from tmuxteam.team.turns import TurnInput, next_mail

# Claude Code cuts a wake's text at 100,000 characters, and one argument can hold 128 KB.
MAIL_BYTES = 45_000


class Batch(NamedTuple):
    text: str
    news: TurnInput
    stamp: str
    at: float


def batch_of(team: Team, member: Member, news: TurnInput) -> Batch:
    stamp = f"[delivery {member.joined_at:x}-{news.cursor}-{os.urandom(3).hex()}]"
    parts = [render_within(team, member.name, message, MAIL_BYTES, name_the_user=True) for message in news.mail]
    claim = news.claim
    if len(claim.encode()) > MAIL_BYTES:
        path = save_long_text(team, member.name, f"task-{os.urandom(4).hex()}", claim)
        claim = notice(f"You have claimed a task, which is described in {path}. Read all of it.")
    parts += [claim, stamp]
    return Batch("\n\n".join(filter(None, parts)).replace("\0", ""), news, stamp, time.monotonic())


def first_batch(team: Team, member: Member) -> Batch | None:
    """The mail that goes on a new session's command line."""
    mail, cursor = next_mail(team.mailbox(member.name), most_bytes=MAIL_BYTES)
    if not mail:
        return None
    return batch_of(team, member, TurnInput(mail, cursor, ""))


def cursor_in(text: str, member: Member) -> int | None:
    """How far the deliveries to this member that a text holds go."""
    return max(map(int, re.findall(rf"\[delivery {member.joined_at:x}-(\d+)-\w+\]", text)), default=None)
