"""Turn a member's events into lines for its pane's scrollback, and a footer that is redrawn."""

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
from tmuxteam.team.typed_answers import choices
from tmuxteam.tmux.layout import LEAD_WIDTH

LIVE_LINES = 6
LIVE_CHARACTERS = 1500


def split_finished(text: str) -> tuple[str, str]:
    """The Markdown blocks that no later text can change, and the rest."""
    cut = 0
    in_fence = False
    for found in re.finditer(r"^ *(```|~~~)|\n\n(?=\S)", text, re.MULTILINE):
        if found[1]:
            in_fence = not in_fence
        elif not in_fence:
            cut = found.end()
    return text[:cut], text[cut:]


class Painter:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._colors: styled.Colors = {}
        self._pending = ""  # text that was streamed, and is not yet in the scrollback
        self._streamed = False
        self._working = False

    def paint(
        self, items: Iterable[Event | Request | str | None], asking: Request | None, size: os.terminal_size
    ) -> tuple[str, str]:
        """The new lines and the footer. A string is streamed text, and None only has the footer drawn again."""
        parts: list[RenderableType] = []
        for item in items:
            if isinstance(item, str):
                self._pending += item
                self._streamed = True
            elif isinstance(item, Request):
                parts.append(styled.render_request(item))
            elif item:
                part = self._render_event(item)
                if part is not None:
                    parts.append(part)
        finished, self._pending = split_finished(self._pending)
        if finished:
            parts += [styled.markdown(finished), Text()]
        width = max(size.columns - 1, 10)  # a full line would wrap, and spoil the count of the footer's lines
        if list(self._colors) == [LEAD]:  # its pane is about to shrink to this, and tmux would then break words
            width = min(width, LEAD_WIDTH - 1)
        lines = "".join(styled.to_ansi(part, width) for part in parts)
        return lines, self._live_text(width, size.lines) + self._status_line(asking, width)

    def _render_event(self, event: Event) -> RenderableType | None:
        if event.kind == "text" and self._streamed:
            rest = self._end_stream()
            if rest.strip():
                return styled.markdown(rest)
            return None
        if event.kind == "state":
            self._working = event.text == State.WORKING
            if not self._working:  # the reply was cut short, so its text is dropped
                self._end_stream()
        if event.who not in self._colors or (event.kind == "heard" and event.detail not in self._colors):
            with suppress(*EXPECTED):
                self._colors = styled.colors_of(self._team.roster().members)
        return styled.render(event, self._colors)

    def _end_stream(self) -> str:
        rest = self._pending
        self._pending = ""
        self._streamed = False
        return rest

    def _live_text(self, width: int, height: int) -> str:
        """The last lines of the block that is still being streamed."""
        if not self._pending.strip():
            return ""
        text = self._pending[-LIVE_CHARACTERS:]
        if self._pending[:-LIVE_CHARACTERS].count("```") % 2:  # the cut fell inside a code block
            text = "```\n" + text
        lines = styled.to_ansi(styled.markdown(text), width).splitlines(keepends=True)
        room = max(min(LIVE_LINES, height - 3), 1)
        return "".join(lines[-room:])

    def _status_line(self, asking: Request | None, width: int) -> str:
        if asking:
            return styled.to_ansi(Text(f"{asking.sender} #{asking.id}: {choices(asking)}", "bold color(166)"), width)
        if self._working:
            return styled.to_ansi(styled.line(("working · Escape interrupts", "dim")), width)
        return ""
