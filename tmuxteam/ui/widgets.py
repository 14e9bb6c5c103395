"""The widgets of the dashboard."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import DataTable, Static

from tmuxteam.base.terms import LEAD, State
from tmuxteam.base.text import one_line
from tmuxteam.render import styled
from tmuxteam.store.board import Status, Task
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.store.roster import Member
from tmuxteam.ui.feed import Snapshot

T = TypeVar("T")
FOLD_SECONDS = 30
FOLDED = "+"  # the key of the row that stands for the folded ones; no member can have it
MARKS = {Status.PENDING: ("○", ""), Status.IN_PROGRESS: ("◐", "green"), Status.COMPLETED: ("●", "dim")}


class Lines(ScrollView, Generic[T], can_focus=False):
    """A list that draws only the lines in view, so its length costs nothing."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._items: Sequence[T] = ()
        self._draw: Callable[[T], Text] = lambda _: Text()
        self._follows = False
        self._at_end = True  # as it was last scrolled, since more lines or less room move the end

    def show(self, items: Sequence[T], draw: Callable[[T], Text], follow: bool = False) -> None:
        self._follows = follow
        self._items = items
        self._draw = draw
        self.virtual_size = Size(0, len(items))
        self._stay_at_end()
        self.refresh()

    def on_resize(self) -> None:
        self._stay_at_end()

    def _stay_at_end(self) -> None:
        if self._follows and self._at_end:
            self.scroll_end(animate=False)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._at_end = new_value >= self.max_scroll_y

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        text = self._draw(self._items[index]) if index < len(self._items) else Text()
        text.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)


class RequestBox(VerticalScroll, can_focus=False):
    """Shows one request, and is hidden while there is none."""

    def compose(self) -> ComposeResult:
        yield Static()

    def show(self, request: Request | None) -> None:
        self.display = request is not None
        if request:
            self.query_one(Static).update(styled.render_request(request, spaced=False))


def task_line(task: Task, waits: list[str], colors: styled.Colors) -> Text:
    mark, style = MARKS[task.status]
    parts = [(f"{mark} #{task.id} {one_line(task.subject, 60)}", style)]
    if task.owner:
        parts.append((f" {task.owner}", colors.get(task.owner, "")))
    if task.blocked_by:
        ids = " ".join(f"#{other}" for other in task.blocked_by)
        parts.append((f" after {ids}", "color(166)" if waits else "dim"))
    return styled.line(*parts)


def mail_line(event: Event, colors: styled.Colors) -> Text:
    sender = (event.who, colors.get(event.who, "bold"))
    recipient = (event.detail, colors.get(event.detail, "bold"))
    return styled.line(sender, " → ", recipient, f" {one_line(event.text, 200)}")


def folds_at(member: Member) -> float:
    """The time at which a member's row folds away, if it stays as it is."""
    if member.state == State.IDLE and member.name != LEAD:
        return member.since + FOLD_SECONDS
    return math.inf


class MemberTable(DataTable[Text]):
    unfolded = False

    def on_mount(self) -> None:
        self.cursor_type = "row"
        self._rows: dict[str, list[Text]] = {}
        self._keys = self.add_columns("member", "state", "task", "context", "cost", "model", "")

    @property
    def selected(self) -> str | None:
        return next(iter(list(self._rows)[self.cursor_row :]), None)

    def show(self, now: Snapshot) -> None:
        colors = styled.colors_of(now.members)
        current_tasks = {
            task.owner: f"#{task.id} {one_line(task.subject, 24)}"
            for task in now.tasks
            if task.status == Status.IN_PROGRESS
        }
        idle = [member.name for member in now.members if folds_at(member) <= time.time()]
        rows = {}
        for member in now.members:
            if self.unfolded or member.name not in idle:
                usage = now.ledger.of(member.name)
                rows[member.name] = [
                    Text(member.name, f"bold {colors.get(member.name, '')}"),
                    Text(member.state, styled.STATE_STYLES.get(member.state, "")),
                    Text(current_tasks.get(member.name, "")),
                    Text(usage.show_context()),
                    Text(usage.show_cost() if usage.calls else ""),
                    Text(one_line(member.runs.removeprefix("claude-"), 30)),
                    Text(one_line(member.detail, 60)),
                ]
        if idle:
            hint = "Enter folds"
            if not self.unfolded:
                hint = one_line(", ".join(idle), 28)
            rows[FOLDED] = [Text(cell, "dim") for cell in (f"{len(idle)} more", "idle", hint, "", "", "", "")]
        self._replace(rows)

    def watch_virtual_size(self) -> None:
        """Textual widens a column a moment after its cell has changed, and keeps what it drew in between."""
        self.notify_style_update()

    def _replace(self, rows: dict[str, list[Text]]) -> None:
        selected = self.selected
        before = self._rows
        self._rows = rows
        if list(before) == list(rows):
            for name, cells in rows.items():
                for column, cell, old in zip(self._keys, cells, before[name], strict=True):
                    if cell != old:
                        self.update_cell(name, column, cell, update_width=cell.cell_len > old.cell_len)
            return
        self.clear()
        for name, cells in rows.items():
            self.add_row(*cells, key=name)
        if selected and selected not in rows:  # its row has just folded
            selected = FOLDED
        if selected and selected in rows:
            self.move_cursor(row=list(rows).index(selected))
