"""A file's text as a model sees it, and the way back: no byte changes that the model did not mean to change."""

import re
from collections import defaultdict, deque
from itertools import takewhile

from tmuxteam.base.errors import TeamError
from tmuxteam.base.text import printable

LINE_CHARACTERS = 2000
CUT_MARK = " […]"
DIFF_LINES = 20_000
BOM = "\ufeff"
UNDECODED = re.compile("[\udc80-\udcff]")  # how `surrogateescape` holds a byte that is not UTF-8
LINE = re.compile(r"[^\n]*\n|[^\n]+")


def as_shown(raw: bytes) -> str:
    line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
    if len(line) > LINE_CHARACTERS:
        return line[:LINE_CHARACTERS] + CUT_MARK
    return line


def check_encoding(before: str, addition: str) -> None:
    """In a file of unknown encoding, only ASCII is sure to mean what the model means."""
    if not addition.isascii() and UNDECODED.search(before):
        raise TeamError(
            "The file is not UTF-8, so Read shows some of its bytes as \ufffd, and writing that or any other non-ASCII "
            "text would damage it. Nothing was changed. Use Edit on parts that are plain ASCII."
        )


def line_endings(text: str) -> tuple[str, str]:
    """The usual one first."""
    if text.count("\r\n") * 2 > text.count("\n"):
        return "\r\n", "\n"
    return "\n", "\r\n"


def with_ending(text: str, ending: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", ending)


def rewritten(before: str, content: str) -> str:
    """New content for a file, with its byte order mark and with the ending that each unchanged line had."""
    content = content.removeprefix(BOM)
    check_encoding(before, content)
    originals: dict[str, deque[str]] = defaultdict(deque)
    for line in LINE.findall(before.removeprefix(BOM)):
        text = line.removeprefix(BOM).rstrip("\r\n")
        if len(text) > LINE_CHARACTERS and text[:LINE_CHARACTERS] + CUT_MARK in content:
            raise TeamError("Read cut a long line short, and writing it back would lose its end. Use Edit.")
        if line.endswith("\n"):
            originals[f"{text}\n"].append(line)
    usual, _ = line_endings(before)
    lines = [BOM] if before.startswith(BOM) else []
    for line in LINE.findall(content):
        if originals.get(line):
            lines.append(originals[line].popleft())
        elif line.endswith("\r\n"):
            lines.append(line)
        else:
            lines.append(with_ending(line, usual))
    return "".join(lines)


def diff(before: str, after: str, name: str) -> str:
    import difflib  # only members that edit pay for it

    old = _display_lines(before)
    new = _display_lines(after)
    # difflib is quadratic on long files, so it sees only the part that differs.
    start = max(_shared(old, new) - 2, 0)
    end = max(_shared(old[start:][::-1], new[start:][::-1]) - 2, 0)
    old = old[start : len(old) - end]
    new = new[start : len(new) - end]
    if len(old) + len(new) > DIFF_LINES:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
    return "\n".join([f"@@ {name}:{start + 1}", *("@@" if line.startswith("@@") else line for line in lines)])


def _display_lines(text: str) -> list[str]:
    if not text:
        return []
    return printable(text).removesuffix("\n").split("\n")


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))
