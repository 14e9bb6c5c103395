"""The dashboard's view of one member's conversation."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer, Input, RichLog, Static

from tmuxteam.base.terms import LEAD
from tmuxteam.render import styled
from tmuxteam.store.events import Event
from tmuxteam.team.actor import Actor
from tmuxteam.team.typed_answers import AnswerPrompt, choices
from tmuxteam.ui.feed import Snapshot
from tmuxteam.ui.widgets import RequestBox

Attempt = Callable[[Callable[[], object]], None]  # runs an operation off the event loop, and shows what comes of it


class MemberScreen(Screen[None]):
    BINDINGS = [Binding("escape", "dismiss", "Back"), Binding("ctrl+c", "app.interrupt", "Interrupt", priority=True)]
    AUTO_FOCUS = "Input"

    def __init__(self, member: str, user: Actor, now: Snapshot | None, attempt: Attempt, draft: str = "") -> None:
        super().__init__()
        self.member = member
        self._user = user
        self._latest = now
        self._attempt = attempt
        self._draft = draft
        self._prompt = AnswerPrompt(user)
        self._last_shown: Event | None = None

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        yield RichLog(wrap=True, min_width=20, max_lines=5000)
        yield RequestBox()
        yield Input(self._draft, placeholder=f"Message {self.member}", select_on_focus=False)
        yield Footer()

    def on_mount(self) -> None:
        field = self.query_one(Input)
        field.cursor_blink = False
        field.cursor_position = len(self._draft)
        self.set_focus(field)
        self.show(self._latest)

    def show(self, now: Snapshot | None) -> None:
        self._latest = now
        if not now or not self.query(RichLog):
            return
        # As in the panes, the lead's conversation shows everyone's requests, and a teammate's shows its own.
        requests = [request for request in now.requests if self.member in (LEAD, request.sender)]
        first = next(iter(requests), None)
        if self._prompt.show(first):
            box = self.query_one(RequestBox)
            box.show(first)
            if first:
                box.border_title = Text(choices(first))
        state = next((member.state for member in now.members if member.name == self.member), "")
        heading = f"{self.member} · {state}"
        if len(now.requests) > len(requests):
            heading += f" · {len(now.requests)} waiting for you: press Escape"
        self.query_one("#heading", Static).update(Text(heading))
        self._show_new_events(now.conversations.get(self.member, []), styled.colors_of(now.members))

    def _show_new_events(self, conversation: list[Event], colors: styled.Colors) -> None:
        start = next((index + 1 for index, event in enumerate(conversation) if event is self._last_shown), 0)
        for event in conversation[start:]:
            self._last_shown = event
            rendered = styled.render(event, colors)
            if rendered:
                self.query_one(RichLog).write(rendered)

    def on_input_submitted(self, typed: Input.Submitted) -> None:
        typed.input.clear()
        if typed.value.strip():
            self._attempt(lambda: self._answer_or_send(typed.value))

    def _answer_or_send(self, text: str) -> str:
        return self._prompt.take(text) or " ".join(self._user.send(self.member, text))
