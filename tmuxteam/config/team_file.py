"""Team files: a team that can be committed, in TOML."""

import shlex
import tomllib
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.specs import Hook, MemberSpec, PlannedTask, Policy, TeamOptions
from tmuxteam.base.terms import MODE_NAMES, Mode, check_name
from tmuxteam.base.traits import AGENT_RUNTIMES, RUNTIMES
from tmuxteam.config.places import Source
from tmuxteam.config.settings import HOOK_EVENTS, choose, read_rules

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
S = TypeVar("S", bound=Struct)


class _Rules(Struct):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class _File(TeamOptions, rename=None):
    permissions: dict[str, Any] = {}
    hooks: dict[str, Any] = {}
    members: list[dict[str, Any]] = []
    tasks: list[dict[str, Any]] = []


class TeamFile(Struct):
    options: TeamOptions = field(default_factory=TeamOptions)
    members: list[MemberSpec] = []
    tasks: list[PlannedTask] = []  # each after those that it depends on
    policy: Policy = field(default_factory=Policy)
    powers: list[str] = []  # what it would do that needs the user's trust
    path: Path | None = None


def read_team_file(given: str, cwd: Path) -> TeamFile:
    path = PRESETS.get(given) or cwd / paths.expand_home(given)
    if not path.is_file():
        raise TeamError(f"There is no team file {given}.{nearest(given, PRESETS)} Presets: {', '.join(PRESETS)}.")
    source = Source(path)
    if not source.text.strip():
        raise TeamError(f"{path} is empty. `tmuxteam spawn -f review --print` prints one to start from.")
    try:
        file = _table(source, _stripped(tomllib.loads(source.text)), _File)
    except tomllib.TOMLDecodeError as error:
        raise TeamError(f"{path}: not valid TOML: {error}.") from None
    if file.runtime:
        choose(source, "runtime", file.runtime, AGENT_RUNTIMES)
    if file.permission_mode:
        choose(source, "permission_mode", file.permission_mode, MODE_NAMES)
    if file.permission_mode == Mode.BYPASS:
        problem = f"a file cannot turn on {Mode.BYPASS}. Pass --permission-mode {Mode.BYPASS}."
        raise source.error(problem, "permission_mode")
    team = TeamFile(file, _members(source, file), _tasks(source, file), _policy(source, file, cwd), path=path)
    team.powers = _powers(team, cwd)
    return team


def _powers(team: TeamFile, cwd: Path) -> list[str]:
    powers = [f"run {shlex.join(spec.command)}" for spec in team.members if spec.command]
    setups = [team.options.setup, *(spec.setup for spec in team.members)]
    powers += [f"set up worktrees with {setup}" for setup in dict.fromkeys(setups) if setup]
    if team.options.check:
        powers.append(f"check merges with {team.options.check}")
    powers += [f"run the {hook.event} hook {hook.command}" for hook in team.policy.hooks]
    powers += [f"allow {rule}" for rule in team.policy.allow]
    if team.options.permission_mode == Mode.ACCEPT_EDITS:
        powers.append("accept edits unasked")
    folders = [(cwd / spec.folder).resolve() for spec in team.members if spec.folder]
    powers += [f"work in {folder}" for folder in folders if not folder.is_relative_to(paths.project_of(cwd))]
    return powers


def _stripped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.strip(): _stripped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_stripped(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def _table(source: Source, data: dict[str, Any], kind: type[S], *landmarks: str) -> S:
    """Keys are the struct's fields as Python spells them. Only a person or the lead gives a member its own mode."""
    keys = dict(zip(kind.__struct_fields__, kind.__struct_encode_fields__, strict=True))
    keys.pop("mode", None)
    for key in data:
        if key not in keys:
            problem = f"unknown key {key!r}.{nearest(key, keys)} Keys here: {', '.join(keys)}."
            raise source.error(problem, *landmarks, key)
    return source.convert({keys[key]: value for key, value in data.items()}, kind, *landmarks)


def _row(table: str, index: int) -> list[str]:
    return [f"[[{table}]]"] * (index + 1)


def _members(source: Source, file: _File) -> list[MemberSpec]:
    members: dict[str, MemberSpec] = {}
    for index, data in enumerate(file.members):
        place = _row("members", index)
        if isinstance(data.get("command"), str):
            try:
                data["command"] = shlex.split(data["command"])
            except ValueError as error:
                raise source.error(str(error), *place, "command") from None
        spec = _table(source, data, MemberSpec, *place)
        try:
            _check_member(spec)
        except TeamError as error:
            raise source.error(str(error), *place) from None
        if members.setdefault(spec.name.lower(), spec) is not spec:
            raise source.error(f"two members are named {spec.name}.", *place)
    return list(members.values())


def _check_member(spec: MemberSpec) -> None:
    check_name(spec.name, "member")
    if spec.folder:
        spec.folder = str(paths.expand_home(spec.folder))
    if not spec.runtime:
        return
    if spec.runtime not in RUNTIMES or RUNTIMES[spec.runtime].is_agent == bool(spec.command):
        runtimes = " or ".join(AGENT_RUNTIMES)
        raise TeamError(f"a member has either a command, or the runtime {runtimes}.{nearest(spec.runtime, RUNTIMES)}")


def _policy(source: Source, file: _File, cwd: Path) -> Policy:
    rules = _table(source, file.permissions, _Rules, "permissions")
    allow, ask, deny = (read_rules(source, given, cwd) for given in (rules.allow, rules.ask, rules.deny))
    policy = Policy(allow, ask, deny)
    for event, given in file.hooks.items():
        if event not in HOOK_EVENTS:
            raise source.error(f"unknown hook {event!r}.{nearest(event, HOOK_EVENTS)}", "hooks", event)
        if isinstance(given, str):
            given = [given]
        commands = source.convert(given, list[str], "hooks", event)
        policy.hooks += [Hook(event, command) for command in commands]
    return policy


def _tasks(source: Source, file: _File) -> list[PlannedTask]:
    tasks: dict[str, PlannedTask] = {}
    for index, data in enumerate(file.tasks):
        task = _table(source, data, PlannedTask, *_row("tasks", index))
        if tasks.setdefault(task.name, task) is not task:
            raise source.error(f"two tasks are named {task.name!r}.", *_row("tasks", index), "name")
        task.subject = task.subject or task.name
    members = [member["name"] for member in file.members]
    for index, task in enumerate(tasks.values()):
        for name in task.after:
            if name not in tasks:
                raise source.error(f"no task is named {name!r}.{nearest(name, tasks)}", *_row("tasks", index), "after")
        if task.owner and task.owner not in members:
            problem = f"no member is named {task.owner!r}.{nearest(task.owner, members)}"
            raise source.error(problem, *_row("tasks", index), "owner")
    try:
        order = TopologicalSorter({name: task.after for name, task in tasks.items()}).static_order()
        return [tasks[name] for name in order]
    except CycleError as error:
        cycle = error.args[1]
        place = _row("tasks", list(tasks).index(cycle[0]))
        raise source.error(f"these tasks wait for each other: {' -> '.join(cycle)}.", *place, "after") from None
