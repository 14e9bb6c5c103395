"""The identity of one run of a team. It is left on everything that the run starts, as proof for cleanup."""

import os
import resource
from pathlib import Path

import msgspec

from tmuxteam.base.specs import Record

RUN_VARIABLE = "TMUXTEAM_RUN"
# Linux has ignored RLIMIT_LOCKS since 2.4, but hands it down through fork, exec, setsid and `env -i`.
MARK_LIMIT = 10
MARK_PREFIX = 0x7E
SLOTS = 1 << 16


class Proc(msgspec.Struct, frozen=True):
    """A process. Ids are reused, so its start time is part of its identity."""

    pid: int
    start: float


class Run(Record):
    team: str
    root: str
    token: int
    host: str
    supervisor: Proc
    folder: str  # holds its socket and wake-up pipes
    socket: str | None = None  # the path of its tmux server's socket
    slot: int = msgspec.field(default=0, name="seat")  # in a member's environment, that member's number

    @property
    def address(self) -> Path:
        return Path(self.folder, "supervisor")

    @property
    def mark(self) -> int:
        """The run and the member as one number, which fits in a resource limit."""
        return self.token * SLOTS + self.slot

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def new_token() -> int:
    return MARK_PREFIX << 40 | int.from_bytes(os.urandom(5))


def decode_run(text: str | None) -> Run | None:
    try:
        return msgspec.json.decode(text or "", type=Run)
    except (msgspec.DecodeError, UnicodeError):
        return None


def own_mark() -> int | None:
    """The mark that this process inherited, if a member started it."""
    run = decode_run(os.environ.get(RUN_VARIABLE))
    if run:
        return run.mark
    if hasattr(resource, "prlimit"):  # only Linux has it
        return as_mark(resource.getrlimit(MARK_LIMIT)[0])
    return None


def as_mark(limit: int) -> int | None:
    """The value of a resource limit, if it is one of our marks."""
    token = limit // SLOTS
    if token >> 40 == MARK_PREFIX:
        return limit
    return None


def this_host() -> str:
    """The machine and the pid namespace, since a process id means nothing outside them."""
    namespace = ""
    if os.path.exists("/proc/self/ns/pid"):
        namespace = os.readlink("/proc/self/ns/pid")
    return f"{os.uname().nodename}#{namespace}"
