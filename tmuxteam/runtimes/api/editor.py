"""The line editor of a pane."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input import PipeInput, create_pipe_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from tmuxteam.runtimes.api.terminal import PROMPT


class Editor:
    """Draws on the terminal, but never reads it. Its input comes from `keys.read_keys`."""

    def __init__(
        self, history: Path, footer: str, on_text: Callable[[str], None], on_escape: Callable[[], None]
    ) -> None:
        self._footer = footer
        self._loop = asyncio.new_event_loop()
        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # the terminal's answers would cross with our own writes
        self._open_pipe = create_pipe_input()
        self._pipe: PipeInput = self._open_pipe.__enter__()  # it stays open for as long as the pane
        self._session: PromptSession[str] = PromptSession(
            lambda: ANSI(self._footer + PROMPT),
            multiline=True,
            prompt_continuation="  ",
            history=FileHistory(history),
            key_bindings=_key_bindings(on_text, on_escape),
            input=self._pipe,
            output=output,
        )

    def run(self, keys: Iterable[str]) -> None:
        threading.Thread(target=self._feed, args=(keys,), daemon=True).start()
        with suppress(EOFError, OSError):  # the pane was closed
            self._loop.run_until_complete(self._session.prompt_async(handle_sigint=False))

    def _feed(self, keys: Iterable[str]) -> None:
        for text in keys:
            self._pipe.send_text(text)
        self._pipe.close()

    def write(self, text: str, footer: str) -> None:
        self._loop.call_soon_threadsafe(self._write, text, footer)

    def _write(self, text: str, footer: str) -> None:
        app = self._session.app
        self._footer = footer
        if text:
            app.renderer.erase()
            app.output.enable_bracketed_paste()
            app.output.write_raw(text)
            app.output.flush()
        app.invalidate()


def _key_bindings(on_text: Callable[[str], None], on_escape: Callable[[], None]) -> KeyBindings:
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

    @keys.add("c-g")  # this is how the Escape key arrives
    def interrupt(_: KeyPressEvent) -> None:
        on_escape()

    @keys.add("c-c", eager=True)
    def clear_or_interrupt(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            on_escape()

    @keys.add("c-d")
    def delete(event: KeyPressEvent) -> None:
        event.current_buffer.delete()  # unlike in a shell it never exits, which takes /exit

    return keys
