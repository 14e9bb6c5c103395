import click

from tmuxteam.cli import options


@click.command("add")
@click.argument("teammate", metavar="NAME[:ROLE]", shell_complete=options.names_with_roles)
@click.argument("prompt", default="")
@options.member
@options.acting
@options.json
def command(
    teammate: str,
    prompt: str,
    runtime: str | None,
    command: list[str],
    model: str | None,
    teammate_model: str | None,
    permission_mode: str | None,
    plan: bool,
    worktrees: bool,
    team_name: str | None,
    as_name: str | None,
    as_json: bool,
) -> None:
    """Add a teammate to a running team.

    With no PROMPT it gets the team's goal. A PROMPT of - is read from standard input.

    \b
    Examples:
      tmuxteam add docs "Bring the README in line with the new flags"
      tmuxteam add audit:security-reviewer --model opus
    """
    from pathlib import Path

    from tmuxteam.base.runs import own_mark
    from tmuxteam.base.specs import MemberSpec
    from tmuxteam.base.terms import MODE_NAMES, USER, Runtime
    from tmuxteam.cli import lookup, output
    from tmuxteam.cli.status import describe_member
    from tmuxteam.config.settings import load_settings

    actor = lookup.find_actor(team_name, as_name)
    launch = actor.team.config
    if command and (lead := actor.team.roster().find(actor.name)) and not lead.command:
        lookup.must_be_a_person("add a program, which no permission mode binds", as_name)
    if permission_mode:
        output.note(*load_settings(Path(launch.cwd), launch.trusted).check_mode(permission_mode, "this teammate"))
    name, role = options.name_and_role(teammate)
    wish = MemberSpec(name, role, options.read_text(prompt), Runtime(runtime) if runtime else None, command)
    wish.model, wish.mode, wish.plan, wish.worktree = (
        model or teammate_model,
        MODE_NAMES.get(permission_mode or ""),
        plan,
        worktrees,
    )
    output.note(*actor.add(wish, may_widen=actor.name == USER and own_mark() is None))
    if as_json:
        output.print_json(describe_member(actor.team.roster().get(name), actor.team.ledger()))
