"""The dashboard: who needs you, who does what, and what it costs."""

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Static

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
from tmuxteam.ui.diff_screen import DiffScreen, diff_lines
from tmuxteam.ui.feed import Feed, Snapshot
from tmuxteam.ui.member_screen import MemberScreen
from tmuxteam.ui.overview_keys import OverviewKeys
from tmuxteam.ui.widgets import FOLDED, Lines, MemberTable, RequestBox

FRAME_SECONDS = 0.1
CONFIRM_SECONDS = 5
SWAP_SECONDS = 0.3  # a key that lands this soon after one request gives way to the next was meant for the first


class Changed(Message):
    def __init__(self, now: Snapshot) -> None:
        super().__init__()
        self.now = now


class Overview(Screen[None]):
    BINDINGS = [
        Binding("y", "app.answer('y')", "Yes"),
        Binding("a", "app.answer('a')", "Always"),
        Binding("n", "app.answer('n')", "No"),
        Binding("escape", "app.interrupt", "Interrupt"),
        Binding("x", "app.stop", "Stop"),
        Binding("p", "app.pane", "Pane"),
        Binding("d", "app.diff", "Diff"),
        Binding("ctrl+t", "app.tasks", "Tasks"),
        Binding("q", "app.leave", "Quit"),
    ]
    AUTO_FOCUS = "MemberTable"

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        yield RequestBox()
        yield MemberTable()
        with Horizontal():
            yield Lines[Task]("tasks")
            yield Lines[Event]("mail")
        yield Footer()


