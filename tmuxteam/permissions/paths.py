"""Where a path lies for one member: in its folders, under a rule's pattern, or in what no agent should edit."""

import os
from pathlib import Path

from tmuxteam.base import paths
from tmuxteam.permissions.path_patterns import PathPattern, is_inside
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

GUARDED_NAMES = {".git", ".claude", ".claude.json", ".mcp.json"}


class PathPolicy:
    def __init__(self, team: Team, member: Member) -> None:
        self.cwd = Path(member.cwd)
        self.project = team.config.project
        self.checkout = self.project
        self._run_by_git = []
        if member.worktree:
            self.checkout = member.worktree.path
            self._run_by_git = [f"{self.checkout}/{path}".lower() for path in member.worktree.guarded]
        self._worktrees = [str(folder) for folder in paths.worktree_folders(team.root, team.name)]
        self._claude_home = str(paths.claude_home())
        self._bases = {member.cwd, self.checkout, self.project, team.config.cwd}
        self._writable = [self.checkout, member.cwd, *team.config.policy.folders]
        self._working = [*self._writable, self.project, *self._worktrees]
        long_mail = os.path.realpath(team.file_of(member.name, "long-mail"))
        self._readable = [*self._working, f"{self._claude_home}/skills", long_mail]
        self._state = [str(team.root / name) for name in ("teams", "tasks", "tmuxteam")]
        self._state.append(str(paths.runtime_base()))
        self._barring_patterns: dict[str, PathPattern] = {}

    def real(self, target: str) -> Path:
        return Path(os.path.realpath(self._absolute(target)))

    def is_readable(self, target: str) -> bool:
        return self._is_in(target, self._readable)

    def is_writable(self, target: str) -> bool:
        return self._is_in(target, self._writable)

    def is_team_writable(self, target: str) -> bool:
        """Whether this member or another could have put a file there."""
        return self._is_in(target, self._working)

    def is_root(self, folder: str) -> bool:
        """Whether a folder is the project, a member's worktree or an additional directory."""
        if folder == str(self.cwd):  # A member's folder may be anywhere in the project.
            return folder in (self.project, self.checkout) or not is_inside(folder, self.checkout)
        return folder in self._working or os.path.dirname(folder) in self._worktrees

    def is_guarded(self, target: str) -> bool:
        return any(self._is_guarded(path) for path in self._spellings(target))

    def allowed_by(self, spec: str, target: str) -> bool:
        """A path is allowed only by where its links lead."""
        pattern = PathPattern(spec, [str(self.cwd)], ignore_case=False)
        return any(pattern.matches(path) for path in self._with_twin(str(self.real(target))))

    def barred_by(self, spec: str, target: str) -> bool:
        """A path is barred by any of its names, in any case, from any folder that the rule could mean."""
        return any(self.name_barred_by(spec, path) for path in self._spellings(target))

    def name_barred_by(self, spec: str, path: str) -> bool:
        """The same for an absolute path whose links do not matter, such as one in git's history."""
        pattern = self._barring_pattern(spec)
        return any(pattern.matches(each) for each in self._with_twin(path))

    def could_bar_under(self, spec: str, folder: str) -> bool:
        pattern = self._barring_pattern(spec)
        if any(is_inside(worktrees, folder) for worktrees in self._worktrees):
            return True
        return any(pattern.could_match_under(each) for each in self._with_twin(folder))

    def _barring_pattern(self, spec: str) -> PathPattern:
        if spec not in self._barring_patterns:
            self._barring_patterns[spec] = PathPattern(spec, self._bases, ignore_case=True)
        return self._barring_patterns[spec]

    def _absolute(self, target: str) -> str:
        return os.path.join(self.cwd, os.path.expanduser(target.replace("\0", "")))

    def _spellings(self, target: str) -> set[str]:
        path = self._absolute(target)
        return {os.path.realpath(path), os.path.normpath(path)}

    def _is_in(self, target: str, folders: list[str]) -> bool:
        path = os.path.realpath(self._absolute(target))
        return any(is_inside(path, folder) for folder in folders)

    def _with_twin(self, path: str) -> list[str]:
        """A file in any of the team's worktrees is also judged as the same file of the project."""
        if self.checkout != self.project and is_inside(path, self.checkout):
            return [path, self.project + path.removeprefix(self.checkout)]
        for worktrees in self._worktrees:
            if path.startswith(f"{worktrees}/"):
                _, slash, name = path.removeprefix(f"{worktrees}/").partition("/")
                return [path, self.project + slash + name]
        return [path]

    def _is_guarded(self, path: str) -> bool:
        if path.lower() in self._run_by_git or any(is_inside(path, folder) for folder in self._state):
            return True
        in_checkout = is_inside(path, self.checkout)
        # The first release kept worktrees in the Claude folder. They are the one part of it that is there to be edited.
        in_own_worktree = in_checkout and self.checkout.startswith(f"{self._claude_home}/")
        if is_inside(path, self._claude_home) and not in_own_worktree:
            return True
        if in_checkout:
            path = path.removeprefix(self.checkout)
        return not GUARDED_NAMES.isdisjoint(path.lower().split("/"))
