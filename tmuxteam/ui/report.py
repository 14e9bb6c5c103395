"""The report as Markdown."""

import re

from tmuxteam.base.text import printable
from tmuxteam.ui.summary import Summary, Table


def _literal(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(printable(text).split()))


def _quoted(text: str) -> str:
    """Fence the text, so that no renderer takes a model's words for HTML, or fetches an image that they name."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def _table(table: Table) -> str:
    header, rows = table
    if not rows:
        return "None."
    return "\n".join(f"| {' | '.join(map(_literal, row))} |" for row in (header, ["---"] * len(header), *rows))


def as_markdown(summary: Summary) -> str:
    parts = [f"# Team {_literal(summary.name)}", summary.headline]
    if summary.goal:
        parts += ["## Goal", _quoted(summary.goal)]
    if summary.answer:
        parts += ["## Outcome", _quoted(summary.answer)]
    for title, table in summary.tables().items():
        parts += [f"## {title}", _table(table)]
    return "\n\n".join(parts) + "\n"
