"""The dashboard: who needs you, who does what, and what it costs."""

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Input, RichLog, Static

from tmuxteam.base.errors import EXPECTED, explain
from tmuxteam.base.terms import LEAD, USER
from tmuxteam.base.text import printable
from tmuxteam.recovery.find_pane import find_pane
from tmuxteam.render import styled
from tmuxteam.store import wakeups
from tmuxteam.store.board import Status, Task, waiting_on
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.store.team import Team
from tmuxteam.team import approvals
from tmuxteam.team.actor import Actor
from tmuxteam.tmux import attach
from tmuxteam.tmux.server import preload
from tmuxteam.ui import widgets
from tmuxteam.ui.feed import Feed, Snapshot
from tmuxteam.ui.widgets import FOLDED, Lines, MemberTable

FRAME_SECONDS = 0.1


class Changed(Message):
    def __init__(self, now: Snapshot) -> None:
        super().__init__()
        self.now = now


class MemberScreen(Screen[None]):
    BINDINGS = [Binding("escape", "dismiss", "Back"), Binding("ctrl+c", "app.interrupt", "Interrupt", priority=True)]
    AUTO_FOCUS = "Input"
    app: "Dashboard"

    def __init__(self, member: str) -> None:
        super().__init__()
        self.member = member
        self._last: Event | None = None

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        yield RichLog(wrap=True, min_width=20, max_lines=5000)
        yield Input(placeholder=f"Message {self.member}")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(Input).cursor_blink = False
        self.show(self.app.now)

    def show(self, now: Snapshot | None) -> None:
        if not now or not self.query(RichLog):
            return
        state = next((member.state for member in now.members if member.name == self.member), "")
        asks = f" · {len(now.requests)} waiting for you: press Escape" if now.requests else ""
        self.query_one("#heading", Static).update(Text(f"{self.member} · {state}{asks}"))
        events, colors = now.talk.get(self.member, []), styled.colors_of(now.members)
        start = next((index + 1 for index, event in enumerate(events) if event is self._last), 0)
        for self._last in events[start:]:
            if shown := styled.render(self._last, colors):
                self.query_one(RichLog).write(shown)

    def on_input_submitted(self, typed: Input.Submitted) -> None:
        typed.input.clear()
        if typed.value.strip():
            self.app.attempt(lambda: " ".join(self.app.user.send(self.member, typed.value)))


class Overview(Screen[None]):
    BINDINGS = [
        Binding("y", "app.answer(True, False)", "Yes"),
        Binding("a", "app.answer(True, True)", "Always"),
        Binding("n", "app.answer(False, False)", "No"),
        Binding("escape", "app.interrupt", "Interrupt"),
        Binding("x", "app.stop", "Stop"),
        Binding("p", "app.pane", "Pane"),
        Binding("ctrl+t", "app.tasks", "Tasks"),
        Binding("q", "app.leave", "Quit"),
    ]
    AUTO_FOCUS = "MemberTable"

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with VerticalScroll(id="request", can_focus=False):
            yield Static(id="asked")
        yield MemberTable()
        with Horizontal():
            yield Lines[Task]("tasks")
            yield Lines[Event]("mail")
        yield Footer()


