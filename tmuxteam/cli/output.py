"""One place for human and JSON output. Results go to stdout, notes to stderr."""

import os
from collections.abc import Iterable, Sequence

import click
import msgspec

from tmuxteam.base.text import printable

STYLES = {
    "working": "green",
    "running": "green",
    "waiting": "yellow",
    "orphaned": "yellow",
    "failed": "red",
    "dead": "red",
}


def say(text: str) -> None:
    click.echo(printable(text))


def note(*texts: str) -> None:
    for text in dict.fromkeys(texts):
        click.echo(printable(text), err=True)


def print_json(value: object) -> None:

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, leaving out those that are empty."""
    body = [[" ".join(printable(str(cell or "")).split()) for cell in row] for row in rows]
    columns = [column for column in zip(header, *body, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns[:-1]] + [0]
    color = not os.environ.get("NO_COLOR")
    lines = [
        "  ".join(
            click.style(cell.ljust(width), fg=STYLES[cell]) if color and cell in STYLES else cell.ljust(width)
            for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in zip(*columns, strict=True)
    ]
    click.echo("\n".join(lines))
