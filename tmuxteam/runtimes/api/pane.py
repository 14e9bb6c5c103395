"""An `api` member's pane: its events in ordinary scrollback, and what the user types to it."""

import logging
import os
import queue
import re
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tmuxteam.base.errors import EXPECTED, explain, nearest
from tmuxteam.base.terms import LEAD, USER, State
from tmuxteam.base.text import printable
from tmuxteam.base.wire import SupervisorGone
from tmuxteam.runtimes.api.input_line import InputLine
from tmuxteam.store import wakeups
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.team.actor import Actor
from tmuxteam.team.listings import list_members, list_tasks
from tmuxteam.team.typed_answers import AnswerPrompt

WARM_UP_SECONDS = 0.35  # loading rich waits until every new member's first request is out
FRAME_SECONDS = 0.04
HELP = (
    "Enter sends, Ctrl+J adds a line, Escape interrupts. /tasks and /team show the board and the members. "
    "/exit stops this member, or in the lead's pane the whole team."
)


class _NoteHandler(logging.Handler):
    """Shows warnings as notes. On standard error they would overwrite the line that is being typed."""

    def __init__(self, note: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._note = note

    def emit(self, record: logging.LogRecord) -> None:
        self._note(record.getMessage())


class PaneView:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.team = actor.team
        self.name = actor.name
        self._user = Actor(actor.team, USER)
        self._queue: queue.SimpleQueue[Event | Request | str | None] = queue.SimpleQueue()
        self._typed: list[str] = []  # messages that are on the screen, but that the agent has yet to read
        self._prompt = AnswerPrompt(self._user)
        logging.getLogger("tmuxteam").addHandler(_NoteHandler(self._note))
        self._input = InputLine(self.team.file_of(self.name, "history"), self._on_text, self._interrupt)
        if self.name == LEAD and not self.team.config.goal:
            self._note(f"Tell the lead what the team should do. {HELP}")
        threading.Thread(target=self._draw, daemon=True).start()

    def show(self, event: Event) -> None:
        if event.kind == "heard" and event.detail == USER and self._typed[:1] == [event.text[:100]]:
            del self._typed[0]
        else:
            self._queue.put(event)

    def stream(self, text: str) -> None:
        self._queue.put(text)

    def _note(self, text: str) -> None:
        self._queue.put(Event(self.name, "note", text))

    def _draw(self) -> None:
        time.sleep(WARM_UP_SECONDS)
        from tmuxteam.runtimes.api.painter import Painter  # it loads rich, which is slow

        painter = Painter(self.team)
        threading.Thread(target=self._watch_requests, daemon=True).start()
        while True:
            items = [self._queue.get()]
            time.sleep(FRAME_SECONDS)
            items += (self._queue.get() for _ in range(self._queue.qsize()))
            with suppress(OSError):  # the pane was closed
                self._input.write(*painter.paint(items, self._prompt.request, os.get_terminal_size()))

    def _watch_requests(self) -> None:
        """The lead's pane shows everyone's questions for the user, one at a time. A teammate's shows its own."""
        elsewhere: set[str] = set()
        with self.team.listen(wakeups.REQUESTS) as listener:
            while True:
                with suppress(*EXPECTED):
                    self._show_first([each for each in self.team.requests.read().open if not each.for_lead])
                    members = self.team.roster().members if self.name == LEAD else []
                    waiting = {
                        f"{member.name} is waiting on {member.detail}"
                        for member in members
                        if member.state == State.WAITING and member.asks_in_pane
                    }
                    for text in waiting - elsewhere:
                        self._note(text)
                    elsewhere = waiting
                listener.wait()

    def _show_first(self, requests: list[Request]) -> None:
        first = next((request for request in requests if self.name in (LEAD, request.sender)), None)
        if self._prompt.show(first):
            self._queue.put(first)

    def _interrupt(self) -> None:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _on_text(self, text: str) -> None:
        try:
            note = self._prompt.take(text)
            if note:
                self._note(note)
            elif re.fullmatch(r"/[a-z]+", text.strip()):
                self._command(text.strip())
            else:
                self._queue.put(Event(self.name, "heard", text, USER))
                self._typed.append(text[:100])
                self._user.send(self.name, text)
        except EXPECTED as error:
            self._note(printable(explain(error)))

    def _command(self, command: str) -> None:
        match command:
            case "/exit" | "/quit":
                try:
                    self._user.stop(self.name)
                except SupervisorGone:
                    os._exit(0)
            case "/tasks":
                self._note(list_tasks(self.team))
            case "/team":
                self._note(list_members(self.team))
            case "/help":
                self._note(HELP)
            case _:
                hint = nearest(command, ["/exit", "/tasks", "/team"])
                self._note(f"{hint} {HELP}".strip())
