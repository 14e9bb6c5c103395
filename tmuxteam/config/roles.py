"""Read roles, which are Claude Code's subagent definitions."""

import re
from collections.abc import Container
from pathlib import Path
from typing import Any, get_args

from tmuxteam.base import paths
from tmuxteam.base.errors import EXPECTED, TeamError, explain, nearest
from tmuxteam.base.specs import Effort, Role
from tmuxteam.base.terms import COLORS, MODE_NAMES
from tmuxteam.config.front_matter import read_front_matter
from tmuxteam.config.rules import Rule

GENERAL = "general-purpose"  # Claude Code's name for no role
EFFORTS = get_args(Effort)


def claude_folders(cwd: Path) -> list[Path]:
    """Each `.claude` from here up to the repository's root, then the user's: strongest first."""
    project = paths.project_of(cwd)
    above = [folder / ".claude" for folder in (cwd, *cwd.parents) if folder.is_relative_to(project)]
    return list(dict.fromkeys([*above, paths.claude_home()]))


class Roles:
    def __init__(self, cwd: Path) -> None:
        self.by_name: dict[str, Role] = {}
        self.warnings: list[str] = []
        self._broken: dict[str, str] = {}
        for folder in claude_folders(cwd):
            for path in sorted((folder / "agents").rglob("*.md")):
                try:
                    role = read_role(path)
                except EXPECTED as error:
                    self.warnings.append(f"Role not loaded: {explain(error)}")
                    self._broken[path.stem] = explain(error)
                    continue
                # A broken role must not be replaced by a weaker one of its name, which may allow more.
                if role and role.name not in self._broken:
                    self.by_name.setdefault(role.name, role)

    def get(self, name: str) -> Role:
        if name in self.by_name:
            return self.by_name[name]
        if name == GENERAL:
            return Role()
        if name in self._broken:
            raise TeamError(f"The role {name} is broken: {self._broken[name]}")
        known = ", ".join(self.by_name) or "none; they live in .claude/agents/"
        problem = f"There is no role {name!r}.{nearest(name, self.by_name)} Roles: {known}."
        raise TeamError(" ".join([problem, *self.warnings]))


def read_role(path: Path) -> Role | None:
    parsed = read_front_matter(path)
    if not parsed:
        if path.stem.upper() == "README":
            return None
        raise TeamError(f"{path}: it does not start with '---' front matter.")
    fields, body = parsed
    try:
        return _role(fields, body, path)
    except TeamError as error:
        raise TeamError(f"{path}: {error}") from None


def _role(fields: dict[str, Any], body: str, path: Path) -> Role:
    name = _text_field(fields, "name")
    if not name:
        raise TeamError("it has no name.")
    for key in fields.keys() - {"tools", "disallowedtools"}:
        if key == "allowedtools" or (key[0] in "td" and nearest(key, ["tools", "disallowedtools"])):
            raise TeamError(f"{key!r} looks like a limit on tools, but the keys are 'tools' and 'disallowedTools'.")
    max_turns = _text_field(fields, "maxturns")
    if max_turns and not max_turns.isdecimal():
        raise TeamError("maxTurns must be a whole number.")
    tools: list[str] | None = _tools(fields.get("tools", "*"))
    if tools == ["*"]:
        tools = None
    color = _text_field(fields, "color")
    return Role(
        name=name,
        description=str(fields.get("description", "")).strip(),
        path=str(path),
        body=body,
        tools=tools,
        disallowed_tools=_tools(fields.get("disallowedtools", "")),
        model=_text_field(fields, "model") or None,
        mode=MODE_NAMES.get(_text_field(fields, "permissionmode", MODE_NAMES)),
        max_turns=int(max_turns or 0) or None,
        effort=_text_field(fields, "effort", EFFORTS) or None,
        worktree=_text_field(fields, "isolation", ["worktree"]) == "worktree",
        has_hooks="hooks" in fields,
        color=color if color in COLORS else None,
    )


def _text_field(fields: dict[str, Any], key: str, valid: Container[str] | None = None) -> str:
    value = fields.get(key, "")
    if not isinstance(value, str) or (value and valid and value.strip() not in valid):
        raise TeamError(f"{key} cannot be {value!r}.")
    return value.strip()


def _tools(value: object) -> list[str]:
    if isinstance(value, str):
        value = re.findall(r"[^,\s(]+(?:\s*\([^)]*\)?)?", value)
    if not isinstance(value, list):
        raise TeamError("tools must be a list of names.")
    return [str(Rule.parse(str(item).strip("\"' "))) for item in value]
