"""Reading what Claude Code writes about a session. The formats are undocumented, so whatever is odd is skipped."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tmuxteam.base import paths
from tmuxteam.base.errors import Damaged
from tmuxteam.base.files import load
from tmuxteam.base.terms import State
from tmuxteam.config.settings import MANAGED, project_files

STATES = {"idle": State.IDLE, "busy": State.WORKING, "waiting": State.WAITING}
RELOAD_SECONDS = 2.5  # Claude Code reads a settings file again a little over a second after its last change


def transcript_of(session_id: str) -> Path | None:
    return next(paths.claude_home().glob(f"projects/*/{session_id}.jsonl"), None)


def state_of(pid: int) -> State | None:
    """No hook fires when a person says no to a dialog or presses Escape, but this file shows it."""
    with suppress(Damaged, OSError):
        record = load(paths.claude_home() / "sessions" / f"{pid}.json", dict[str, Any]) or {}
        return STATES.get(str(record.get("status")))
    return None


def await_settings_reload(cwd: Path) -> None:
    """Nothing that it writes shows the reload, so this waits until every settings file is old enough."""
    for path in [paths.claude_home() / "settings.json", *project_files(cwd), MANAGED]:
        with suppress(FileNotFoundError):
            age = time.time() - path.stat().st_mtime
            if 0 <= age < RELOAD_SECONDS:
                time.sleep(RELOAD_SECONDS - age)


class _Message(msgspec.Struct):
    id: str = ""
    model: str = ""
    usage: dict[str, Any] = {}
    content: list[dict[str, Any]] | str = []


class LogEntry(msgspec.Struct, rename="camel"):
    type: str = ""
    tool_use_result: Any = None
    message: _Message = msgspec.field(default_factory=_Message)

    @property
    def is_interruption(self) -> bool:
        """Whether a person has ended the turn, with Escape or by saying no. No hook fires for that."""
        if self.type != "user" or isinstance(self.message.content, str):
            return False
        return any(str(block.get("text")).startswith("[Request interrupted by user") for block in self.message.content)

    @property
    def changed_file(self) -> str | None:
        result = self.tool_use_result
        if isinstance(result, dict) and "structuredPatch" in result:
            return result.get("filePath")
        return None


class SessionLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0

    def news(self) -> Iterator[tuple[LogEntry, bytes]]:
        """The lines written since the last look, each also as it stands in the file."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for raw in file:
                if not raw.endswith(b"\n"):
                    return
                self._offset += len(raw)
                with suppress(msgspec.DecodeError):
                    yield msgspec.json.decode(raw, type=LogEntry), raw
