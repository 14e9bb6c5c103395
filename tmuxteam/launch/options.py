"""Merging a team's options: flags override a team file, which overrides settings."""

from msgspec.structs import asdict, replace

from tmuxteam.base.specs import MemberOptions, MemberSpec, TeamOptions
from tmuxteam.base.terms import LEAD


class Flags(TeamOptions, rename=None):
    """The options of `spawn` and `resume`: those that a file can also give, and these."""

    team: str | None = None
    file: str | None = None
    teammates: list[MemberSpec] = []
    command: list[str] = []
    allow: tuple[str, ...] = ()
    teammate_mode: str | None = None
    socket_name: str | None = None
    socket_path: str | None = None
    unattended: bool = False


def merge(*layers: TeamOptions) -> TeamOptions:
    """For each option, the last layer that gives it wins."""
    merged = TeamOptions()
    for layer in layers:
        for name in TeamOptions.__struct_fields__:
            value = getattr(layer, name)
            if value not in (None, ""):
                setattr(merged, name, value)
    return merged


def member_options(options: MemberOptions) -> dict[str, object]:
    """Only those of its fields that can be set for each member."""
    return {name: value for name, value in asdict(options).items() if name in MemberOptions.__struct_fields__}


def overridden(spec: MemberSpec, flags: Flags) -> MemberSpec:
    """A team file's member under the flags, which override the file at every level."""
    if flags.setup:
        spec = replace(spec, setup="")  # so that the team's holds
    if spec.command:
        return spec
    given = member_options(flags) | {"runtime": flags.runtime}
    if spec.name != LEAD:
        given["model"] = flags.teammate_model
    return replace(spec, **{name: value for name, value in given.items() if value})
