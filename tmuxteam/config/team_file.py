"""Team files: a team that can be committed, in TOML."""

import shlex
import tomllib
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from tmuxteam.base import paths
from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.specs import Hook, MemberSpec, PlannedTask, Policy
from tmuxteam.base.terms import MODE_NAMES, Mode, Runtime, check_name
from tmuxteam.config.places import Source
from tmuxteam.config.settings import HOOK_EVENTS, choose, read_rules

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
S = TypeVar("S", bound=Struct)


class _Member(Struct):
    name: str
    role: str | None = None
    prompt: str = ""
    runtime: Runtime | None = None
    command: str | list[str] = ""
    model: str | None = None
    folder: str | None = None
    plan: bool = False
    worktree: bool = False


class _Rules(Struct):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class Options(Struct):
    """The top of a team file. Each key has a flag that overrides it."""

    goal: str | None = None
    lead: bool = True
    runtime: Literal["api", "claude"] | None = None
    model: str | None = None
    teammate_model: str | None = None
    permission_mode: str | None = None
    plan: bool = False
    worktrees: bool = False
    budget: Annotated[float, Meta(gt=0)] | None = None
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    layout: Literal["tiled", "windows"] | None = None


class _File(Options):
    permissions: dict[str, Any] = {}
    hooks: dict[str, Any] = {}
    members: list[dict[str, Any]] = []
    tasks: list[dict[str, Any]] = []


class TeamFile(Struct):
    options: Options = field(default_factory=Options)
    wishes: list[MemberSpec] = []
    tasks: list[PlannedTask] = []  # each after those that it depends on
    policy: Policy = field(default_factory=Policy)
    powers: list[str] = []  # what it would do that needs the user's trust
    path: Path | None = None


def read_team_file(given: str, cwd: Path) -> TeamFile:
    path = PRESETS.get(given) or cwd / Path(given).expanduser()
    if not path.is_file():
        raise TeamError(f"There is no team file {given}.{nearest(given, PRESETS)} Presets: {', '.join(PRESETS)}.")
    if not (source := Source(path)).text.strip():
        raise TeamError(f"{path} is empty. `tmuxteam spawn -f review --print` prints one to start from.")
    try:
        file = _table(source, _stripped(tomllib.loads(source.text)), _File)
    except tomllib.TOMLDecodeError as error:
        raise TeamError(f"{path}: not valid TOML: {error}.") from None
    mode = file.permission_mode and choose(source, "permission_mode", file.permission_mode, MODE_NAMES)
    if mode == Mode.BYPASS:
        raise source.error(f"a file cannot turn on {mode}. Pass --permission-mode {mode}.", "permission_mode")
    wishes = _wishes(source, file)
    policy = _policy(source, file, cwd)
    powers = [f"run {shlex.join(wish.command)}" for wish in wishes if wish.command]
    powers += [f"run the {hook.event} hook {hook.command}" for hook in policy.hooks]
    powers += [f"allow {rule}" for rule in policy.allow]
    powers += ["accept edits unasked"] if mode == Mode.ACCEPT_EDITS else []
    folders = [(cwd / Path(wish.folder).expanduser()).resolve() for wish in wishes if wish.folder]
    powers += [f"work in {folder}" for folder in folders if not folder.is_relative_to(paths.project_of(cwd))]
    return TeamFile(file, wishes, _tasks(source, file), policy, powers, path)


def _stripped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.strip(): _stripped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_stripped(item) for item in value]
    return value.strip() if isinstance(value, str) else value


def _table(source: Source, data: dict[str, Any], kind: type[S], *landmarks: str) -> S:
    valid = kind.__struct_fields__
    for key in data:
        if key not in valid:
            problem = f"unknown key {key!r}.{nearest(key, valid)} Keys here: {', '.join(valid)}."
            raise source.error(problem, *landmarks, key)
    return source.convert(data, kind, *landmarks)


def _row(table: str, index: int) -> list[str]:
    return [f"[[{table}]]"] * (index + 1)


def _wishes(source: Source, file: _File) -> list[MemberSpec]:
    wishes: dict[str, MemberSpec] = {}
    for index, data in enumerate(file.members):
        member = _table(source, data, _Member, *_row("members", index))
        try:
            command = shlex.split(member.command) if isinstance(member.command, str) else member.command
            if check_name(member.name, "member").lower() in wishes:
                raise TeamError(f"two members are named {member.name}.")
            if member.runtime and (member.runtime == Runtime.COMMAND) != bool(command):
                raise TeamError("a member has either a command, or the runtime api or claude.")
        except (TeamError, ValueError) as error:
            raise source.error(str(error), *_row("members", index)) from None
        member.command = command
        wishes[member.name.lower()] = MemberSpec(**asdict(member))
    return list(wishes.values())


def _policy(source: Source, file: _File, cwd: Path) -> Policy:
    rules = _table(source, file.permissions, _Rules, "permissions")
    allow, ask, deny = (read_rules(source, given, cwd) for given in (rules.allow, rules.ask, rules.deny))
    policy = Policy(allow, ask, deny)
    for event, given in file.hooks.items():
        if event not in HOOK_EVENTS:
            raise source.error(f"unknown hook {event!r}.{nearest(event, HOOK_EVENTS)}", "hooks", event)
        commands = source.convert([given] if isinstance(given, str) else given, list[str], "hooks", event)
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
