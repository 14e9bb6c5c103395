"""Where a path lies for one member: in its folders, under a rule's pattern, or in what no agent should edit."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tmuxteam.base import paths
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GUARDED_NAMES = {".git", ".claude", ".claude.json", ".mcp.json"}
GUARDED_TEXT = re.compile(r"(?i)(?<![\w.])\.(git|claude|mcp\.json)(?![\w-])|TMUXTEAM_HOME|CLAUDE_CONFIG_DIR")
# Mentions that change nothing: leaving a folder out of a search, and running a skill's script.
HARMLESS_TEXT = re.compile(r"--exclude(-dir)?[= ]\.\w+(?= |$)|[\w/.~-]*\.claude/skills/(?!\S*\.\.)[\w/.-]+")


class PathPolicy:
    def __init__(self, team: Team, member: Member) -> None:
        self.cwd = Path(member.cwd)
        self._project = Path(team.config.project)
        self._checkout = Path(member.worktree.path) if member.worktree else self._project
        self._bases = {self.cwd, self._checkout, self._project, Path(team.config.cwd)}
        self._writable = [self._checkout, self.cwd, *map(Path, team.config.policy.folders)]
        skills = paths.claude_home() / "skills"
        self._readable = [*self._writable, self._project, paths.worktrees(team.root, team.name), skills]
        self._state = [team.root / name for name in ("teams", "tasks", "tmuxteam")] + [paths.runtime_base()]

    def real(self, target: str) -> Path:
        return Path(os.path.realpath(self.cwd / os.path.expanduser(target.replace("\0", ""))))

    def is_readable(self, target: str) -> bool:
        return _inside(self.real(target), self._readable)

    def is_writable(self, target: str) -> bool:
        return _inside(self.real(target), self._writable)

    def allowed_by(self, spec: str, target: str) -> bool:
        """A path is allowed only by where its links lead."""
        return self._covers(spec, self.real(target), self.cwd, fold=False)

    def barred_by(self, spec: str, target: str) -> bool:
        """A path is barred by any of its names, in any case, from any folder that the rule could mean."""
        return any(
            self._covers(spec, path, base, fold=True) for path in self._spellings(target) for base in self._bases
        )

    def is_guarded(self, target: str) -> bool:
        return any(map(self._is_guarded, self._spellings(target)))

    def names_guarded(self, command: str, arguments: Iterable[str]) -> bool:
        """Whether a command could reach what is guarded, for all that its text tells."""
        text = HARMLESS_TEXT.sub("", command.replace(str(self._checkout), ""))
        excused = "\n".join(found[0] for found in HARMLESS_TEXT.finditer(command))
        suspects = (word for word in arguments if word not in excused)
        return bool(GUARDED_TEXT.search(text)) or any(map(self.is_guarded, suspects))

    def _spellings(self, target: str) -> set[Path]:
        return {self.real(target), Path(os.path.normpath(self.cwd / os.path.expanduser(target)))}

    def _is_guarded(self, path: Path) -> bool:
        home, within = paths.claude_home(), path.is_relative_to(self._checkout)
        parts = path.relative_to(self._checkout).parts if within else path.parts
        in_home = path.is_relative_to(home) and not (within and home in self._checkout.parents)
        return in_home or _inside(path, self._state) or any(part.lower() in GUARDED_NAMES for part in parts)

    def _covers(self, spec: str, path: Path, base: Path, fold: bool) -> bool:
        if spec.startswith("//"):
            base, pattern = Path("/"), spec[1:]
        elif spec.startswith("~/"):
            base, pattern = Path.home().resolve(), spec[1:]
        else:
            pattern = spec[1:] if spec.startswith("./") else spec
            while pattern.startswith("../"):
                base, pattern = base.parent, pattern[3:] if pattern[3:].startswith("../") else pattern[2:]
        # A file in a worktree is also judged as the same file of the project.
        twin = [self._project / path.relative_to(self._checkout)] if path.is_relative_to(self._checkout) else []
        names = [str(each.relative_to(base)) for each in (path, *twin) if each.is_relative_to(base)]
        names += [f"{name}/" for name in names if os.path.isdir(path)]
        case = str.lower if fold else str
        return any(_gitignore(case(pattern)).match_file(case(name)) for name in names)


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


@cache
def _gitignore(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([re.sub("^([#!])", r"\\\1", pattern)])
