"""Read a terminal's input, and reduce it to text and the keys that the editor knows.

Terminals spell one key in several ways, and most spellings start with the byte that Escape sends. Whatever is not in
`KEYS` is dropped whole, so it can neither interrupt the member nor put the editor into a mode of its own.
"""

import codecs
import os
import re
import select
from collections.abc import Iterator

ESC = "\x1b"
PASTE_START = "\x1b[200~"
PASTE_END = "\x1b[201~"
INTERRUPT = "\x07"  # the editor gets Escape as Ctrl+G, which starts no longer sequence

ESCAPE_SECONDS = 0.05  # the Escape key is an ESC that nothing follows for this long
SEQUENCE_SECONDS = 0.5  # a slow link can split a sequence
PASTE_SECONDS = 3  # a paste whose end mark was lost must not swallow all later keys

# What the editor is sent for each key. These are xterm's spellings, which it reads with Emacs key bindings.
KEYS = {
    "escape": INTERRUPT,
    "enter": "\r",
    "ctrl+m": "\r",
    "shift+enter": "\n",
    "alt+enter": "\n",
    "ctrl+enter": "\n",
    "backspace": "\x7f",
    "delete": "\x1b[3~",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "alt+left": "\x1bb",
    "ctrl+left": "\x1bb",
    "alt+right": "\x1bf",
    "ctrl+right": "\x1bf",
    "alt+delete": "\x1bd",
    "ctrl+delete": "\x1bd",
    "alt+backspace": "\x1b\x7f",
    "ctrl+backspace": "\x1b\x7f",
    "ctrl+alt+h": "\x1b\x7f",
    "ctrl+home": "\x1b[1;5H",
    "ctrl+end": "\x1b[1;5F",
    "ctrl+_": "\x1f",
    **{f"ctrl+{letter}": chr(ord(letter) & 0x1F) for letter in "abcdefhjklnptuwy"},
    **{f"alt+{letter}": ESC + letter for letter in "bcdfluy.<>"},
}

SHIFT = 1
ALT = 2
CTRL = 4
SUPER = 8
LOCKS = 64 | 128  # Caps Lock and Num Lock
RELEASE = "3"  # the kind of event that kitty's protocol reports when a key comes up
NAMED_CODES = {9: "tab", 13: "enter", 27: "escape", 127: "backspace"}
LETTER_KEYS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end"}
TILDE_KEYS = {1: "home", 3: "delete", 4: "end", 7: "home", 8: "end"}

TEXT = re.compile(r"[^\x00-\x1f\x7f-\x9f]+")
SEQUENCE = re.compile(
    r"""
      \x1b \[ M ...                                     # a mouse report
    | \x1b \[ \[ [A-E]                                  # a function key on the Linux console
    | \x1b (?P<kind> [\[O] ) (?P<numbers> [0-?]* ) [ -/]* (?P<final> (?!(?<=\[)[\[M]) [@-~] )
    | \x1b [\]P_^X] [^\x07\x1b]* (?: \x07 | \x1b \\ )   # a terminal's answer to a query
    """,
    re.DOTALL | re.VERBOSE,
)
UNFINISHED = re.compile(r"\x1b(?:\[M.{0,2}|\[\[|[\[O][0-?]*[ -/]*|[\]P_^X][ -~]*\x1b?)", re.DOTALL)


