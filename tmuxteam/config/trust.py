"""The folders whose own settings, hooks, MCP servers and team files the user has agreed to run."""

from pathlib import Path
from typing import Literal

from tmuxteam.base import paths
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.specs import Record


class Trusted(Record):
    folders: list[str] = []
    version: Literal[1] = 1


def _file() -> Path:
    return paths.root() / "tmuxteam" / "trusted.json"


def _trusted_folders() -> list[str]:
    return (load(_file(), Trusted) or Trusted()).folders


def is_trusted(folder: Path) -> bool:
    """Trust is for one folder, so a repository that is cloned inside it does not inherit it."""
    return str(folder) in _trusted_folders()


def remember(folder: Path) -> None:
    paths.make_private(_file().parent)
    with locked(_file().with_suffix(".lock")):
        save(_file(), Trusted(sorted({*_trusted_folders(), str(folder)})))
