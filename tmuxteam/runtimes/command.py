"""Any program as a member. It reads its mail and claims its tasks itself, through the command line or MCP."""

from tmuxteam.base.runs import Run
from tmuxteam.base.specs import Role, TeamConfig
from tmuxteam.runtimes.booting import locate
from tmuxteam.runtimes.interface import Env, ProcessSpec, Runtime, Settling
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team


class CommandRuntime(Runtime):
    settling = Settling(seconds=0.04, processor_seconds=0.5)

    def check(self, member: Member, role: Role, config: TeamConfig, env: Env) -> list[str]:
        # On resume the program is looked for as it starts, so one that is gone does not keep the others down.
        if not member.joined_at and member.command[0] != "tmuxteam":  # which is put on its PATH if need be
            locate(member.command[0], member.cwd, env)
        return []

    def command(self, team: Team, run: Run, member: Member, env: Env) -> ProcessSpec:
        return ProcessSpec(member.command, env)


RUNTIME = CommandRuntime()
