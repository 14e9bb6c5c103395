from pathlib import Path

import click

from tmuxteam.base.errors import TeamError, nearest
from tmuxteam.base.terms import MODE_NAMES
from tmuxteam.cli import lookup, options, output
from tmuxteam.config.settings import load_settings
from tmuxteam.launch.validate import as_resolved, validate
from tmuxteam.recovery.health import current_members
from tmuxteam.store.roster import Member


@options.completer
def _names_then_modes(ctx: click.Context, typed: str) -> options.Choices:
    if ctx.params.get("words") or ctx.params.get("everyone"):
        return [(name, "") for name in MODE_NAMES]
    return [(member.name, member.state) for member in lookup.find_team(ctx.params.get("team_name")).roster().members]


@click.command("mode")
@click.argument("words", nargs=-1, metavar="[NAME] MODE", shell_complete=_names_then_modes)
@click.option("--all", "everyone", is_flag=True, help="Change it for every agent, and for those that join later.")
@options.acting
def command(words: tuple[str, ...], everyone: bool, team_name: str | None, as_name: str | None) -> None:
    """Change the permission mode of one member, or of all.

    MODE is default, acceptEdits, plan, dontAsk or bypassPermissions. It holds from the member's next tool call.

    \b
    Examples:
      tmuxteam mode alice acceptEdits
      tmuxteam mode --all default
    """
    if len(words) != (1 if everyone else 2):
        raise click.UsageError("Give NAME and MODE, or --all and MODE.")
    given = words[-1]
    if given not in MODE_NAMES:
        raise click.UsageError(f"MODE is one of {', '.join(MODE_NAMES)}, not {given!r}.{nearest(given, MODE_NAMES)}")
    lookup.must_be_a_person("change a permission mode", as_name)
    team = lookup.find_team(team_name, ended_too=True)
    config = team.config
    settings = load_settings(Path(config.cwd), config.trusted)
    if everyone:
        whom = "everyone"
        members = [member for member in current_members(team) if member.traits.is_agent]
    else:
        whom = team.roster().get(words[0]).name
        members = [member for member in current_members(team) if member.name == whom]
    notes = settings.check_mode(given, whom)
    mode = MODE_NAMES[given]
    for member in members:
        member.mode = mode
    notes += validate(config, as_resolved(team, members), settings, env=None)
    with team.edit_roster() as roster:
        for member in members:
            _check_can_change(member)
            roster.get(member.name).mode = mode
            if not everyone:  # a change for all must not pass for the approval of every plan
                roster.get(member.name).plan_mode_required = False
    if everyone:
        config.mode = mode
        team.save_config(config)
    for member in members:
        team.wake(member.name)  # the new mode may refuse a call that waits for an answer
    output.note(f"{whom} is now in {mode} mode.", *notes)


def _check_can_change(member: Member) -> None:
    traits = member.traits
    problem = f"{member.name} runs on the {member.runtime} runtime, whose mode is its own."
    if not traits.is_agent:
        raise TeamError(problem)
    if not traits.follows_mode and not member.state.gone:
        raise TeamError(f"{problem} Change it in its pane, or stop it first.")
