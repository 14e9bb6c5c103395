"""The one check of members against options and settings, for `spawn`, `add`, `resume` and `mode` alike."""

from collections.abc import Iterable

from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.base.terms import Display
from tmuxteam.config.rules import Rule
from tmuxteam.config.settings import Settings
from tmuxteam.launch.resolve import ResolvedMember
from tmuxteam.permissions.policy import matches, names_tool
from tmuxteam.runtimes.interface import Env, runtime_named
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team
from tmuxteam.worktrees.creation import check_possible
from tmuxteam.worktrees.hook_paths import misdirected_gates


def validate(config: TeamConfig, members: list[ResolvedMember], settings: Settings, env: Env | None) -> list[str]:
    """Raise at the first thing that cannot hold, or return what the user should know.

    `env` is what the members are to start with, or None if nobody is about to start.
    """
    notes = []
    for each in members:
        _check_mode(each.member, settings)
        if env is None:
            continue
        if not each.optional:
            check_role(each.role, config)
        notes += _check_traits(each.member, config)
        notes += runtime_named(each.member.runtime).check(each.member, each.role, config, env)
        if each.role.has_hooks:
            notes.append(f"The hooks of the role {each.role.name} are not run. Put them in settings or a team file.")
    apart = [each for each in members if each.worktree]
    if apart and env is not None:
        folders = [each.member.cwd for each in apart]
        notes += check_possible(config.project, folders, all(each.setup for each in apart), env)
        notes += misdirected_gates(config.policy.hooks, config.project)
    return list(dict.fromkeys(notes))


def as_resolved(team: Team, members: Iterable[Member]) -> list[ResolvedMember]:
    """Members that are on the roster already, in the form that `validate` takes."""
    return [ResolvedMember(member, team.role(member.name)) for member in members]


def _check_mode(member: Member, settings: Settings) -> None:
    try:
        settings.check_mode(member.mode, member.name)
    except TeamError as error:
        advice = "`tmuxteam mode --all default` takes the team out of it."
        raise TeamError(f"{member.name} would run in {member.mode} mode. {error} {advice}") from None


def check_role(role: Role, config: TeamConfig) -> None:
    """A rule that names a role holds whoever starts it. One on the whole Agent tool binds only models, at the gate."""
    if not role.name:
        return
    for rule in map(Rule.parse, config.policy.deny):
        if rule.spec and names_tool(rule.tool, "Agent") and matches(rule.spec, role.name):
            raise TeamError(f"The role {role.name} cannot be started: the rule {rule} denies it.")


def _check_traits(member: Member, config: TeamConfig) -> list[str]:
    traits = member.traits
    runs_on = f"{member.name} runs on the {member.runtime} runtime"
    if traits.needs_pane and config.display == Display.IN_PROCESS:
        raise TeamError(f"{runs_on}, which needs a pane. Use --teammate-mode tmux.")
    if traits.metered or not (config.budget or config.max_tokens):
        return []
    if traits.is_agent:
        raise TeamError(f"{runs_on}, which makes its own model calls, so --budget and --max-tokens cannot hold for it.")
    return [f"{member.name} is a command: what it spends is not counted."]
