"""Here-documents, which the grammar often misreads. We take them out of the text before it sees them."""

import re
import sys
from collections.abc import Callable
from typing import NamedTuple

MOST_OPERATORS = 200
# We find the end of an expansion in a body only if it holds no other of its kind.
EXPANSION = re.compile(rb"\\.|(\$\(\([^()]*\)\)|\$\([^()]*\)|\$\{[^{}]*\}|`[^`]*`)", re.DOTALL)

_OPERATOR = re.compile(rb"(?<!<)<<(-?)[ \t]*('[\w.-]+'|\"[\w.-]+\"|\\?[\w.-]+)(?=[\s;&|<>)])")
_PRINTED_BY_CAT = re.compile(r"\$\(\s*cat +<< *(['\"]?)(\w+)\1\n(.*)\n\2\n\s*\)", re.DOTALL)


class HereDocument(NamedTuple):
    start: int  # The body starts here, after the newline that ends the operator's line.
    end: int
    closed: int  # The closing delimiter ends here.
    is_quoted: bool


def lift(source: bytes, is_redirection: Callable[[bytes, int], bool]) -> tuple[bytes, dict[int, HereDocument]]:
    """Turn each `<<END` into `<xxxx`, and its body into spaces, so that every position stays as it is.

    Returns the new text, and the here-documents by the positions of their operators.
    """
    documents: dict[int, HereDocument] = {}
    position = 0
    for _ in range(MOST_OPERATORS):
        operator = _OPERATOR.search(source, position)
        if not operator:
            break
        position = operator.end()
        document = _extent(source, operator)
        if not document:
            continue
        trial = bytearray(source)
        trial[operator.start() : operator.end()] = b"<".ljust(len(operator[0]), b"x")
        trial[document.start : document.closed] = b" " * (document.closed - document.start)
        if is_redirection(bytes(trial), operator.start()):  # It could also be text in quotes.
            source = bytes(trial)
            documents[operator.start()] = document
    return source, documents


def _extent(source: bytes, operator: re.Match[bytes]) -> HereDocument | None:
    """None if the body has no end, or Bash could see another end than we do."""
    delimiter = operator[2].strip(b"'\"\\")
    is_quoted = delimiter != operator[2]
    indent = b""
    if operator[1]:
        indent = rb"\t*"
    start = source.find(b"\n", operator.end()) + 1
    closing_line = re.compile(b"^" + indent + re.escape(delimiter) + b"$", re.MULTILINE)
    closing = closing_line.search(source, start)
    if not start or not closing:
        return None
    body = source[start : closing.start()]
    # Without quotes, a backslash joins two lines before Bash looks for the delimiter.
    if not is_quoted and (body.endswith(b"\\\n") or closing_line.search(_join_lines(body))):
        return None
    # In a substitution, Bash also ends the body at a line such as `END)`.
    if b"(" in source[: operator.start()] and re.search(rb"(?m)^\t*" + re.escape(delimiter) + rb".*\)", body):
        return None
    return HereDocument(start, closing.start(), closing.end(), is_quoted)


def _join_lines(body: bytes) -> bytes:
    return body.replace(b"\\\\", b"..").replace(b"\\\n", b"")


def known_output(substitution: str) -> str | None:
    """What `$(cat <<'END' ... END)` prints, which is how models write a commit message."""
    found = _PRINTED_BY_CAT.fullmatch(substitution)
    if not found:
        return None
    quote, delimiter, body = found.groups()
    if delimiter in body.split("\n"):
        return None
    if not quote and re.search(r"[$`\\]", body):
        return None
    if sys.platform == "darwin" and _could_escape_old_bash(body):
        return None
    return body.rstrip("\n")


def _could_escape_old_bash(body: str) -> bool:
    """Apple's Bash 3.2 ends the substitution at the first stray `)`, and expands whatever follows it."""
    without_pairs = re.sub(r"(?<!\\)\([^()'\"`\\#\n]*\)", "", body)
    return ")" in without_pairs and re.search(r"[$`\"]", body) is not None
