"""What has passed between the user's branches and a team's worktrees, where git's own history cannot tell."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from tmuxteam.base.files import load, locked, save
from tmuxteam.base.specs import Record


class Landing(Record):
    """One commit that `merge` made. It is recorded before it lands, and counts only while a branch holds it."""

    commit: str
    tips: dict[str, list[str]]  # the commits whose work it holds, by teammate
    taken: list[str]  # every commit whose changes it has. The tips' history can also have some that were left out
    at: float
    bridge: str = ""  # a commit on no branch, with this one's files and with it and the tips as parents

    @property
    def all_tips(self) -> list[str]:
        return [tip for tips in self.tips.values() for tip in tips]


class Landings(Record):
    landings: list[Landing] = []
    given: list[str] = []  # the user's commits that went into a worktree, besides its base
    version: Literal[1] = 1


class LandingStore:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "landings.json"

    def read(self) -> Landings:
        return load(self._path, Landings) or Landings()

    @contextmanager
    def edit(self) -> Iterator[Landings]:
        with locked(self._path.with_suffix(".lock")):
            record = self.read()
            yield record
            save(self._path, record)