class Dashboard(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #heading { text-style: bold; padding: 0 1; }
    RequestBox { height: auto; max-height: 45%; border: round $warning; display: none; }
    MemberTable { height: auto; max-height: 50%; overflow-x: hidden; }
    MemberTable > .datatable--header { background: ansi_default; color: ansi_default; text-style: dim; }
    Horizontal { height: 1fr; }
    Lines { border: round gray; width: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    RichLog { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    """

    def __init__(self, team: Team, owns_team: bool = False) -> None:
        super().__init__()
        preload()  # libtmux cannot be imported once Textual has replaced sys.stdout
        self.team = team
        self.user = Actor(team, USER)
        self.now: Snapshot | None = None
        self._owns_team = owns_team
        self._overview = Overview()
        self._asking: Request | None = None
        self._swapped_at = 0.0
        self._keys = OverviewKeys(self.set_timer, self._prepare_key, self._start_message)
        self._confirming_key = ""
        self._confirming_since = 0.0
        self._closed = False

    async def on_mount(self) -> None:
        self.theme = "ansi-dark"  # the terminal's own colours, whichever they are
        self.console.push_theme(styled.THEME)
        await self.push_screen(self._overview)
        threading.Thread(target=self._follow, daemon=True).start()

    def on_unmount(self) -> None:
        self._closed = True

    def _follow(self) -> None:
        feed = Feed(self.team)
        shown = None
        with self.team.listen(wakeups.EVENTS, wakeups.ROSTER, wakeups.REQUESTS) as listener:
            while not self._closed:
                pause: float = wakeups.LOOK_AGAIN_SECONDS
                try:
                    now = feed.read()
                    until_folded = [widgets.folds_at(member) - time.time() for member in now.members]
                    current = (now, [seconds <= 0 for seconds in until_folded])
                    if current != shown:
                        shown = current
                        self.post_message(Changed(now))
                    pause = min([pause, *(seconds for seconds in until_folded if seconds > 0)])
                except EXPECTED as error:
                    self._show_error(error)
                time.sleep(FRAME_SECONDS)
                listener.wait(pause)

    def on_changed(self, changed: Changed) -> None:
        if not self._overview.query(MemberTable):  # the dashboard is closing
            return
        now = changed.now
        had_diff = self.check_action("diff", ())
        self.now = now
        if self.check_action("diff", ()) != had_diff:
            self._overview.refresh_bindings()
        colors = styled.colors_of(now.members)
        total = now.ledger.total
        heading = f"{self.team.name} · {now.state} · {total.tokens:,} tokens · {total.show_cost()}"
        self._overview.query_one("#heading", Static).update(Text(heading))
        self._overview.query_one(MemberTable).show(now)
        self._show_tasks(now.tasks, colors)
        mail = self._overview.query_one("#mail", Lines)
        mail.border_title = "mail"
        mail.show(now.mail, lambda event: widgets.mail_line(event, colors), follow=True)
        self._show_request(now.requests)
        if isinstance(self.screen, MemberScreen):
            self.screen.show(now)

    def _show_tasks(self, tasks: list[Task], colors: styled.Colors) -> None:
        waits = waiting_on(tasks)
        done = sum(task.status == Status.COMPLETED for task in tasks)
        filled = round(10 * done / max(len(tasks), 1))
        ordered = sorted(tasks, key=lambda task: (task.status != Status.IN_PROGRESS, task.status == Status.COMPLETED))
        lines = self._overview.query_one("#tasks", Lines)
        lines.border_title = f"tasks {done}/{len(tasks)} {'█' * filled}{'░' * (10 - filled)}"
        lines.show(ordered, lambda task: widgets.task_line(task, waits[task.id], colors))

    def _show_request(self, requests: list[Request]) -> None:
        box = self._overview.query_one(RequestBox)
        box.border_title = f"{len(requests)} waiting for you"
        first = next(iter(requests), None)
        if first != self._asking:
            if self._asking:
                self._swapped_at = time.monotonic()
            self._asking = first
            box.show(first)
            self._overview.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "answer":
            return self._asking is not None
        if action == "pane":
            return bool(self.team.config.socket)
        if action == "diff":
            return self.now is not None and any(member.worktree for member in self.now.members)
        return True

    async def on_event(self, event: events.Event) -> None:
        # Keys are taken here, in the order in which they were typed, before any binding or widget sees them.
        on_overview = self.now is not None and self.screen_stack[-1:] == [self._overview]
        taken = False
        if on_overview and isinstance(event, events.Key) and not event.is_forwarded:
            taken = await self._keys.take(event)
        if not taken:
            await super().on_event(event)

    def _prepare_key(self, key: str) -> Callable[[], None]:
        """What a key that is held back will do. An answer is for the request that showed when it was pressed."""
        if key == "escape":
            return self.action_interrupt
        if key == "d":
            return self.action_diff
        return partial(self._answer, self._request_in_view(), key)

    async def _start_message(self, draft: str) -> None:
        assert self.now
        name = self._chosen or next((member.name for member in self.now.members), LEAD)
        await self.push_screen(MemberScreen(name, self.user, self.now, self.attempt, draft))

    def _request_in_view(self) -> Request | None:
        if time.monotonic() - self._swapped_at < SWAP_SECONDS:
            return None
        return self._asking

    def _answer(self, request: Request | None, key: str) -> None:
        if request:
            self.attempt(lambda: approvals.answer(self.user, request.id, key != "n", always=key == "a"))

    def attempt(self, operation: Callable[[], object]) -> None:
        """Run an operation off the event loop, and show the text that it returns or its error."""

        def run() -> None:
            try:
                note = operation()
            except EXPECTED as error:
                self._show_error(error)
                return
            if note and isinstance(note, str):
                self.notify(note, markup=False)

        self.run_worker(run, thread=True)

    def _show_error(self, error: BaseException) -> None:
        self.notify(printable(explain(error)), severity="error", markup=False)

    @property
    def _chosen(self) -> str | None:
        if isinstance(self.screen, MemberScreen):
            return self.screen.member
        name = self._overview.query_one(MemberTable).selected
        if name == FOLDED:
            return None
        return name

    def _confirmed(self, key: str, consequence: str) -> bool:
        """Whether this is the second press of a key. At the first, the user is warned."""
        again = self._confirming_key == key and time.monotonic() - self._confirming_since < CONFIRM_SECONDS
        self._confirming_key = key
        self._confirming_since = time.monotonic()
        if not again:
            self.notify(f"{consequence} Press {key} again.", severity="warning")
        return again

    def on_data_table_row_selected(self, _: DataTable.RowSelected) -> None:
        name = self._chosen
        if name:
            self.push_screen(MemberScreen(name, self.user, self.now, self.attempt))
        elif self.now:
            members = self._overview.query_one(MemberTable)
            members.unfolded = not members.unfolded
            members.show(self.now)

    def action_answer(self, key: str) -> None:
        self._answer(self._request_in_view(), key)

    def action_interrupt(self) -> None:
        name = self._chosen
        if name:
            self.attempt(lambda: self.user.interrupt(name))

    def action_stop(self) -> None:
        name = self._chosen
        if name is None:
            return
        if name != LEAD or self._confirmed("x", "Stopping the lead ends the team."):
            self.attempt(lambda: self.user.stop(name))

    def action_diff(self) -> None:
        name = self._chosen
        self.attempt(lambda: self.call_from_thread(self._show_diff, diff_lines(self.team, name)))

    def _show_diff(self, lines: list[str]) -> None:
        self.push_screen(DiffScreen(lines))

    def action_tasks(self) -> None:
        tasks = self._overview.query_one("#tasks")
        tasks.display = not tasks.display

    def action_pane(self) -> None:
        try:
            tmux, pane = find_pane(self.team, self._chosen)
            if not attach.switch(tmux, pane.id, pane.session):
                command = attach.attach_command(tmux, pane.id, control_mode=False)
                with suppress(KeyboardInterrupt), self.suspend():
                    subprocess.run(command, env=attach.client_environment())
        except EXPECTED as error:
            self._show_error(error)

    def action_leave(self) -> None:
        if not self._owns_team or self.team.ended or self._confirmed("q", "Quitting ends the team."):
            self.exit()
