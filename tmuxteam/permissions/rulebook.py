"""The rules that bind one member, and what they say of a single call."""

from tmuxteam.base.specs import Policy, Role
from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import EDITORS, READERS, Rule
from tmuxteam.permissions.access import ALLOWED, GUARDED, OUTSIDE, UNLISTED, Access, Decision, Level
from tmuxteam.permissions.paths import PathPolicy
from tmuxteam.permissions.patterns import matches, names_tool

# A rule for one of these tools also covers every other way to read, or to edit.
FAMILIES = {"read": "Read", "edit": "Edit"}


class Rulebook:
    def __init__(self, policy: Policy, role: Role, paths: PathPolicy) -> None:
        self.paths = paths
        disallowed = _parsed(role.disallowed_tools)
        self.allow = _parsed(policy.allow)
        self.deny = _parsed(policy.deny) + [rule for rule in disallowed if rule.spec]
        self.barring = self.deny + _parsed(policy.ask)  # Deny rules come first, so they win.
        self.withheld = [rule for rule in disallowed if not rule.spec]
        self.role: list[Rule] | None = None  # None if the role lists no tools, and so has them all.
        if role.tools is not None:
            self.role = _parsed(role.tools)

    def verdict(self, rule: Rule, subject: str = "it") -> Decision:
        """What a deny or an ask rule says of something that it matches."""
        if rule in self.deny:
            return Decision(Level.DENY, f"the rule {rule} denies {subject}")
        return Decision(Level.ASK, f"the rule {rule} asks about {subject}")

    def barred(self, access: Access, subject: str = "it") -> Decision | None:
        for rule in self.barring:
            if self.bars(rule, access):
                return self.verdict(rule, subject)
        return None

    def bars(self, rule: Rule, access: Access) -> bool:
        if rule.spec is None or access.kind not in FAMILIES:
            return self.permits(rule, access)
        return _speaks_of(rule, access.kind) and self.paths.barred_by(rule.spec, access.target)

    def permits(self, rule: Rule, access: Access) -> bool:
        family = FAMILIES.get(access.kind)
        if rule.tool != family and not names_tool(rule.tool, access.tool):
            return False
        if rule.spec is None:
            return True
        if family:
            return self.paths.allowed_by(rule.spec, access.target)
        return matches(rule.spec, access.target)

    def path_rules(self, kind: str) -> dict[Rule, str]:
        """The deny and ask rules that bar some paths from being read, or edited, each with its pattern."""
        return {rule: rule.spec for rule in self.barring if rule.spec and _speaks_of(rule, kind)}

    def role_covers(self, access: Access) -> bool:
        return not self.role or any(self.permits(rule, access) for rule in self.role)

    def limits_reading(self) -> bool:
        """Whether reading is barred as a whole, or left to the role for some paths only."""
        whole = Rule("Read", None)
        if whole in self.barring or whole in self.withheld:
            return True
        if self.role is None or whole in self.role:
            return False
        return any(rule.tool == "Read" for rule in self.role)

    def allowance(self, access: Access, mode: Mode) -> Decision:
        """What the allow rules and the mode say of a call that nothing bars."""
        if access.kind == "read" and self.paths.is_readable(access.target):
            return ALLOWED
        rules = [rule for rule in self.allow if self.permits(rule, access)]
        if access.kind == "edit":
            return self._edit_allowance(access.target, rules, mode)
        if rules:
            return ALLOWED
        if access.kind == "read":
            return OUTSIDE
        return UNLISTED

    def _edit_allowance(self, target: str, rules: list[Rule], mode: Mode) -> Decision:
        if self.paths.is_guarded(target):
            return GUARDED
        if any(rule.spec for rule in rules):
            return ALLOWED
        if not self.paths.is_writable(target):
            return OUTSIDE
        if rules or mode == Mode.ACCEPT_EDITS:
            return ALLOWED
        return UNLISTED


def _parsed(rules: list[str]) -> list[Rule]:
    return [Rule.parse(rule) for rule in rules]


def _speaks_of(rule: Rule, kind: str) -> bool:
    """What may not be read may not be edited either."""
    return rule.tool in READERS or (kind == "edit" and rule.tool in EDITORS)
