"""The line editor of a pane."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from tmuxteam.runtimes.api.process import PROMPT


class Editor:
    def __init__(
        self, history: Path, footer: str, on_text: Callable[[str], None], on_escape: Callable[[], None]
    ) -> None:
        self._footer = footer
        self._loop = asyncio.new_event_loop()
        keys = KeyBindings()

        @keys.add("enter")
        def send(event: KeyPressEvent) -> None:
            text = event.current_buffer.text
            event.current_buffer.reset(append_to_history=True)
            if text.strip():
                on_text(text)

        @keys.add("c-j")
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("escape", eager=True)
        def escape(_: KeyPressEvent) -> None:
            on_escape()

        @keys.add("c-c")
        def clear(event: KeyPressEvent) -> None:
            event.current_buffer.reset() if event.current_buffer.text else on_escape()

        @keys.add("c-d")
        def delete(event: KeyPressEvent) -> None:  # and never exit: that takes /exit
            event.current_buffer.delete()

        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # its answers would cross with our own writes
        self._session: PromptSession[str] = PromptSession(
            lambda: ANSI(self._footer + PROMPT),
            multiline=True,
            prompt_continuation="  ",
            history=FileHistory(history),
            key_bindings=keys,
            output=output,
        )
        self._session.app.ttimeoutlen = 0.05

    def run(self) -> None:
        with suppress(EOFError, OSError):  # the pane was closed
            self._loop.run_until_complete(self._session.prompt_async(handle_sigint=False))

    def write(self, text: str, footer: str) -> None:
        self._loop.call_soon_threadsafe(self._write, text, footer)

    def _write(self, text: str, footer: str) -> None:
        # `run_in_terminal` would leave raw mode meanwhile, and echo any key that came just then.
        app, self._footer = self._session.app, footer
        if text:
            app.renderer.erase()
            app.output.enable_bracketed_paste()
            app.output.write_raw(text)
            app.output.flush()
        app.invalidate()
