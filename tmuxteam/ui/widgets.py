"""The parts of the dashboard."""

import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import DataTable

from tmuxteam.base.terms import LEAD, State
from tmuxteam.base.text import one_line
from tmuxteam.render import styled
from tmuxteam.store.board import Status, Task
from tmuxteam.store.events import Event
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

    def show(self, items: Sequence[T], draw: Callable[[T], Text], follow: bool = False) -> None:
        at_end = self.scroll_y >= self.max_scroll_y
        self._items, self._draw, self.virtual_size = items, draw, Size(0, len(items))
        if follow and at_end:
            self.scroll_end(animate=False)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        text = self._draw(self._items[index]) if index < len(self._items) else Text()
        text.truncate(self.size.width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)


def task_line(task: Task, waits: list[str], colors: styled.Colors) -> Text:
    mark, style = MARKS[task.status]
    after = f" after {' '.join(f'#{other}' for other in task.blocked_by)}" if task.blocked_by else ""
    owner = (f" {task.owner}" if task.owner else "", colors.get(task.owner or "", ""))
    return styled.line(
        (f"{mark} #{task.id} {one_line(task.subject, 60)}", style), owner, (after, "color(166)" if waits else "dim")
    )


def mail_line(event: Event, colors: styled.Colors) -> Text:
    sender, to = ((name, colors.get(name, "bold")) for name in (event.who, event.detail))
    return styled.line(sender, " → ", to, f" {one_line(event.text, 200)}")


def folds_at(member: Member) -> float:
    return member.since + FOLD_SECONDS if member.state == State.IDLE and member.name != LEAD else float("inf")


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
        colors, selected = styled.colors_of(now.members), self.selected
        doing = {
            task.owner: f"#{task.id} {one_line(task.subject, 24)}"
            for task in now.tasks
            if task.status == Status.IN_PROGRESS
        }
        idle = [member.name for member in now.members if folds_at(member) <= time.time()]
        rows = {}
        for member in now.members:
            if self.unfolded or member.name not in idle:
                usage = now.ledger.of(member.name)
                cells = [doing.get(member.name, ""), usage.show_context(), usage.show_cost() if usage.calls else ""]
                rows[member.name] = [
                    Text(member.name, f"bold {colors.get(member.name, '')}"),
                    Text(member.state, styled.STATE_STYLES.get(member.state, "")),
                    *map(
                        Text, [*cells, one_line(member.runs.removeprefix("claude-"), 30), one_line(member.detail, 60)]
                    ),
                ]
        if idle:
            hint = "Enter folds" if self.unfolded else one_line(", ".join(idle), 28)
            rows[FOLDED] = [Text(cell, "dim") for cell in (f"{len(idle)} more", "idle", hint, "", "", "", "")]
        self._replace(rows, selected)

    def _replace(self, rows: dict[str, list[Text]], selected: str | None) -> None:
        before, self._rows = self._rows, rows
        if list(before) == list(rows):
            for name, cells in rows.items():
                for column, cell, old in zip(self._keys, cells, before[name], strict=True):
                    if cell != old:
                        self.update_cell(name, column, cell, update_width=cell.cell_len > old.cell_len)
            return
        self.clear()
        for name, cells in rows.items():
            self.add_row(*cells, key=name)
        if (target := selected if selected in rows else FOLDED) in rows and selected:
            self.move_cursor(row=list(rows).index(target))
