"""The task board, with a file for each task. `blockedBy` holds the dependencies, and `blocks` mirrors it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from tmuxteam.base.errors import Damaged, TeamError
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.specs import Record
from tmuxteam.base.terms import MAX_TASKS


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"


class Task(Record):
    id: Annotated[str, Meta(pattern=r"^[0-9]{1,9}$")]
    subject: str
    description: str = ""
    status: Status = Status.PENDING
    owner: str | None = None
    blocks: list[str] = []
    blocked_by: list[str] = []
    metadata: dict[str, Any] = {}

    @property
    def ours(self) -> dict[str, Any]:
        """What tmuxteam notes about the task, beside the metadata that members set."""
        notes: dict[str, Any] = self.metadata.setdefault("tmuxteam", {"version": 1})
        return notes


class Board:
    """Reading needs no lock. Hold `lock()` from the check of a rule to the write that depends on it."""

    def __init__(self, folder: Path, private: Path) -> None:
        self.folder = folder
        self._lock = private / "board.lock"
        self._index = private / "board-index.json"

    def lock(self) -> AbstractContextManager[None]:
        return locked(self._lock)

    def numbers(self) -> list[int]:
        if not self.folder.is_dir():
            return []
        stems = (name.removesuffix(".json") for name in os.listdir(self.folder) if name.endswith(".json"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def find(self, task_id: str | int) -> Task | None:
        return load(f"{self.folder}/{task_id}.json", Task)

    def get(self, task_id: str) -> Task:
        number = task_id.strip().removeprefix("#")
        task = None
        if number.isdecimal() and len(number) < 12:
            task = self.find(int(number))
        if task is None:
            raise TeamError(f"There is no task {task_id[:40]!r}. List the tasks to see their ids.")
        return task

    def all(self) -> list[Task]:
        return list(self._find_each(self.numbers()))

    def _find_each(self, ids: Iterable[str | int]) -> Iterator[Task]:
        for task_id in ids:
            task = self.find(task_id)
            if task:
                yield task

    def unfinished(self) -> Iterator[Task]:
        """The uncompleted tasks. Those that have an owner come first."""
        index = self._read_index()
        for owner in sorted(index, reverse=True):
            yield from self._indexed_tasks(owner, index[owner])

    def open(self, owner: str | None, skip_damaged: bool = False) -> Iterator[Task]:
        """The uncompleted tasks of one owner, or of none, in order and without reading all the others."""
        return self._indexed_tasks(owner or "", self._read_index().get(owner or "", 0), skip_damaged)

    def _indexed_tasks(self, key: str, bits: int, skip_damaged: bool = False) -> Iterator[Task]:
        while bits:
            lowest = bits & -bits
            bits ^= lowest
            try:
                task = self.find(lowest.bit_length() - 1)
            except Damaged:
                if skip_damaged:
                    continue
                raise
            if task and _index_key(task) == key:
                yield task

    def is_ready(self, task: Task) -> bool:
        return task.status == Status.PENDING and not self.blockers(task)

    def blockers(self, task: Task) -> list[str]:
        """The dependencies that are not completed yet."""
        return [other.id for other in self._find_each(task.blocked_by) if other.status != Status.COMPLETED]

    def reserve_id(self) -> str:
        numbers = self.numbers()
        if len(numbers) >= MAX_TASKS:
            raise TeamError(f"The board is at its limit of {MAX_TASKS:,} tasks. Remove some first.")
        highest = self.folder / ".highwatermark"
        number = max([load(highest, int) or 0, *numbers[-1:]]) + 1
        save(highest, number)
        return str(number)

    def save(self, task: Task) -> None:
        # A bit is set before the write and cleared after it, so no crash can hide an open task.
        index = self._read_index()
        bit = 1 << int(task.id)
        key = _index_key(task)
        if key is not None and not index.get(key, 0) & bit:
            index[key] = index.get(key, 0) | bit
            self._write_index(index)
        save(self.folder / f"{task.id}.json", task)
        stale = [other for other, bits in index.items() if other != key and bits & bit]
        for other in stale:
            index[other] &= ~bit
        if stale:
            with suppress(OSError):  # a stale bit costs only one needless read
                self._write_index(index)

    def mirror(self, task: Task, before: Iterable[str] = ()) -> None:
        """Bring `blocks` in line after a change to a task's dependencies."""
        for blocker in self._find_each(set(task.blocked_by) ^ set(before)):
            blocker.blocks = [other for other in blocker.blocks if other != task.id]
            if blocker.id in task.blocked_by:
                blocker.blocks.append(task.id)
            self.save(blocker)

    def remove(self, task: Task) -> None:
        (self.folder / f"{task.id}.json").unlink()
        for dependant in self._find_each(task.blocks):
            dependant.blocked_by = [other for other in dependant.blocked_by if other != task.id]
            self.save(dependant)
        self.mirror(Task(task.id, task.subject), task.blocked_by)

    def upstream(self, ids: Iterable[str]) -> set[str]:
        """These tasks and all that they depend on, however indirectly."""
        found = set()
        queue = list(ids)
        while queue:
            task_id = queue.pop()
            if task_id in found:
                continue
            found.add(task_id)
            task = self.find(task_id)
            if task:
                queue += task.blocked_by
        return found

    def _read_index(self) -> dict[str, int]:
        """For each owner, a bit for every open task that it may have. A lost index is rebuilt from the tasks."""
        with suppress(Damaged, ValueError):
            stored = load(self._index, dict[str, str])
            if stored is not None:
                return {owner: int(bits, 16) for owner, bits in stored.items()}
        index: dict[str, int] = {}
        for task in self.all():
            key = _index_key(task)
            if key is not None:
                index[key] = index.get(key, 0) | 1 << int(task.id)
        return index

    def _write_index(self, index: dict[str, int]) -> None:
        save(self._index, {owner: hex(bits) for owner, bits in index.items()})


def waiting_on(tasks: list[Task]) -> dict[str, list[str]]:
    """`Board.blockers` for a whole board that has been read."""
    unfinished = {task.id for task in tasks if task.status != Status.COMPLETED}
    return {task.id: [other for other in task.blocked_by if other in unfinished] for task in tasks}


def _index_key(task: Task) -> str | None:
    """The index lists an open task under its owner, or under "" if it has none. It omits a completed task."""
    if task.status == Status.COMPLETED:
        return None
    return task.owner or ""
