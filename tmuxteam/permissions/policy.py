"""Whether a tool call may run, must be asked for, or is refused.

The modules that judge a command load Bash's grammar, so they are imported only when a command comes.
"""

from contextlib import AbstractContextManager

from tmuxteam.base.specs import Policy, Role
from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import Rule
from tmuxteam.permissions.access import ALLOWED, NOT_IN_ROLE, OUTSIDE, PLANNING, UNLISTED, Access, Decision, Level
from tmuxteam.permissions.paths import PathPolicy
from tmuxteam.permissions.patterns import matches, names_tool
from tmuxteam.permissions.rulebook import Rulebook
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

__all__ = ["OUTSIDE", "UNLISTED", "Access", "Decision", "Level", "Permissions", "matches", "names_tool"]


class Permissions:
    def __init__(self, team: Team, member: Member, role: Role) -> None:
        self.paths = PathPolicy(team, member)
        self._policy = team.config.policy
        self._rules = Rulebook(self._policy, role, self.paths)

    def offers(self, tool: str) -> bool:
        """Whether the member's role lets it have a tool at all."""
        if any(names_tool(rule.tool, tool) for rule in self._rules.withheld):
            return False
        return self._rules.role is None or any(names_tool(rule.tool, tool) for rule in self._rules.role)

    def specs(self, tool: str) -> tuple[list[str | None], list[str | None]]:
        """What is allowed and what is not, for a tool that runs at the provider, where nobody can be asked."""
        allowed = [rule.spec for rule in self._rules.allow if rule.tool == tool]
        barred = [rule.spec for rule in self._rules.barring if rule.tool == tool]
        return allowed, barred

    def judge(self, access: Access, mode: Mode) -> Decision:
        if access.kind == "shell":
            from tmuxteam.permissions.commands import judge_command

            return judge_command(self._rules, access.target, mode)
        if mode == Mode.PLAN and access.kind in ("edit", "other"):
            return PLANNING
        barred = self._rules.barred(access)
        if barred:
            return barred
        if access.kind == "nothing":
            return ALLOWED
        if not self._rules.role_covers(access):
            return NOT_IN_ROLE
        if mode == Mode.BYPASS:
            return ALLOWED
        return self._rules.allowance(access, mode)

    def touches(self, rule: str, access: Access) -> bool:
        """Whether a rule speaks of a call, or could speak of any part of a command."""
        parsed = Rule.parse(rule)
        if access.kind != "shell":
            return self._rules.bars(parsed, access)
        if not names_tool(parsed.tool, access.tool):
            return False
        from tmuxteam.permissions.commands import judge_command

        only_this_rule = Rulebook(Policy(deny=[rule]), Role(), self.paths)
        return judge_command(only_this_rule, access.target, Mode.BYPASS) != ALLOWED

    def hides(self, path: str) -> bool:
        """Whether a search must leave a file out."""
        return self._rules.barred(Access("Read", "read", path)) is not None

    def environment(self, command: str) -> AbstractContextManager[dict[str, str] | None]:
        """The variables with which a command must run to be as harmless as it was judged. None means our own."""
        from tmuxteam.permissions.commands import environment_for

        # The command was allowed, so the deny and ask rules need no second look.
        return environment_for(Rulebook(Policy(allow=self._policy.allow), Role(), self.paths), command)