def read_keys(terminal: int) -> Iterator[str]:
    """Yield input for the editor as it is typed, until the terminal closes."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    parser = KeyParser()
    while True:
        if select.select([terminal], [], [], parser.patience)[0]:
            try:
                data = os.read(terminal, 1 << 16)
            except OSError:
                return
            if not data:
                return
            keys = parser.feed(decoder.decode(data))
        else:
            keys = parser.flush()
        if keys:
            yield keys


class KeyParser:
    def __init__(self) -> None:
        self._pending = ""  # the start of a sequence or a paste

    @property
    def patience(self) -> float | None:
        """How many seconds to wait for more input before calling `flush`. None if nothing is pending."""
        if not self._pending:
            return None
        if self._pending.startswith(PASTE_START):
            return PASTE_SECONDS
        if self._pending.lstrip(ESC).startswith("["):
            return SEQUENCE_SECONDS
        return ESCAPE_SECONDS

    def feed(self, text: str) -> str:
        text = self._pending + text
        keys = []
        position = 0
        while position < len(text):
            found = _next_key(text, position)
            if found is None:
                break
            key, position = found
            keys.append(key)
        self._pending = text[position:]
        return "".join(keys)

    def flush(self) -> str:
        """Nothing more came, so what is pending is Escape, a paste without its end, or a broken sequence."""
        pending = self._pending
        self._pending = ""
        if pending.startswith(PASTE_START):
            return pending + PASTE_END
        if pending and not pending.strip(ESC):
            return INTERRUPT
        return ""


def _next_key(text: str, start: int) -> tuple[str, int] | None:
    """The editor's input for what stands at `start`, and where that ends. None if more must come first."""
    plain = TEXT.match(text, start)
    if plain:
        return plain[0], plain.end()
    if text[start] != ESC:
        return _for_code(ord(text[start]), 0), start + 1
    if text.startswith(PASTE_START, start):
        end = text.find(PASTE_END, start)
        if end < 0:
            return None
        end += len(PASTE_END)
        return text[start:end], end
    if text.startswith(ESC * 3, start):  # Escape is being held down
        return INTERRUPT, start + 1
    modifiers = 0
    if text.startswith(ESC * 2, start):  # some terminals send Alt as an ESC before the key's own sequence
        if text.startswith(PASTE_START, start + 1) or text[start + 2 : start + 3] not in ("", "[", "O"):
            return INTERRUPT, start + 1
        modifiers = ALT
        start += 1
    sequence = SEQUENCE.match(text, start)
    if sequence:
        return _for_sequence(sequence, modifiers), sequence.end()
    unfinished = UNFINISHED.match(text, start)
    if start + 1 == len(text) or (unfinished and unfinished.end() == len(text)):
        return None
    if unfinished:
        return "", unfinished.end()
    return _for_code(ord(text[start + 1]), ALT), start + 2


def _for_sequence(sequence: re.Match[str], modifiers: int) -> str:
    final = sequence["final"]
    if final is None or not re.fullmatch(r"[\d:;]{0,40}", sequence["numbers"]):
        return ""
    # Each field is a number, which kitty's protocol may follow with details after colons.
    fields = [field.split(":") for field in sequence["numbers"].split(";")] + [[""], [""]]
    first, second, third = (int(field[0] or 1) for field in fields[:3])
    if fields[1][1:] == [RELEASE]:
        return ""
    modifiers |= max(second - 1, 0) & ~LOCKS
    if final == "u":
        return _for_code(first, modifiers)
    if final == "~" and first == 27:  # xterm's modifyOtherKeys
        return _for_code(third, modifiers)
    if final == "~":
        return _for_name(TILDE_KEYS.get(first, ""), modifiers)
    if final == "M" and sequence["kind"] == "O":  # the keypad's Enter
        return _for_name("enter", modifiers)
    return _for_name(LETTER_KEYS.get(final, ""), modifiers)


def _for_code(code: int, modifiers: int) -> str:
    if code in NAMED_CODES:
        return _for_name(NAMED_CODES[code], modifiers)
    if code < 0x20:
        return _for_name(chr(code + 0x40).lower(), modifiers | CTRL)
    if code > 0x10FFFF or not chr(code).isprintable():
        return ""
    if modifiers == SHIFT:
        return chr(code).upper()
    if modifiers:
        return _for_name(chr(code).lower(), modifiers)
    return chr(code)


def _for_name(name: str, modifiers: int) -> str:
    if modifiers >= SUPER:
        return ""
    if modifiers & ALT:
        name = f"alt+{name}"
    if modifiers & CTRL:
        name = f"ctrl+{name}"
    if modifiers & SHIFT and f"shift+{name}" in KEYS:
        name = f"shift+{name}"
    return KEYS.get(name, "")
