"""Find, watch and end processes, without ever mistaking a reused id for the process that had it."""

import math
import os
import select
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import psutil

from tmuxteam.base.errors import TeamError
from tmuxteam.base.runs import MARK_LIMIT, RUN_VARIABLE, Proc, Run, as_mark, decode_run

TERM_SECONDS = 2
KILL_SECONDS = 5


def _identity(process: psutil.Process) -> Proc:
    start = process.create_time()
    if psutil.LINUX:
        start -= psutil.boot_time()  # so that setting the clock cannot make a live process look dead
    return Proc(process.pid, round(start, 2))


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
    """Whether one of them, or a child, is using the processor or the disk.

    A process that has already used `for_less_than` seconds of processor time does not count.
    """
    pids = {proc.pid for proc in procs}
    for process in psutil.process_iter(["ppid", "status", "cpu_times"]):
        related = process.pid in pids or process.info["ppid"] in pids
        busy = process.info["status"] in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if related and busy and sum((process.info["cpu_times"] or ())[:4]) < for_less_than:
            return True
    return False


def await_exit(proc: Proc) -> None:
    """Block until the process has exited."""
    # Only Linux has pidfds. Unlike psutil's wait, they need no polling, and no parent that reaps the process.
    with suppress(OSError, AttributeError):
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


class ProcessInfo(NamedTuple):
    proc: Proc
    parent: int
    name: str
    mark: int | None
    run: Run | None


def _inspect(process: psutil.Process) -> ProcessInfo | None:
    with suppress(psutil.Error), process.oneshot():
        if process.uids().real != os.getuid() or process.status() == psutil.STATUS_ZOMBIE:
            return None
        run = None
        mark = None
        with suppress(psutil.AccessDenied, OSError):
            run = decode_run(process.environ().get(RUN_VARIABLE))
        if run:
            mark = run.mark
        elif psutil.LINUX:
            with suppress(psutil.AccessDenied):
                mark = as_mark(process.rlimit(MARK_LIMIT)[0])
        return ProcessInfo(_identity(process), process.ppid(), process.name(), mark, run)
    return None


def _is_tmux_server(info: ProcessInfo) -> bool:
    return info.name == "tmux: server" or (info.name == "tmux" and info.parent == 1)


class ProcessTable:
    """This user's processes at one moment."""

    def __init__(self) -> None:
        self.seen: dict[int, ProcessInfo] = {}
        self._children: dict[int, list[int]] = defaultdict(list)
        for pid in psutil.pids():
            with suppress(psutil.Error):
                info = _inspect(psutil.Process(pid))
                if info:
                    self.seen[pid] = info
                    self._children[info.parent].append(pid)
        # A tmux server is the user's even if a member started it, and so is each pane that inherits its mark.
        self._servers = {pid for pid, info in self.seen.items() if _is_tmux_server(info)}
        self._inherited: set[int] = set()
        for server in self._servers:
            mark = self.seen[server].mark
            if mark:
                self._inherited |= {pid for pid in self._with_descendants([server]) if self.seen[pid].mark == mark}

    def _with_descendants(self, pids: Iterable[int]) -> set[int]:
        found = set()
        queue = list(pids)
        while queue:
            pid = queue.pop()
            if pid not in found:
                found.add(pid)
                queue += (child for child in self._children[pid] if child not in self._servers)
        return found

    def family(self, heads: Iterable[Proc | None], marks: range = range(0)) -> set[Proc]:
        """These processes, those that have one of the marks, and all their descendants."""
        roots = {head.pid for head in heads if head and head.pid in self.seen and self.seen[head.pid].proc == head}
        roots |= {pid for pid, info in self.seen.items() if info.mark and info.mark in marks}
        spared = self._servers | self._inherited | {os.getpid()}
        return {self.seen[pid].proc for pid in self._with_descendants(roots - spared) - spared}


def end_family(heads: Iterable[Proc | None], marks: range = range(0)) -> None:
    """Send TERM, and then KILL until a new scan finds nothing, since a process may fork while it is being ended."""
    family = ProcessTable().family(heads, marks)
    for proc in family:
        send_signal(proc, signal.SIGTERM)
        send_signal(proc, signal.SIGCONT)
    wait_for(partial(_all_gone, family), TERM_SECONDS)
    deadline = time.monotonic() + KILL_SECONDS
    while family:
        family = ProcessTable().family(family, marks)
        if not family:
            return
        if time.monotonic() > deadline:
            raise TeamError(f"These processes outlive SIGKILL: {', '.join(str(proc.pid) for proc in family)}.")
        for proc in family:
            send_signal(proc, signal.SIGKILL)
        wait_for(partial(_all_gone, family), 0.2)


def _all_gone(procs: Iterable[Proc]) -> bool:
    return not any(alive(proc) for proc in procs)
