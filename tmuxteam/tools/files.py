"""Read, Write and Edit, which never overwrite what this member has not seen."""

import hashlib
import os
import re
import shutil
from abc import abstractmethod
from itertools import islice
from pathlib import Path
from typing import Annotated, BinaryIO

from tmuxteam.base.errors import TeamError
from tmuxteam.base.files import load, locked, save
from tmuxteam.base.interrupts import interruptible
from tmuxteam.base.text import clip
from tmuxteam.permissions.policy import Access
from tmuxteam.store.events import Event
from tmuxteam.tools import file_text
from tmuxteam.tools.base import Tool, Workspace, about

READ_CHARACTERS = 60_000


class Read(Tool, rename=None):
    """Read a text file, with line numbers."""

    file_path: str
    offset: Annotated[int, about("The first line")] = 1
    limit: Annotated[int, about("How many lines; 2000 by default")] = 2000

    def access(self) -> Access:
        return Access("Read", "read", self.file_path)

    def run(self, workspace: Workspace) -> str:
        path = _regular(workspace.path(self.file_path))
        with interruptible(), path.open("rb") as file:
            if b"\0" in file.read(8192):
                raise TeamError(f"{self.file_path} is binary.")
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            lines, has_more = self._numbered_lines(file)
        is_new = workspace.seen.get(path) != digest
        if is_new and (has_more or self.offset > 1):
            workspace.partly_read.add(path)
        elif not has_more:
            workspace.partly_read.discard(path)
        workspace.seen[path] = digest
        return "\n".join(lines) or "[No lines there.]"

    def _numbered_lines(self, file: BinaryIO) -> tuple[list[str], bool]:
        """The lines to show, and whether the file goes on after them."""
        shown: list[str] = []
        size = 0
        for number, raw in islice(enumerate(file, 1), max(self.offset - 1, 0), None):
            if size > READ_CHARACTERS or len(shown) >= self.limit:
                return [*shown, f"[There is more. Go on with offset {number}.]"], True
            shown.append(f"{number}\t{file_text.as_shown(raw)}")
            size += len(shown[-1])
        return shown, False


class _Change(Tool, rename=None):
    file_path: str

    @abstractmethod
    def apply(self, before: str | None) -> str:
        """The file's new text, given its present text or None if there is no such file."""

    def current(self, workspace: Workspace, path: Path) -> str | None:
        return _current(workspace, path)

    def access(self) -> Access:
        return Access(type(self).__name__, "edit", self.file_path)

    def as_response(self, result: str, workspace: Workspace) -> object:
        return {"filePath": str(workspace.path(self.file_path)), "success": True}

    def preview(self, workspace: Workspace) -> str:
        path = workspace.path(self.file_path)
        before = self.current(workspace, path)
        return file_text.diff(before or "", self.apply(before), workspace.show(path))

    def run(self, workspace: Workspace) -> str:
        actor = workspace.actor
        path = workspace.path(self.file_path)
        with locked(actor.team.folder / "edits.lock"):
            before = self.current(workspace, path)
            after = self.apply(before)
            data = after.encode(errors="surrogateescape")
            _store(path, data)
            workspace.seen[path] = hashlib.sha256(data).hexdigest()
            save(_signature(workspace, path), [actor.name, workspace.seen[path]])
        name = workspace.show(path)
        workspace.events.append(
            Event(actor.name, "edit", name, clip(file_text.diff(before or "", after, name), 20_000))
        )
        if before is None:
            return f"Created {name}."
        return f"Changed {name}."


class Write(_Change, rename=None):
    """Create a file, or replace one that you have read."""

    content: str

    def current(self, workspace: Workspace, path: Path) -> str | None:
        before = _current(workspace, path)
        if before and path in workspace.partly_read:
            workspace.partly_read.remove(path)
            raise TeamError(
                f"You have read only a part of {workspace.show(path)}, and Write would drop the rest. "
                "Use Edit, or repeat this call if you mean to replace all of it."
            )
        return before

    def apply(self, before: str | None) -> str:
        if not before:
            return self.content
        return file_text.rewritten(before, self.content)


class Edit(_Change, rename=None):
    """Replace exact text in a file that you have read. old_string must occur once, unless replace_all is set."""

    old_string: str
    new_string: str
    replace_all: bool = False

    def apply(self, before: str | None) -> str:
        if before is None or not self.old_string:
            raise TeamError("Edit needs an existing file and an old_string. Use Write for a new file.")
        file_text.check_encoding(before, self.old_string + self.new_string)
        # In a file with mixed line endings, each place may have either kind.
        replacements: dict[str, str] = {}
        for ending in file_text.line_endings(before):
            old = file_text.with_ending(self.old_string, ending)
            replacements.setdefault(old, file_text.with_ending(self.new_string, ending))
        after, found = re.subn("|".join(map(re.escape, replacements)), lambda match: replacements[match[0]], before)
        if not found:
            raise TeamError("old_string is not in the file. Read it again and copy the text exactly.")
        if found > 1 and not self.replace_all:
            raise TeamError(f"old_string occurs {found} times. Add lines around it, or set replace_all.")
        return after


def _regular(path: Path) -> Path:
    if path.is_file():
        return path
    if path.exists():
        raise TeamError(f"{path} is not a regular file. Find files with Glob.")
    raise TeamError(f"{path} does not exist. Find files with Glob.")


def _signature(workspace: Workspace, path: Path) -> Path:
    """Where the team notes who last wrote a file."""
    return workspace.actor.team.folder / "edits" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _current(workspace: Workspace, path: Path) -> str | None:
    """The file's text, if it is what this member last saw."""
    if not path.exists():
        _check_folders(workspace, path)
        return None
    data = _regular(path).read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    if digest == workspace.seen.get(path):
        return data.decode(errors="surrogateescape")
    writer, signed = load(_signature(workspace, path), tuple[str, str]) or ("", "")
    if signed != digest:
        writer = ""
    name = workspace.show(path)
    if path in workspace.seen:
        raise TeamError(f"{name} was changed by {writer or 'a command or a person'} since you read it. Read it again.")
    if writer:
        raise TeamError(f"{name} exists, and was last changed by {writer}. Read it before you change it.")
    raise TeamError(f"{name} exists. Read it before you change it.")


def _check_folders(workspace: Workspace, path: Path) -> None:
    """A new file may need new folders, but must not bring back one of the user's that was moved away."""
    config = workspace.actor.team.config
    roots = [str(workspace.cwd), config.cwd, config.project, *config.policy.folders]
    worktree = workspace.actor.as_member().worktree
    if worktree:
        roots.append(worktree.path)
    if path in workspace.seen:
        del workspace.seen[path]  # so it is refused only once: the model may then mean to make the folder again
        roots.append(str(path.parent))
    for root in roots:
        if path.is_relative_to(root) and not os.path.isdir(root):
            raise TeamError(f"The folder {root} no longer exists: it was moved or deleted. Find out where it went.")


def _store(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not os.access(path, os.W_OK):
        raise TeamError(f"{path} is read-only. Leave it, or ask the user.")
    draft = path.with_name(f".tmuxteam-{os.getpid()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copystat(path, draft)  # its mode, and on Linux its extended attributes
            file.write(data)
        os.utime(draft)
        if not path.exists() or _identity(path) == _identity(draft):
            draft.replace(path)
        else:  # a rename would split its hard links, or give it another owner
            _overwrite(path, data)
    finally:
        draft.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_nlink, status.st_uid, status.st_gid


def _overwrite(path: Path, data: bytes) -> None:
    """The file grows first, so a full disk stops the write before any old byte has changed."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))
