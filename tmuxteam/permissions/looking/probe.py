"""Running a program that only reads, to learn what a command would touch."""

import os
import select
import subprocess
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from tmuxteam.permissions.budget import Budget, TooLarge

MOST_BYTES = 64 << 20


class ProbeOutput(NamedTuple):
    succeeded: bool
    output: str

    def names(self) -> list[str]:
        """The items of output that is separated by NULs."""
        return [name for name in self.output.split("\0") if name]


def probe(words: list[str], folder: str, variables: Mapping[str, str], budget: Budget, given: str = "") -> ProbeOutput:
    """Raises TooLarge if the program takes too long or prints too much."""
    budget.check()
    with tempfile.TemporaryFile() as source:
        source.write(os.fsencode(given))
        source.seek(0)
        stdin = subprocess.DEVNULL
        if given:
            stdin = source.fileno()
        try:
            child = subprocess.Popen(
                words, cwd=folder, env=variables, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        except OSError:
            return ProbeOutput(False, "")
    with child:
        try:
            output = _read_all(child, budget)
            return ProbeOutput(child.wait(max(budget.left(), 0)) == 0, os.fsdecode(output))
        except subprocess.TimeoutExpired:
            raise TooLarge from None
        finally:
            child.kill()


def _read_all(child: subprocess.Popen[bytes], budget: Budget) -> bytes:
    assert child.stdout
    output = bytearray()
    while len(output) < MOST_BYTES:
        budget.check()
        ready, _, _ = select.select([child.stdout], [], [], max(budget.left(), 0))
        if not ready:
            continue
        data = os.read(child.stdout.fileno(), 1 << 16)
        if not data:
            return bytes(output)
        output += data
    raise TooLarge
