"""Make text safe to print, and short enough to show."""

import re
from collections.abc import Sequence

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def valid_unicode(text: str) -> str:
    """What git prints need not be UTF-8, but JSON must be."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(printable(text[: width * 4]).split())
    if len(line) <= width:
        return line
    return line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cut the middle out of long text. Most of what stays is the end, where errors and totals are."""
    if len(text) <= limit:
        return text
    head = limit // 5
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[head - limit :]}"


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("s"):
        return f"{number:,} {noun}es"
    return f"{number:,} {noun}s"


def some(items: Sequence[str], most: int = 10) -> str:
    """A list for a sentence, which stays short however many there are."""
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f"{listed} and {len(items) - most:,} more"
    return listed


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    if minutes:
        return f"{minutes} min {rest} s"
    return f"{seconds:.1f} s"