class Dashboard(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #heading { text-style: bold; padding: 0 1; }
    #request { height: auto; max-height: 45%; border: round $warning; display: none; }
    MemberTable { height: auto; max-height: 50%; overflow-x: hidden; }
    MemberTable > .datatable--header { background: ansi_default; color: ansi_default; text-style: dim; }
    Horizontal { height: 1fr; }
    Lines { border: round gray; width: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    RichLog { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    """

    def __init__(self, team: Team, owns_team: bool = False) -> None:
        super().__init__()
        preload()  # libtmux cannot be imported once Textual has replaced sys.stdout
        self.team, self.user = team, Actor(team, USER)
        self.now: Snapshot | None = None
        self._owns_team = owns_team
        self._overview = Overview()
        self._asking: Request | None = None
        self._asked_at = 0.0
        self._confirming = ("", 0.0)
        self._closed = False

    async def on_mount(self) -> None:
        self.theme = "ansi-dark"  # the terminal's own colours, whichever they are
        self.console.push_theme(styled.THEME)
        await self.push_screen(self._overview)
        threading.Thread(target=self._follow, daemon=True).start()

    def on_unmount(self) -> None:
        self._closed = True

    def _follow(self) -> None:
        feed, shown = Feed(self.team), None
        with self.team.listen(wakeups.EVENTS, wakeups.ROSTER, wakeups.REQUESTS) as listener:
            while not self._closed:
                pause: float = wakeups.LOOK_AGAIN_SECONDS
                try:
                    now = feed.read()
                    folds = [widgets.folds_at(member) - time.time() for member in now.members]
                    if shown != (shown := (now, [left <= 0 for left in folds])):
                        self.post_message(Changed(now))
                    pause = min([pause, *(left for left in folds if left > 0)])
                except EXPECTED as error:
                    self._complain(error)
                time.sleep(FRAME_SECONDS)
                listener.wait(pause)

    def on_changed(self, changed: Changed) -> None:
        if not self._overview.query(MemberTable):  # it is closing
            return
        self.now = now = changed.now
        view, colors, waits = self._overview, styled.colors_of(now.members), waiting_on(now.tasks)
        total = now.ledger.total
        heading = f"{self.team.name} · {now.state} · {total.tokens:,} tokens · {total.show_cost()}"
        view.query_one("#heading", Static).update(Text(heading))
        view.query_one(MemberTable).show(now)
        tasks, mail = view.query_one("#tasks", Lines), view.query_one("#mail", Lines)
        done = sum(task.status == Status.COMPLETED for task in now.tasks)
        filled = round(10 * done / len(now.tasks)) if now.tasks else 0
        tasks.border_title, mail.border_title = (
            f"tasks {done}/{len(now.tasks)} {'█' * filled}{'░' * (10 - filled)}",
            "mail",
        )
        ordered = sorted(
            now.tasks, key=lambda task: (task.status != Status.IN_PROGRESS, task.status == Status.COMPLETED)
        )
        tasks.show(ordered, lambda task: widgets.task_line(task, waits[task.id], colors))
        mail.show(now.mail, lambda event: widgets.mail_line(event, colors), follow=True)
        self._show_request(now.requests)
        if isinstance(self.screen, MemberScreen):
            self.screen.show(now)

    def _show_request(self, requests: list[Request]) -> None:
        box, first = self._overview.query_one("#request"), next(iter(requests), None)
        box.display, box.border_title = bool(first), f"{len(requests)} waiting for you"
        if first != self._asking:
            self._asking, self._asked_at = first, time.monotonic() if self._asking else 0
            self._overview.query_one("#asked", Static).update(
                styled.render_request(first, spaced=False) if first else ""
            )
            self._overview.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"answer": bool(self._asking), "pane": bool(self.team.config.socket)}.get(action, True)

    def attempt(self, operation: Callable[[], object]) -> None:
        """Run it off the event loop, and show what it has to say."""

        def run() -> None:
            try:
                if isinstance(said := operation(), str) and said:
                    self.notify(said, markup=False)
            except EXPECTED as error:
                self._complain(error)

        self.run_worker(run, thread=True)

    def _complain(self, error: BaseException) -> None:
        self.notify(printable(explain(error)), severity="error", markup=False)

    @property
    def _chosen(self) -> str | None:
        name = (
            self.screen.member
            if isinstance(self.screen, MemberScreen)
            else self._overview.query_one(MemberTable).selected
        )
        return None if name == FOLDED else name

    def _confirmed(self, key: str, consequence: str) -> bool:
        earlier, self._confirming = self._confirming, (key, time.monotonic())
        if not (again := earlier[0] == key and time.monotonic() - earlier[1] < 5):
            self.notify(f"{consequence} Press {key} again.", severity="warning")
        return again

    def on_data_table_row_selected(self, _: DataTable.RowSelected) -> None:
        if name := self._chosen:
            self.push_screen(MemberScreen(name))
        elif self.now:
            members = self._overview.query_one(MemberTable)
            members.unfolded = not members.unfolded
            members.show(self.now)

    def action_answer(self, approved: bool, always: bool) -> None:
        # A key that lands just as one request gives way to the next was meant for the first.
        if (request := self._asking) and time.monotonic() - self._asked_at > 0.3:
            self.attempt(lambda: approvals.answer(self.user, request.id, approved, always=always))

    def action_interrupt(self) -> None:
        name = self._chosen
        if name:
            self.attempt(lambda: self.user.interrupt(name))

    def action_stop(self) -> None:
        if (name := self._chosen) and (name != LEAD or self._confirmed("x", "Stopping the lead ends the team.")):
            self.attempt(lambda: self.user.stop(name))

    def action_tasks(self) -> None:
        tasks = self._overview.query_one("#tasks")
        tasks.display = not tasks.display

    def action_pane(self) -> None:
        try:
            tmux, pane = find_pane(self.team, self._chosen)
            if not attach.switch(tmux, pane.id, pane.session):
                with suppress(KeyboardInterrupt), self.suspend():
                    subprocess.run(
                        attach.attach_command(tmux, pane.id, control_mode=False), env=attach.client_environment()
                    )
        except EXPECTED as error:
            self._complain(error)

    def action_leave(self) -> None:
        if not self._owns_team or self.team.ended or self._confirmed("q", "Quitting ends the team."):
            self.exit()
