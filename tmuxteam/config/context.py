"""What a project tells every agent that works in it: CLAUDE.md files, skills and MCP servers."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tmuxteam.base import paths
from tmuxteam.base.errors import EXPECTED, TeamError, explain
from tmuxteam.base.files import read_text
from tmuxteam.base.specs import Record
from tmuxteam.config.front_matter import read_front_matter
from tmuxteam.config.places import Source
from tmuxteam.config.roles import claude_folders

IMPORT_DEPTH = 4
MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


class SkillFile(NamedTuple):
    description: str
    path: Path
    body: str


class Context:
    def __init__(self, cwd: Path, trusted: bool) -> None:
        self.cwd = cwd
        self.project = paths.project_of(cwd)
        self.trusted = trusted
        self.warnings: list[str] = []

    def instructions(self) -> str:
        """The user's CLAUDE.md, then each folder's from the root down, with the files that they import."""
        files = [paths.claude_home() / "CLAUDE.md"]
        for folder in [*reversed(self.cwd.parents), self.cwd]:
            files += [folder / name for name in MEMORY_FILES]
        seen: set[Path] = set()
        parts: list[str] = []
        for file in files:
            parts += self._with_imports(file, file, seen, 0)
        return "\n\n".join(parts)

    def _with_imports(self, path: Path, origin: Path, seen: set[Path], depth: int) -> Iterator[str]:
        if not os.path.isfile(path):
            return
        real = paths.real_path(path)
        if real in seen or not self._may_read(real, origin):
            return
        seen.add(real)
        try:
            text = read_text(real)
        except EXPECTED as error:
            self.warnings.append(f"Not loaded: {explain(error)}")
            return
        name = path
        if path.is_relative_to(self.project):
            # A relative name keeps the prompt, and so its cache, the same in every worktree.
            name = path.relative_to(self.project)
        yield f'<instructions file="{name}">\n{text.strip()}\n</instructions>'
        if depth < IMPORT_DEPTH:
            for target in _imports(text):
                yield from self._with_imports(real.parent / target, origin, seen, depth + 1)

    def _may_read(self, real: Path, origin: Path) -> bool:
        """A cloned repository must not send the user's other files to the model, by an import or a link."""
        from_project = origin.is_relative_to(self.project) and not origin.is_relative_to(paths.claude_home())
        if from_project and not self.trusted and not real.is_relative_to(self.project):
            self.warnings.append(f"Not loaded: {origin} points at {real}, outside a project that is not trusted.")
            return False
        return True

    def skills(self) -> dict[str, SkillFile]:
        found: dict[str, SkillFile] = {}
        for folder in claude_folders(self.cwd):
            for path in sorted(folder.glob("skills/*/SKILL.md")):
                if not self._may_read(paths.real_path(path), path):
                    continue
                try:
                    fields, body = read_front_matter(path) or ({}, read_text(path))
                except EXPECTED as error:
                    self.warnings.append(f"Skill not loaded: {explain(error)}")
                    continue
                if fields.get("disablemodelinvocation") != "true":
                    skill = SkillFile(str(fields.get("description", "")), path, body)
                    found.setdefault(str(fields.get("name") or path.parent.name), skill)
        return found


def _imports(text: str) -> Iterator[Path]:
    """The paths that a CLAUDE.md names with `@`, outside its code."""
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for word in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", prose):
        try:
            yield paths.expand_home(word)
        except TeamError:
            continue  # a word that names no file is prose


class McpServer(Record):
    type: str = "stdio"
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


class _McpFile(Record):
    mcp_servers: dict[str, McpServer] = {}


def mcp_servers(project: Path) -> dict[str, McpServer]:
    try:
        source = Source(project / ".mcp.json")
    except FileNotFoundError:
        return {}
    return source.convert(source.json(), _McpFile).mcp_servers


def expand(text: str) -> str:
    """Fill in `${VAR}` and `${VAR:-default}`."""
    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", _value_of_variable, text)


def _value_of_variable(found: re.Match[str]) -> str:
    name, default = found.groups()
    value = os.environ.get(name, default)
    if value is None:
        raise TeamError(f"the variable {name} is not set")
    return str(value)
