"""Read Claude Code's settings files, and merge them in its order."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.specs import Policy, Record
from tmuxteam.base.terms import MODE_NAMES, Display, Mode
from tmuxteam.config.hook_settings import HOOK_EVENTS, MatcherGroup, read_hooks
from tmuxteam.config.places import Source, choose, read_rules

__all__ = ["HOOK_EVENTS", "MANAGED", "Settings", "choose", "load_settings", "project_files", "read_rules"]

if sys.platform == "darwin":
    MANAGED = Path("/Library/Application Support/ClaudeCode/managed-settings.json")
else:
    MANAGED = Path("/etc/claude-code/managed-settings.json")


class _Permissions(Record):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    additional_directories: list[str] = []
    default_mode: str | None = None
    disable_bypass_permissions_mode: str | None = None


class _File(Record):
    permissions: _Permissions = field(default_factory=_Permissions)
    hooks: dict[str, list[MatcherGroup]] = {}
    env: dict[str, str | int | float | bool] = {}
    model: str | None = None
    teammate_mode: str | None = None
    cleanup_period_days: Annotated[float, Meta(ge=0)] | None = None
    disable_all_hooks: bool | None = None
    allow_managed_hooks_only: bool = False
    disabled_mcpjson_servers: list[str] = []


class Settings(Struct):
    policy: Policy = field(default_factory=Policy)
    env: dict[str, str] = {}
    model: str | None = None
    mode: str | None = None  # as written, so that `auto` can be told from `default`
    display: Display | None = None
    keep_days: float = 30
    bypass_disabled: bool = False
    hooks_disabled: bool = False
    notes: list[str] = []

    def check_mode(self, name: str, whom: str) -> list[str]:
        """Refuse a mode that the settings turn off. Returns what the user should know about the mode."""
        if name == Mode.BYPASS:
            if self.bypass_disabled:
                raise TeamError(f"Your settings disable {Mode.BYPASS} (permissions.disableBypassPermissionsMode).")
            return [f"{name} covers {whom}: edits and commands run unasked."]
        if name == "auto":
            return ["Permission mode auto runs as default: edits and commands ask first."]
        return []


def project_files(cwd: Path) -> list[Path]:
    """The project's own settings files, weakest first."""
    folders = [folder / ".claude" for folder in dict.fromkeys([paths.project_of(cwd), cwd])]
    files = [folder / name for name in ("settings.json", "settings.local.json") for folder in folders]
    return [file for file in files if file.is_file() and file != paths.claude_home() / "settings.json"]


def load_settings(cwd: Path | None = None, trusted: bool = False) -> Settings:
    """The settings that hold in a folder. With no folder, no project's settings are read."""
    settings = Settings()
    _merge(settings, paths.claude_home() / "settings.json", paths.claude_home())
    if cwd:
        for file in project_files(cwd):
            _merge(settings, file, file.parent.parent, trusted=trusted, from_project=True)
    unmanaged_hooks = len(settings.policy.hooks)
    managed = _merge(settings, MANAGED, MANAGED.parent)
    if managed.disable_all_hooks:
        settings.policy.hooks = []
    elif settings.hooks_disabled or managed.allow_managed_hooks_only:
        del settings.policy.hooks[:unmanaged_hooks]  # only an administrator can turn off the managed ones
    return settings


def _merge(settings: Settings, path: Path, anchor: Path, trusted: bool = True, from_project: bool = False) -> _File:
    """Add one file to the settings, and return its content. Its relative paths start at `anchor`."""
    if not path.exists():
        return _File()
    source = Source(path)
    data = source.json()
    file = source.convert(data, _File)
    _check_spelling(source, data)
    allow = read_rules(source, file.permissions.allow, anchor)
    ask = read_rules(source, file.permissions.ask, anchor)
    deny = read_rules(source, file.permissions.deny, anchor)
    deny += [f"mcp__{server}" for server in file.disabled_mcpjson_servers]
    settings.policy += Policy(ask=ask, deny=deny)  # these only narrow, so they need no trust
    if trusted:
        folders = _read_folders(source, file.permissions.additional_directories, anchor)
        hooks = read_hooks(source, file.hooks, anchor, settings.notes)
        settings.policy += Policy(allow=allow, folders=folders, hooks=hooks)
        settings.env |= _read_env(source, file)
        _merge_options(settings, source, file, from_project)
    return file


def _merge_options(settings: Settings, source: Source, file: _File, from_project: bool) -> None:
    if file.model and file.model.strip():
        settings.model = file.model.strip()
    if file.permissions.disable_bypass_permissions_mode == "disable":
        settings.bypass_disabled = True
    if file.disable_all_hooks is not None:
        settings.hooks_disabled = file.disable_all_hooks
    if file.cleanup_period_days is not None and not from_project:  # it expires the teams of every project
        settings.keep_days = file.cleanup_period_days
    if file.teammate_mode:
        settings.display = Display(choose(source, "teammateMode", file.teammate_mode, Display))
    if file.permissions.default_mode:
        mode = choose(source, "defaultMode", file.permissions.default_mode, MODE_NAMES)
        if mode == Mode.BYPASS and from_project:
            settings.notes.append(f"{source.path} asks for {mode}, which only a flag or your own settings can turn on.")
        else:
            settings.mode = mode


def _read_folders(source: Source, written: list[str], anchor: Path) -> list[str]:
    folders = []
    for folder in written:
        try:
            path = paths.expand_home(folder.strip())
        except TeamError as error:
            raise source.error(str(error), "additionalDirectories", _as_written(folder)) from None
        folders.append(str(paths.real_path(anchor / path)))
    return folders


def _read_env(source: Source, file: _File) -> dict[str, str]:
    env = {}
    for name, value in file.env.items():
        text = str(value)
        if isinstance(value, bool):
            text = text.lower()
        if not name or "=" in name or "\0" in name + text:
            problem = f"{name!r} cannot be set: a variable needs a name without '=', and holds no NUL character."
            raise source.error(problem, "env", _as_written(name))
        env[name] = text
    return env


def _as_written(text: str) -> str:
    """How a string most likely stands in a JSON file, to search for it."""
    return json.dumps(text, ensure_ascii=False)


def _check_spelling(source: Source, data: dict[str, Any]) -> None:
    """Claude Code has many keys that mean nothing here, so only one that could hide a deny rule is an error."""
    for key, value in data.items():
        holds_rules = key != "permissions" and isinstance(value, dict) and "deny" in value
        if key == "deny" or (holds_rules and nearest(key, ["permissions"])):
            raise source.error(f'deny rules belong in "permissions", so those under {key!r} would be lost.', key)
    for key in data.get("permissions", {}):
        if key in ("deny", "ask"):
            continue
        hint = nearest(key, ["deny", "ask"])
        if hint:
            raise source.error(f"{key!r} is not a list of rules.{hint}", "permissions", key)
