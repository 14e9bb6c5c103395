"""What a project tells every agent that works in it: CLAUDE.md files, skills and MCP servers."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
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
        folders = [*reversed(self.cwd.parents), self.cwd]
        files = [paths.claude_home() / "CLAUDE.md", *(folder / name for folder in folders for name in MEMORY_FILES)]
        seen: set[Path] = set()
        return "\n\n".join(part for file in files for part in self._with_imports(file, file, seen, 0))

    def _with_imports(self, path: Path, origin: Path, seen: set[Path], depth: int) -> Iterator[str]:
        if not os.path.isfile(path) or (real := path.resolve()) in seen or not self._may_read(real, origin):
            return
        seen.add(real)
        try:
            text = read_text(real)
        except EXPECTED as error:
            self.warnings.append(f"Not loaded: {explain(error)}")
            return
        # A relative name keeps the prompt, and so its cache, the same in every worktree.
        name = path.relative_to(self.project) if path.is_relative_to(self.project) else path
        yield f'<instructions file="{name}">\n{text.strip()}\n</instructions>'
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        for target in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", prose) if depth < IMPORT_DEPTH else []:
            yield from self._with_imports(real.parent / os.path.expanduser(target), origin, seen, depth + 1)

    def _may_read(self, real: Path, origin: Path) -> bool:
        """A cloned repository must not send the user's other files to the model, by an import or a link."""
        foreign = origin.is_relative_to(self.project) and not origin.is_relative_to(paths.claude_home())
        if foreign and not self.trusted and not real.is_relative_to(self.project):
            self.warnings.append(f"Not loaded: {origin} points at {real}, outside a project that is not trusted.")
            return False
        return True

    def skills(self) -> dict[str, SkillFile]:
        found: dict[str, SkillFile] = {}
        for folder in claude_folders(self.cwd):
            for path in sorted(folder.glob("skills/*/SKILL.md")):
                if not self._may_read(path.resolve(), path):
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
    with suppress(FileNotFoundError):
        source = Source(project / ".mcp.json")
        return source.convert(source.json(), _McpFile).mcp_servers
    return {}


def expand(text: str) -> str:
    """Fill in `${VAR}` and `${VAR:-default}`."""

    def value(found: re.Match[str]) -> str:
        if (result := os.environ.get(found[1], found[2])) is None:
            raise TeamError(f"the variable {found[1]} is not set")
        return str(result)

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)
