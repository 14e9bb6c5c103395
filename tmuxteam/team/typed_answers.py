"""Tell a typed answer to a request from a message. Panes, the dashboard and `--wait` all use this."""

import math
import os
import re
import select
import sys
import time
from collections.abc import Callable

from tmuxteam.base.errors import EXPECTED, explain
from tmuxteam.base.terms import LEAD
from tmuxteam.store.requests import Request
from tmuxteam.store.wakeups import Listener
from tmuxteam.team.actor import Actor
from tmuxteam.team.approvals import answer

# A sentence often starts with "no", so that word takes a reason only after a comma, a colon or a full stop.
TYPED_ANSWER = re.compile(
    r"""
      (?P<yes> y | yes )
    | (?P<always> a | always )
    | no? [.,:]?
    | (?: n \s+ | no? [,:] \s* | no? \. \s+ (?!\d) ) (?P<reason> .* )
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
LATE_SECONDS = 60  # for this long after a request closes, an answer is taken to be meant for it
SWAP_SECONDS = 1  # nobody reads a new request in less


def choices(request: Request) -> str:
    if request.grant:
        return "y yes · a always · n [reason]"
    return "y approve · n [feedback]"


def answer_typed(actor: Actor, request: Request, text: str) -> str | None:
    """Answer a request with what a person typed, and say what came of it. Returns None if the text is no answer."""
    typed = TYPED_ANSWER.fullmatch(text.strip())
    if not typed:
        return None
    if typed["yes"] or typed["always"]:
        answer(actor, request.id, True, always=bool(typed["always"]))
        return f"Request {request.id} approved."
    answer(actor, request.id, False, typed["reason"] or "")
    return f"Request {request.id} denied."


class AnswerPrompt:
    """One place where the user types. It remembers which request showed there, and when that one closed."""

    def __init__(self, user: Actor) -> None:
        self.request: Request | None = None
        self._user = user
        self._answered_id = ""
        self._closed_id = ""
        self._closed_at = -math.inf
        self._held_back = ""

    @property
    def just_closed(self) -> bool:
        return time.monotonic() - self._closed_at < LATE_SECONDS

    def show(self, request: Request | None) -> bool:
        """Record which request shows now. Returns whether that is a change."""
        if request == self.request:
            return False
        if self.request:
            self._closed_id = self.request.id
            self._closed_at = time.monotonic()
            self._held_back = ""
        self.request = request
        return True

    def take(self, text: str) -> str | None:
        """Act on a typed line that is an answer, and say what came of it. Returns None for a message."""
        text = text.strip()
        if not TYPED_ANSWER.fullmatch(text):
            return None
        request = self.request
        closed_elsewhere = self._closed_id != self._answered_id
        if request is None:
            return self._hold_back_if_late(text, closed_elsewhere)
        if closed_elsewhere and time.monotonic() - self._closed_at < SWAP_SECONDS:
            return "That request was answered elsewhere, and this is a new one. Read it, and answer again."
        earlier = self._answered_id
        self._answered_id = request.id  # set first, because another thread sees the request close
        try:
            return answer_typed(self._user, request, text)
        except EXPECTED:
            self._answered_id = earlier
            raise

    def _hold_back_if_late(self, text: str, closed_elsewhere: bool) -> str | None:
        if not self.just_closed:
            return None
        note = f"Not sent: request {self._closed_id} was already answered or withdrawn."
        if len(text) == 1:
            return note
        # A word such as "yes" may also be the reply to something that the member has asked since.
        if not closed_elsewhere or text == self._held_back:
            return None
        self._held_back = text
        return f"{note} To send this as a message, enter it again."


class TerminalPrompt:
    """Shows requests and reads the answers on a plain terminal, as `--wait` does."""

    def __init__(self, user: Actor, say: Callable[[str], None]) -> None:
        self._user = user
        self._say = say
        self._prompt = AnswerPrompt(user)

    def show(self, request: Request | None) -> None:
        if request == self._prompt.request:
            return
        self._prompt.show(None)
        if request:
            # What was typed before a request showed must not answer it.
            while _is_foreground() and select.select([sys.stdin], [], [], 0)[0] and self._read():
                pass
            self._prompt.show(request)
            self._say(f"{request.sender} asks: {request.title}\n{request.body}\n{choices(request)}")

    def wait(self, listener: Listener, seconds: float) -> None:
        """Sleep until a wake-up, and meanwhile act on a line that is typed while a request shows or just after."""
        keyboard = None
        if self._prompt.request or (self._prompt.just_closed and _is_foreground()):
            keyboard = sys.stdin
        if listener.wait(seconds, also=keyboard):
            self._read()

    def _read(self) -> bool:
        """Act on one line. Returns False at the end of the input, which denies the request that shows."""
        # `sys.stdin` would buffer further lines, where `select` does not see them.
        line = os.read(sys.stdin.fileno(), 1 << 16).decode(errors="replace")
        try:
            if line:
                self._take(line.strip())
            elif self._prompt.request:
                self._take("n")
        except EXPECTED as error:
            self._say(explain(error))
        return bool(line)

    def _take(self, text: str) -> None:
        request = self._prompt.request
        note = self._prompt.take(text)
        if note:
            self._say(note)
            return
        if TYPED_ANSWER.fullmatch(text):
            self._say("Not sent: no request was showing when you typed that.")
        elif text:
            recipient = LEAD
            if request and not self._user.team.config.has_lead:
                recipient = request.sender
            self._send(recipient, text)
        if request:
            self._say(choices(request))

    def _send(self, recipient: str, text: str) -> None:
        if recipient == LEAD and not self._user.team.config.has_lead:
            self._say("Not sent: the team has no lead. Use `tmuxteam send NAME`.")
            return
        notes = self._user.send(recipient, text)
        self._say(" ".join([f"Sent to {recipient}.", *notes]))


def _is_foreground() -> bool:
    """A background job that reads its terminal is stopped by the kernel."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return os.isatty(sys.stdin.fileno())  # it is not our controlling terminal, or it has hung up
