"""Turning a frame's worth of a member's news into lines for the scrollback, and a footer that is redrawn."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from rich.console import RenderableType
from rich.text import Text

from tmuxteam.base.errors import EXPECTED
from tmuxteam.base.terms import LEAD, State
from tmuxteam.render import styled
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.store.team import Team
from tmuxteam.team.approvals import choices
from tmuxteam.tmux.layout import LEAD_WIDTH

LIVE_LINES = 6
LIVE_CHARACTERS = 1500


def split_finished(text: str) -> tuple[str, str]:
    """The Markdown blocks that no later text can change, and the rest."""
    cut, fenced = 0, False
    for found in re.finditer(r"^ *(```|~~~)|\n\n(?=\S)", text, re.MULTILINE):
        fenced ^= bool(found[1])
        cut = found.end() if not found[1] and not fenced else cut
    return text[:cut], text[cut:]


class Painter:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._colors: styled.Colors = {}
        self._pending = ""  # streamed, and not yet in the scrollback
        self._streamed = False
        self._working = False

    def paint(
        self, items: Iterable[Event | Request | str | None], asking: Request | None, size: os.terminal_size
    ) -> tuple[str, str]:
        width = max(size.columns - 1, 10)  # a full line would wrap, and spoil the count of the footer's lines
        parts = [part for item in items for part in self._take(item) if part is not None]
        if list(self._colors) == [LEAD]:  # its pane is about to shrink to this, and tmux would then break words
            width = min(width, LEAD_WIDTH - 1)
        finished, self._pending = split_finished(self._pending)
        parts += [styled.markdown(finished), Text()] if finished else []
        return "".join(styled.to_ansi(part, width) for part in parts), self._footer(asking, width, size.lines)

    def _take(self, item: Event | Request | str | None) -> Iterable[RenderableType | None]:
        if isinstance(item, str):
            self._pending, self._streamed = self._pending + item, True
        elif isinstance(item, Request):
            yield styled.render_request(item)
        elif item and item.kind == "text" and self._streamed:
            yield styled.markdown(self._pending) if self._pending.strip() else None
            self._pending, self._streamed = "", False
        elif item:
            if item.kind == "state":
                self._working = item.text == State.WORKING
                if not self._working:  # what was streamed is void
                    self._pending, self._streamed = "", False
            if item.who not in self._colors or (item.kind == "heard" and item.detail not in self._colors):
                with suppress(*EXPECTED):
                    self._colors = styled.colors_of(self._team.roster().members)
            yield styled.render(item, self._colors)

    def _footer(self, asking: Request | None, width: int, height: int) -> str:
        live = ""
        if self._pending.strip():
            fence = "```\n" if self._pending[:-LIVE_CHARACTERS].count("```") % 2 else ""
            lines = styled.to_ansi(styled.markdown(fence + self._pending[-LIVE_CHARACTERS:]), width).splitlines(True)
            live = "".join(lines[-max(min(LIVE_LINES, height - 3), 1) :])
        if asking:
            return live + styled.to_ansi(
                Text(f"{asking.sender} #{asking.id}: {choices(asking)}", "bold color(166)"), width
            )
        return live + (
            styled.to_ansi(styled.line(("working · Escape interrupts", "dim")), width) if self._working else ""
        )
