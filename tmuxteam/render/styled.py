"""Render an event for a pane, `logs` or the dashboard. Text always goes in as `Text`, never as markup."""

import io
import os
import re
from collections.abc import Mapping

from rich.console import Console, Group, RenderableType
from rich.text import Text
from rich.theme import Theme

from tmuxteam.base.terms import PALETTE, SYSTEM, USER, State
from tmuxteam.base.text import printable
from tmuxteam.store.events import Event
from tmuxteam.store.requests import Request
from tmuxteam.store.roster import Member

# The theme has no backgrounds and no black or white, so that it is readable on any terminal.
THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "cyan", "markdown.item.bullet": "bold"})
STATE_STYLES = {
    State.WORKING: "green",
    State.WAITING: "bold color(166)",
    State.FAILED: "bold red",
    State.DEAD: "bold red",
}
DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
SHOWN_DIFF_LINES = 40
Colors = Mapping[str, str]


def colors_of(members: list[Member]) -> Colors:
    return {member.name: f"color({PALETTE[member.color]})" for member in members if member.color in PALETTE}


def markdown(text: str) -> RenderableType:
    text = printable(text)
    if not re.search(r"[*_`#|>\[]|^\s*([-+]|\d+\.) ", text, re.MULTILINE):
        return Text(text)
    # These are slow to load, and much of what members say is plain text.
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    result = Markdown("", code_theme="ansi_light", hyperlinks=False)
    # Rich's own parser drops whatever looks like HTML, and joins the lines of a paragraph.
    result.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(text)
    for block in result.parsed:
        for token in block.children or []:
            if token.type == "softbreak":
                token.type = "hardbreak"
    return result


def diff(text: str, most: int | None = None) -> Text:
    lines = printable(text).split("\n")
    shown = [Text(line, DIFF_STYLES.get(line[:1], "")) for line in lines[:most]]
    if len(lines) > len(shown):
        shown.append(Text(f"… {len(lines) - len(shown)} more lines", "dim"))
    return Text("\n").join(shown)


def line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def render(event: Event, colors: Colors) -> RenderableType | None:
    text = printable(event.text)
    detail = printable(event.detail)
    match event.kind:
        case "text":
            return markdown(event.text)
        case "heard" if detail == USER:
            return Text(f"\n› {text}", "bold")
        case "heard" if detail == SYSTEM:
            return Text(f"\n◆ {text}", "dim")
        case "heard":
            return Text.assemble("\n", (f"✉ {detail}", f"bold {colors.get(detail, '')}"), " ", text)
        case "tool":
            name, _, rest = text.partition(" ")
            return line(("• ", colors.get(event.who, "")), (name, "bold"), f" {rest}")
        case "result":
            indented = "\n".join(f"  {each}" for each in text.split("\n") if each.strip())
            if detail:  # it is an error, which is shown in full
                return Text(indented, "red", no_wrap=False, overflow="ellipsis")
            return Text(indented, "dim", no_wrap=True, overflow="ellipsis")
        case "edit":
            return diff(event.detail, SHOWN_DIFF_LINES)
        case "note":
            return Text(f"◆ {text}", "italic")
        case "state" if event.text in (State.FAILED, State.DEAD, State.WAITING) and not detail.startswith("request"):
            return Text(f"◆ {text}: {detail}", STATE_STYLES[State(event.text)])
    return None


def render_request(request: Request, spaced: bool = True) -> RenderableType:
    title = f"? {request.sender} asks: {printable(request.title)} [request {request.id}]"
    if spaced:
        title = "\n" + title
    heading = Text(title, "bold color(166)")
    if request.kind == "plan":
        return Group(heading, markdown(request.body))
    is_diff = request.is_diff
    return Group(heading, diff(request.body) if is_diff else Text(printable(request.body), overflow="fold"))


def to_ansi(renderable: RenderableType, width: int, color: bool = True) -> str:
    """Lines for a terminal. Padding is cut, since it would wrap into blank lines when the pane narrows."""
    out = io.StringIO()
    colored = color and not os.environ.get("NO_COLOR")
    console = Console(file=out, width=width, theme=THEME, color_system="256" if colored else None)
    console.print(Group(renderable))  # printed on its own, a Text would lose its `no_wrap`
    text = re.sub(r" +((?:\x1b\[[\d;]*m)*)$", r"\1", out.getvalue(), flags=re.MULTILINE)
    if isinstance(renderable, Text | Group):
        return text
    return text.lstrip("\n")  # Markdown starts a list with a blank line
