"""On the dashboard's overview one key is a command. This keeps sentences and escape sequences from acting as such."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from textual.events import Key
from textual.timer import Timer

WORD_SECONDS = 0.5  # a held key that another letter follows this soon is the start of a message
SEQUENCE_SECONDS = 0.03  # keys that arrive this close together came from one key press
HELD_KEYS = ("y", "a", "n", "d")  # the answers and the diff: many words start with these
COMMAND_KEYS = ("x", "p", "q")
# Textual reports an escape sequence that it does not know as one key for each character, starting with one of these.
SEQUENCE_STARTS = ("[", "]", "^")


class _HeldKey(NamedTuple):
    """A key that acts only once it is clear that nothing longer starts with it."""

    event: Key
    act: Callable[[], None]
    timer: Timer


class OverviewKeys:
    def __init__(
        self,
        set_timer: Callable[[float, Callable[[], None]], Timer],
        prepare: Callable[[str], Callable[[], None]],
        start_message: Callable[[str], Awaitable[None]],
    ) -> None:
        self._set_timer = set_timer
        self._prepare = prepare
        self._start_message = start_message
        self._held: _HeldKey | None = None
        self._sequence_until = 0.0

    async def take(self, event: Key) -> bool:
        """Returns whether the key is dealt with. If not, it goes on to the bindings."""
        if event.character in SEQUENCE_STARTS or event.time < self._sequence_until:
            self._sequence_until = event.time + SEQUENCE_SECONDS
            return True
        held = self._held
        if held:
            self._held = None
            held.timer.stop()
            if await self._follow(held, event):
                return True
        if event.key == "escape":
            self._hold(event, 2 * SEQUENCE_SECONDS)
        elif event.key in HELD_KEYS:
            self._hold(event, WORD_SECONDS)
        elif _is_letter(event.key) and event.key not in COMMAND_KEYS:
            await self._start_message(event.key)
        else:
            return False
        return True

    async def _follow(self, held: _HeldKey, event: Key) -> bool:
        """Decide what a held key meant, now that the next has come. Returns whether that one is dealt with too."""
        first = held.event.key
        if first == "escape":
            if event.key != "escape" and event.time - held.event.time < SEQUENCE_SECONDS:
                return True  # some terminals send Alt as an ESC before the key's own sequence
            held.act()
            return False
        if event.key == "space":
            await self._start_message(f"{first} ")
            return True
        if _is_letter(event.key) and event.key not in (first, "q", "x"):  # few words start with these pairs
            await self._start_message(first + event.key)
            return True
        held.act()
        return event.key in (first, "enter")

    def _hold(self, event: Key, seconds: float) -> None:
        def release() -> None:
            held = self._held
            if held and held.event is event:
                self._held = None
                held.act()

        self._held = _HeldKey(event, self._prepare(event.key), self._set_timer(seconds, release))


def _is_letter(key: str) -> bool:
    return len(key) == 1 and key.isalpha()
