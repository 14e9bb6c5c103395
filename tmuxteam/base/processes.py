"""Finding, watching and ending processes, without ever mistaking a reused id."""

import math
import os
import select
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import MARK_LIMIT, RUN_VARIABLE, Proc, Run, as_mark, decode_run

TERM_SECONDS = 2
KILL_SECONDS = 5


def _identity(process: psutil.Process) -> Proc:
    # On Linux the start is kept as time since boot, so setting the clock cannot make a live process look dead.
    return Proc(process.pid, round(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0), 2))


def identify(pid: int) -> Proc | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        # A killed process shows as a zombie while its other threads are still on their way out.
        if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
            return _identity(process)
    return None


def alive(proc: Proc | None) -> bool:
    return proc is not None and identify(proc.pid) == proc


def send_signal(proc: Proc, number: int) -> None:
    if alive(proc):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(proc.pid, number)


def any_busy(procs: Iterable[Proc], for_less_than: float = math.inf) -> bool:
    """Whether one of them, or a child, is using the processor or the disk, with under so many seconds of it."""
    pids = {proc.pid for proc in procs}
    return any(
        process.info["status"] in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        and (process.pid in pids or process.info["ppid"] in pids)
        and sum((process.info["cpu_times"] or ())[:4]) < for_less_than
        for process in psutil.process_iter(["ppid", "status", "cpu_times"])
    )


def await_exit(proc: Proc) -> None:
    """Block, at no cost, until the process is over."""
    with suppress(OSError, AttributeError):  # Linux: unlike psutil's wait, this does not need the parent to reap it
        handle = os.pidfd_open(proc.pid)
        if alive(proc):
            select.select([handle], [], [])
        os.close(handle)
    while alive(proc):
        with suppress(psutil.Error):
            psutil.Process(proc.pid).wait(1)


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.004)
    return True


class Seen(NamedTuple):
    proc: Proc
    parent: int
    name: str
    mark: int | None
    run: Run | None


def _look(process: psutil.Process) -> Seen | None:
    with suppress(psutil.Error), process.oneshot():
        if process.uids().real != os.getuid() or process.status() == psutil.STATUS_ZOMBIE:
            return None
        run = mark = None
        with suppress(psutil.AccessDenied, OSError):
            run = decode_run(process.environ().get(RUN_VARIABLE))
            mark = run.mark if run else None
        if mark is None and psutil.LINUX:
            with suppress(psutil.AccessDenied):
                mark = as_mark(process.rlimit(MARK_LIMIT)[0])
        return Seen(_identity(process), process.ppid(), process.name(), mark, run)
    return None


class ProcessTable:
    """This user's processes at one moment."""

    def __init__(self) -> None:
        self.seen: dict[int, Seen] = {}
        self._children: dict[int, list[int]] = defaultdict(list)
        for pid in psutil.pids():
            with suppress(psutil.Error):
                if seen := _look(psutil.Process(pid)):
                    self.seen[pid] = seen
                    self._children[seen.parent].append(pid)
        # A tmux server is the user's even if a member started it, and so is each pane that inherits its mark.
        self._servers = {pid for pid, seen in self.seen.items() if self._is_server(seen)}
        self._inherited = {
            pid
            for server in self._servers
            if self.seen[server].mark
            for pid in self._below([server])
            if self.seen[pid].mark == self.seen[server].mark
        }

    @staticmethod
    def _is_server(seen: Seen) -> bool:
        return seen.name == "tmux: server" or (seen.name == "tmux" and seen.parent == 1)

    def _below(self, pids: Iterable[int]) -> set[int]:
        found, queue = set(), list(pids)
        while queue:
            if (pid := queue.pop()) not in found:
                found.add(pid)
                queue += (child for child in self._children[pid] if child not in self._servers)
        return found

    def family(self, heads: Iterable[Proc | None], marks: range = range(0)) -> set[Proc]:
        """These processes, those that bear one of the marks, and all their descendants."""
        roots = [head.pid for head in heads if head and head.pid in self.seen and self.seen[head.pid].proc == head]
        roots += [pid for pid, seen in self.seen.items() if seen.mark and seen.mark in marks]
        spared = self._servers | self._inherited | {os.getpid()}
        return {self.seen[pid].proc for pid in self._below(set(roots) - spared) - spared}


def end_family(heads: Iterable[Proc | None], marks: range = range(0)) -> None:
    """TERM, then KILL, until a fresh look finds nothing: a process may fork while it is being ended."""
    family = ProcessTable().family(heads, marks)
    for proc in family:
        send_signal(proc, signal.SIGTERM)
        send_signal(proc, signal.SIGCONT)
    wait_for(lambda: not any(map(alive, family)), TERM_SECONDS)
    deadline = time.monotonic() + KILL_SECONDS
    while family and (family := ProcessTable().family(family, marks)):
        if time.monotonic() > deadline:
            raise TeamError(f"These processes outlive SIGKILL: {', '.join(str(proc.pid) for proc in family)}.")
        for proc in family:
            send_signal(proc, signal.SIGKILL)
        wait_for(lambda: not any(map(alive, family)), 0.2)
