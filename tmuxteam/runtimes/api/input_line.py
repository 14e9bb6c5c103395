"""The bottom of a pane: a footer that is redrawn, and the line that the user types on."""

import math
import os
import queue
import re
import select
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tmuxteam.runtimes.api.terminal import PROMPT

if TYPE_CHECKING:
    from tmuxteam.runtimes.api.editor import Editor


class InputLine:
    """Most panes are never typed into, so the editor, which is half a member's memory, loads at the first key."""

    def __init__(self, history: Path, on_text: Callable[[str], None], on_escape: Callable[[], None]) -> None:
        self._history = history
        self._on_text = on_text
        self._on_escape = on_escape
        self._lock = threading.Lock()
        self._editor: Editor | None = None
        self._footer = ""
        self._keys: queue.SimpleQueue[str | None] = queue.SimpleQueue()  # None once the terminal has closed
        threading.Thread(target=self._read, daemon=True).start()

    def write(self, text: str, footer: str) -> None:
        """Add whole lines to the scrollback, and replace the lines above the prompt."""
        with self._lock:
            if self._editor:
                self._editor.write(text, footer)
            else:
                self._replace_footer(text + footer + PROMPT)
            self._footer = footer

    def _replace_footer(self, text: str) -> None:
        columns = os.get_terminal_size().columns  # if the pane has narrowed, tmux has wrapped the old footer
        lines = re.sub(r"\x1b\[[\d;]*m", "", self._footer).split("\n")[:-1]
        rows = sum(max(math.ceil(len(line) / columns), 1) for line in lines)
        # Erase line by line, because erasing the screen from its top makes tmux copy it to the scrollback.
        sys.stdout.write("\r\x1b[K" + "\x1b[A\x1b[K" * rows + text)
        sys.stdout.flush()

    def _read(self) -> None:
        """Keys are read while the editor still loads, because only their timing tells Escape from Alt."""
        select.select([0], [], [])
        from tmuxteam.runtimes.api.keys import read_keys  # compiling its patterns would delay every member's start

        for number, keys in enumerate(read_keys(0)):
            self._keys.put(keys)
            if number == 0:
                threading.Thread(target=self._edit, daemon=True).start()
        self._keys.put(None)

    def _edit(self) -> None:
        from tmuxteam.runtimes.api.editor import Editor  # see the class's docstring

        with self._lock:
            self._replace_footer("")
            self._editor = Editor(self._history, self._footer, self._on_text, self._on_escape)
        self._editor.run(iter(self._keys.get, None))
