import click

from tmuxteam.base.terms import MODE_NAMES
from tmuxteam.cli import options, output


@click.command("mode")
@click.argument("name", shell_complete=options.members)
@click.argument("mode", metavar="MODE", type=click.Choice(list(MODE_NAMES)))
@options.acting
def command(name: str, mode: str, team_name: str | None, as_name: str | None) -> None:
    """Change one member's permission mode.

    MODE is default, acceptEdits, plan, dontAsk or bypassPermissions. It holds from the member's next tool call.

    \b
    Example:
      tmuxteam mode alice acceptEdits
    """
    from pathlib import Path

    from tmuxteam.base.errors import TeamError
    from tmuxteam.base.terms import Runtime
    from tmuxteam.cli import lookup
    from tmuxteam.config.settings import load_settings

    lookup.must_be_a_person("change a permission mode", as_name)
    team = lookup.find_team(team_name)
    notes = load_settings(Path(team.config.cwd), team.config.trusted).check_mode(mode, name)
    with team.edit_member(name) as member:
        if member.runtime != Runtime.API:
            hint = " Press Shift+Tab in its pane." if member.runtime == Runtime.CLAUDE else ""
            raise TeamError(f"{member.name} runs on the {member.runtime} runtime, whose mode is its own.{hint}")
        member.mode, member.plan_mode_required = MODE_NAMES[mode], False
    output.note(f"{member.name} is now in {member.mode} mode.", *notes)
