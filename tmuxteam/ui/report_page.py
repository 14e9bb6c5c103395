"""The report as one HTML page that runs no script and fetches nothing."""

import html
from collections import Counter
from collections.abc import Iterator
from graphlib import TopologicalSorter

from markdown_it import MarkdownIt

from tmuxteam.base.terms import State
from tmuxteam.base.text import duration, one_line, printable
from tmuxteam.store.board import Task
from tmuxteam.ui.summary import Span, Summary, Table

STYLE = """
:root { color-scheme: light dark; --line: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2rem }
blockquote { margin: 0; padding-left: 1rem; border-left: 3px solid var(--line); overflow-wrap: anywhere }
blockquote :is(h1, h2, h3) { font-size: 1.05rem; margin-top: 1rem }
pre, .text { white-space: pre-wrap }
table { border-collapse: collapse; width: 100% }
td, th { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid var(--line) }
.wide { overflow: auto; max-height: 40rem }
svg text { font: 12px system-ui, sans-serif; fill: currentColor }
path { fill: none; stroke: #888 }
.working, .completed { fill: #2f9e63; color: #2f9e63 }
.waiting, .in_progress { fill: #e08a1e; color: #e08a1e }
.idle, .starting, .pending { fill: #8886; color: #8888 }
.failed, .dead { fill: #d64545; color: #d64545 }
.stopped { fill: none }
.task { fill-opacity: .25; stroke: currentColor }
"""
POLICY = "default-src 'none'; style-src 'unsafe-inline'"

# The timeline has a label and a track for each member, and the graph has a box for each task. Sizes are in pixels.
LABEL_WIDTH = 130
TRACK_WIDTH = 800
TRACK_HEIGHT = 24
TASK_WIDTH = 180
COLUMN_WIDTH = 220
ROW_HEIGHT = 52


def _text(text: str) -> str:
    return html.escape(printable(text))


def as_page(summary: Summary) -> str:
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
    sections = {}
    if summary.goal:
        sections["Goal"] = f'<blockquote class="text">{_text(summary.goal)}</blockquote>'
    if summary.answer:
        sections["Outcome"] = f"<blockquote>{markdown.render(printable(summary.answer))}</blockquote>"
    sections["Timeline"] = _timeline(summary)
    if summary.tasks:
        sections["Task graph"] = _graph(summary.tasks)
    for title, table in summary.tables().items():
        sections[title] = _table(table)
    body = "".join(f"<h2>{title}</h2>{content}\n" for title, content in sections.items())
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>Team {_text(summary.name)}</title>'
        f"<style>{STYLE}</style>\n<h1>Team {_text(summary.name)}</h1><p>{_text(summary.headline)}</p>\n{body}</html>\n"
    )


def _table(table: Table) -> str:
    header, rows = table
    if not rows:
        return "<p>None.</p>"
    body = "".join(_row(cells, "td") for cells in rows)
    return f'<div class="wide"><table>{_row(header, "th")}{body}</table></div>'


def _row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _timeline(summary: Summary) -> str:
    length = max(summary.end - summary.start, 0.001)
    shapes = []
    for index, member in enumerate(summary.members):
        y = index * TRACK_HEIGHT
        shapes.append(f'<text y="{y + 15}">{_text(one_line(member.name, 18))}</text>')
        for span in _visible(summary.spans[member.name], length / TRACK_WIDTH):
            x = LABEL_WIDTH + (span.start - summary.start) / length * TRACK_WIDTH
            width = (span.end - span.start) / length * TRACK_WIDTH
            shapes.append(
                f'<rect class="{_text(span.state)}" x="{x:.1f}" y="{y + 2}" width="{max(width, 1):.1f}" height="18">'
                f"<title>{_text(span.state)}, {duration(span.end - span.start)}</title></rect>"
            )
    bottom = len(summary.members) * TRACK_HEIGHT + 16
    for quarter, anchor in enumerate(["start", "middle", "middle", "middle", "end"]):
        x = LABEL_WIDTH + quarter * TRACK_WIDTH // 4
        shapes.append(f'<text x="{x}" y="{bottom}" text-anchor="{anchor}">{duration(length * quarter / 4)}</text>')
    states = (State.WORKING, State.WAITING, State.IDLE, State.FAILED)
    legend = " ".join(f'<span class="{state}">■</span> {state}' for state in states)
    size = f'viewBox="0 0 {LABEL_WIDTH + TRACK_WIDTH} {bottom + 6}"'
    return f'<svg {size} role="img" aria-label="Who worked when">{"".join(shapes)}</svg><p>{legend}</p>'


def _visible(spans: list[Span], pixel: float) -> Iterator[Span]:
    """Keep at most one span of each state for each pixel, so that a long run does not make a huge page."""
    drawn_until: dict[str, float] = {}
    for span in spans:
        if span.end >= drawn_until.get(span.state, 0):
            drawn_until[span.state] = span.end + pixel
            yield span


def _graph(tasks: list[Task]) -> str:
    by_id = {task.id: task for task in tasks}
    before = {task.id: [other for other in task.blocked_by if other in by_id] for task in tasks}
    depth: dict[str, int] = {}
    for task_id in TopologicalSorter(before).static_order():
        depth[task_id] = max((depth[other] + 1 for other in before[task_id]), default=0)
    filled: Counter[int] = Counter()
    place = {}
    for task in tasks:
        place[task.id] = (depth[task.id] * COLUMN_WIDTH + 1, filled[depth[task.id]] * ROW_HEIGHT + 1)
        filled[depth[task.id]] += 1
    shapes = []
    for task in tasks:
        x, y = place[task.id]
        for other in before[task.id]:
            shapes.append(_edge(*place[other], x, y))
        shapes.append(
            f"<g><title>{_text(one_line(task.subject, 300))}</title>"
            f'<rect class="task {task.status}" x="{x}" y="{y}" width="{TASK_WIDTH}" height="40" rx="5"/>'
            f'<text x="{x + 8}" y="{y + 16}">{_text(one_line(f"#{task.id} {task.subject}", 25))}</text>'
            f'<text x="{x + 8}" y="{y + 32}">{task.status} {_text(one_line(task.owner or "", 14))}</text></g>'
        )
    size = f'width="{len(filled) * COLUMN_WIDTH}" height="{max(filled.values()) * ROW_HEIGHT}"'
    return f'<div class="wide"><svg {size} role="img" aria-label="Task graph">{"".join(shapes)}</svg></div>'


def _edge(from_x: int, from_y: int, to_x: int, to_y: int) -> str:
    """A curve from the right side of one task's box to the left side of another's, given their corners."""
    start = f"{from_x + TASK_WIDTH} {from_y + 20}"
    controls = f"{from_x + COLUMN_WIDTH} {from_y + 20} {to_x - 40} {to_y + 20}"
    return f'<path d="M{start}C{controls} {to_x} {to_y + 20}"/>'
