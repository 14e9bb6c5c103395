"""The limit on the work that judging one command may take."""

import time

PARSING_SECONDS = 1.5
LOOKING_SECONDS = 3.0  # This is for listing folders and asking git.
TOTAL_SECONDS = 5.0


class TooLarge(Exception):
    """The command, or what it would read, is too large to check."""


class Budget:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def left(self) -> float:
        return self._deadline - time.monotonic()

    def check(self) -> None:
        if self.left() <= 0:
            raise TooLarge
