"""The bottom of a pane: a few lines that are redrawn, and the line that the user types on."""

import os
import re
import select
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tmuxteam.runtimes.api.process import PROMPT

if TYPE_CHECKING:
    from tmuxteam.runtimes.api.editor import Editor


class InputLine:
    """Most panes are never typed into, so the editor, which is half a member's memory, loads at the first key."""

    def __init__(self, history: Path, on_text: Callable[[str], None], on_escape: Callable[[], None]) -> None:
        self._lock = threading.Lock()
        self._editor: Editor | None = None
        self._footer = ""
        threading.Thread(target=self._await_key, args=(history, on_text, on_escape), daemon=True).start()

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
        rows = sum(max(-(-len(line) // columns), 1) for line in lines)
        # Connection by line: erasing to the end of the screen from its top makes tmux copy it to the scrollback.
        sys.stdout.write("\r\x1b[K" + "\x1b[A\x1b[K" * rows + text)
        sys.stdout.flush()

    def _await_key(self, history: Path, on_text: Callable[[str], None], on_escape: Callable[[], None]) -> None:
        select.select([0], [], [])
        from tmuxteam.runtimes.api.editor import Editor

        with self._lock:
            self._replace_footer("")
            self._editor = Editor(history, self._footer, on_text, on_escape)
        self._editor.run()
