"""Run hooks and shell commands, with a time limit and a limit on how much output is kept."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from tmuxteam.base.interrupts import interruptible

HEAD_BYTES = 4_000
TAIL_BYTES = 20_000
FINAL_READS = 20  # enough to empty the pipes, but not to follow a background job that goes on printing


class GaveUp(Exception):
    """The caller stopped waiting, so the commands were killed."""


class Command(NamedTuple):
    argv: Sequence[str]
    seconds: float
    stdout_bytes: int = HEAD_BYTES + TAIL_BYTES  # longer output loses its middle


class Finished(NamedTuple):
    code: int | None  # None if it ran out of time
    stdout: str
    stderr: str


class _Output:
    """Keeps the start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 2 * self._limit:  # trimming moves all that is kept, so it is not done at every read
            self._trim()

    def _trim(self) -> None:
        extra = len(self._kept) - self._limit
        if extra > 0:
            del self._kept[HEAD_BYTES : HEAD_BYTES + extra]
            self._dropped += extra

    def text(self) -> str:
        self._trim()
        gap = b""
        if self._dropped:
            gap = f"\n[… {self._dropped:,} bytes left out …]\n".encode()
        return (self._kept[:HEAD_BYTES] + gap + self._kept[HEAD_BYTES:]).decode(errors="replace")


class _Job:
    def __init__(self, command: Command, cwd: str, stdin: bytes, env: Mapping[str, str] | None) -> None:
        self.deadline = time.monotonic() + command.seconds
        self.timed_out = False
        self.stdout = _Output(command.stdout_bytes)
        self.stderr = _Output(HEAD_BYTES + TAIL_BYTES)
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            self.child = subprocess.Popen(
                command.argv,
                cwd=cwd,
                env=env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )

    def register(self, selector: selectors.BaseSelector, stack: ExitStack) -> None:
        for stream, output in ((self.child.stdout, self.stdout), (self.child.stderr, self.stderr)):
            assert stream
            selector.register(stack.enter_context(stream), selectors.EVENT_READ, output)

    def poll(self) -> bool:
        """Kill the command if its time is up. Returns whether it still runs."""
        if self.child.poll() is None and time.monotonic() > self.deadline:
            self.timed_out = True
            self.kill()
        return self.child.returncode is None

    def kill(self) -> None:
        if self.child.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def result(self) -> Finished:
        code = None if self.timed_out else self.child.returncode
        return Finished(code, self.stdout.text(), self.stderr.text())


def run(
    commands: Sequence[Command],
    cwd: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    give_up: Callable[[], bool] | None = None,
) -> list[Finished]:
    """Run commands side by side until they exit, even if a background job of theirs still holds their output."""
    jobs = []
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for command in commands:
            job = _Job(command, cwd, stdin, env)
            jobs.append(job)
            stack.callback(job.kill)
            job.register(selector, stack)
        running = jobs
        while running := [job for job in running if job.poll()]:
            with interruptible():
                if selector.get_map():
                    _read(selector, 0.05)
                else:
                    time.sleep(0.001)  # every pipe has closed, so the exit is usually close behind
            if give_up and give_up():
                raise GaveUp
        for _ in range(FINAL_READS):
            _read(selector, 0)
        for key in selector.get_map().values():
            _discard_output(key.fd)
    return [job.result() for job in jobs]


def _read(selector: selectors.BaseSelector, seconds: float) -> None:
    for key, _ in selector.select(seconds):
        data = os.read(key.fd, 1 << 16)
        if data:
            key.data.add(data)
        else:
            selector.unregister(key.fileobj)


def _discard_output(pipe: int) -> None:
    """A server that was left running would die of SIGPIPE at its next log line if nobody read the pipe."""
    subprocess.Popen(["cat"], stdin=pipe, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
