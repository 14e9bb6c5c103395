"""Read, Write and Edit, which never overwrite what this member has not seen."""

import hashlib
import os
from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.text import clip, printable
from tmuxteam.permissions.policy import Access
from tmuxteam.store.events import Event
from tmuxteam.tools.base import Tool, Workspace
from tmuxteam.tools.team import about

READ_CHARACTERS = 60_000
LINE_CHARACTERS = 2000
DIFF_LINES = 20_000
BOM = "\ufeff"


class Read(Tool, rename=None):
    """Read a text file, with line numbers."""

    file_path: str
    offset: Annotated[int, about("The first line")] = 1
    limit: Annotated[int, about("How many lines; 2000 by default")] = 2000

    def need(self) -> Access:
        return Access("Read", "read", self.file_path)

    def run(self, workspace: Workspace) -> str:
        path = _regular(workspace.path(self.file_path))
        with path.open("rb") as file:
            if b"\0" in file.read(8192):
                raise TeamError(f"{self.file_path} is binary.")
            file.seek(0)
            workspace.seen[path] = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            shown: list[str] = []
            size = 0
            for number, raw in islice(enumerate(file, 1), max(self.offset - 1, 0), None):
                if size > READ_CHARACTERS or len(shown) >= self.limit:
                    shown.append(f"[There is more. Go on with offset {number}.]")
                    break
                line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
                shown.append(f"{number}\t{line[:LINE_CHARACTERS]}{' […]' if len(line) > LINE_CHARACTERS else ''}")
                size += len(shown[-1])
        return "\n".join(shown) or "[No lines there.]"


class _Change(Tool, rename=None):
    file_path: str

    def need(self) -> Access:
        return Access(type(self).__name__, "edit", self.file_path)

    def apply(self, before: str | None) -> str:
        raise NotImplementedError

    def as_response(self, result: str, workspace: Workspace) -> object:
        return {"filePath": str(workspace.path(self.file_path)), "success": True}

    def preview(self, workspace: Workspace) -> str:
        path = workspace.path(self.file_path)
        before = _current(workspace, path)
        return _diff(before or "", self.apply(before), workspace.show(path))

    def run(self, workspace: Workspace) -> str:
        path, team = workspace.path(self.file_path), workspace.actor.team
        with locked(team.folder / "edits.lock"):
            before = _current(workspace, path)
            after = self.apply(before)
            data = after.encode(errors="surrogateescape")
            _replace(path, data)
            workspace.seen[path] = hashlib.sha256(data).hexdigest()
            save(_signature(workspace, path), [workspace.actor.name, workspace.seen[path]])
        name = workspace.show(path)
        workspace.events.append(
            Event(workspace.actor.name, "edit", name, clip(_diff(before or "", after, name), 20_000))
        )
        return f"{'Created' if before is None else 'Changed'} {name}."


class Write(_Change, rename=None):
    """Create a file, or replace one that you have read."""

    content: str

    def apply(self, before: str | None) -> str:
        mark = BOM if before and before.startswith(BOM) else ""
        return mark + _with_endings_of(before or "", self.content.removeprefix(mark))


class Edit(_Change, rename=None):
    """Replace exact text in a file that you have read. old_string must occur once, unless replace_all is set."""

    old_string: str
    new_string: str
    replace_all: bool = False

    def apply(self, before: str | None) -> str:
        if before is None or not self.old_string:
            raise TeamError("Edit needs an existing file and an old_string. Use Write for a new file.")
        old, new = (_with_endings_of(before, text) for text in (self.old_string, self.new_string))
        if old not in before:  # in a file with mixed endings, this part may have the other kind
            other = "\n" if "\r\n" in old else "\r\n"
            old, new = (text.replace("\r\n", "\n").replace("\n", other) for text in (old, new))
        if (found := before.count(old)) == 0:
            raise TeamError("old_string is not in the file. Read it again and copy the text exactly.")
        if found > 1 and not self.replace_all:
            raise TeamError(f"old_string occurs {found} times. Add lines around it, or set replace_all.")
        return before.replace(old, new)


def _regular(path: Path) -> Path:
    if not path.is_file():
        raise TeamError(
            f"{path} {'is not a regular file' if path.exists() else 'does not exist'}. Find files with Glob."
        )
    return path


def _signature(workspace: Workspace, path: Path) -> Path:
    """Where the team notes who last wrote a file."""
    return workspace.actor.team.folder / "edits" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _current(workspace: Workspace, path: Path) -> str | None:
    if not path.exists():
        return None
    data = _regular(path).read_bytes()
    if (digest := hashlib.sha256(data).hexdigest()) != workspace.seen.get(path):
        name, signed = load(_signature(workspace, path), tuple[str, str]) or ("", "")
        who = name if signed == digest else "a command or a person"
        if path in workspace.seen:
            raise TeamError(f"{workspace.show(path)} was changed by {who} since you read it. Read it again first.")
        by = f", and was last changed by {name}" if signed == digest else ""
        raise TeamError(f"{workspace.show(path)} exists{by}. Read it before you change it.")
    return data.decode(errors="surrogateescape")


def _with_endings_of(model: str, text: str) -> str:
    mostly_crlf = model.count("\r\n") * 2 > model.count("\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if mostly_crlf else text


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tmuxteam-{os.getpid()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode)
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _diff(before: str, after: str, name: str) -> str:
    import difflib

    old, new = (printable(text).removesuffix("\n").split("\n") if text else [] for text in (before, after))
    # difflib is quadratic on long files, so it sees only the part that differs.
    start = max(_shared(old, new) - 2, 0)
    end = max(_shared(old[start:][::-1], new[start:][::-1]) - 2, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) + len(new) > DIFF_LINES:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
    return "\n".join([f"@@ {name}:{start + 1}", *("@@" if line.startswith("@@") else line for line in lines)])
