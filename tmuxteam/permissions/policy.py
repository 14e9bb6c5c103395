"""Whether a tool call may run, must be asked for, or is refused."""

import os
import re
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, NamedTuple

from tmuxteam.base.specs import Role
from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import EDITORS, READERS, Rule
from tmuxteam.permissions.paths import PathPolicy
from tmuxteam.store.roster import Member
from tmuxteam.store.team import Team

FORMER_NAMES = {"Task": "Agent", "MultiEdit": "Edit"}


class Access(NamedTuple):
    tool: str
    kind: Literal["nothing", "read", "edit", "shell", "other"]
    target: str = ""


class Level(IntEnum):
    ALLOW = 0
    UNLISTED = 1  # no rule speaks of it
    ASK = 2  # a rule says to ask, whatever the mode
    DENY = 3


class Decision(NamedTuple):
    level: Level
    reason: str = ""


ALLOWED = Decision(Level.ALLOW)
UNLISTED = Decision(Level.UNLISTED)
OUTSIDE = Decision(Level.UNLISTED, "it is outside the project")
GUARDED = Decision(Level.UNLISTED, "it touches settings, .git or the team's own state")


class Permissions:
    def __init__(self, team: Team, member: Member, role: Role) -> None:
        policy = team.config.policy
        self.paths = PathPolicy(team, member)
        self._allow, self._ask = (list(map(Rule.parse, rules)) for rules in (policy.allow, policy.ask))
        withheld = list(map(Rule.parse, role.disallowed_tools))
        self._deny = [*map(Rule.parse, policy.deny), *(rule for rule in withheld if rule.spec)]
        self._withheld = [rule for rule in withheld if not rule.spec]
        self._role = None if role.tools is None else list(map(Rule.parse, role.tools))

    def offers(self, tool: str) -> bool:
        """Whether the member's role lets it have a tool at all."""
        listed = self._role is None or any(_names(rule, tool) for rule in self._role)
        return listed and not any(_names(rule, tool) for rule in self._withheld)

    def specs(self, tool: str) -> tuple[list[str | None], list[str | None]]:
        """What is allowed and what is not, for a tool that runs at the provider, where nobody can be asked."""
        allowed, barred = (
            [rule.spec for rule in rules if rule.tool == tool] for rules in (self._allow, self._deny + self._ask)
        )
        return allowed, barred

    def judge(self, need: Access, mode: Mode) -> Decision:
        if mode == Mode.PLAN and need.kind in ("edit", "shell", "other"):
            return Decision(Level.DENY, "you are read-only until your plan is approved. Submit it with ExitPlanMode")
        decision = self._shell(need.target, mode) if need.kind == "shell" else self._single(need, mode)
        return ALLOWED if mode == Mode.BYPASS and decision.level == Level.UNLISTED else decision

    def touches(self, rule: str, need: Access) -> bool:
        """Whether a rule speaks of a call, or of any part of a command."""
        parts = [need]
        if need.kind == "shell":
            from tmuxteam.permissions.shell_grammar import analyse

            if (script := analyse(need.target)).opaque:
                return Rule.parse(rule).tool == "Bash"
            parts += [Access("Bash", "shell", " ".join(words)) for words in script.commands + script.disguised]
        return any(self._bars(Rule.parse(rule), part) for part in parts)

    def hides(self, path: str) -> bool:
        """Whether a search must leave a file out."""
        return bool(self._barred(Access("Read", "read", path)))

    def _single(self, need: Access, mode: Mode) -> Decision:
        if barred := self._barred(need):
            return barred
        if need.kind == "nothing":
            return ALLOWED
        if (
            self._role
            and not need.tool.startswith("Bash")
            and not any(self._permits(rule, need) for rule in self._role)
        ):
            return Decision(Level.DENY, "your role does not cover it")
        if need.kind == "other":
            return ALLOWED if any(self._permits(rule, need) for rule in self._allow) else UNLISTED
        rules = [rule for rule in self._allow if self._permits(rule, need)]
        if need.kind == "read":
            return ALLOWED if rules or self.paths.is_readable(need.target) else OUTSIDE
        if self.paths.is_guarded(need.target):
            return GUARDED
        if self.paths.is_writable(need.target):
            return ALLOWED if rules or mode == Mode.ACCEPT_EDITS else UNLISTED
        return ALLOWED if any(rule.spec for rule in rules) else OUTSIDE

    def _shell(self, command: str, mode: Mode) -> Decision:
        from tmuxteam.permissions.shell_grammar import analyse

        script = analyse(command)
        texts = [" ".join(words) for words in script.commands]
        moves = any(words[0] in ("cd", "pushd") for words in script.disguised)
        parts = [text for words, text in zip(script.commands, texts, strict=True) if not self._stays_inside(words)]
        needs = [Access("Bash", "shell", text) for text in (command.strip(), *texts, *map(" ".join, script.disguised))]
        arguments = {word.rpartition("=")[2] for words in script.commands for word in words[1:] if len(word) < 1000}
        files = [Access("Bash>", "edit", path) for path in script.writes] + [
            Access("Bash<", "read", path) for path in script.reads
        ]
        decisions = list(
            map(self._barred, [*needs, *files, *(Access("Bash<", "read", word) for word in arguments if word)])
        )

        def covered(rules: list[Rule]) -> bool:
            if Rule("Bash", None) in rules:
                return True
            if script.opaque or (moves and any(not os.path.isabs(need.target) for need in files)):
                return False
            return all(
                any(self._permits(rule, Access("Bash", "shell", text)) for rule in rules) for text in parts or [command]
            )

        if self._role and not covered(self._role):
            decisions.append(Decision(Level.DENY, "your role does not cover it"))
        spelt_out = Rule("Bash", command.strip()) in self._allow
        if any(map(self.paths.is_guarded, script.writes)) or (
            not spelt_out and self.paths.names_guarded(command, arguments)
        ):
            decisions.append(GUARDED)
        if not covered(self._allow):
            decisions.append(UNLISTED)
        elif Rule("Bash", None) not in self._allow:
            decisions += [self._single(need, mode) for need in files]
        elif script.opaque and any(rule.tool == "Bash" for rule in self._deny + self._ask):
            decisions.append(Decision(Level.UNLISTED, "it cannot be checked against the rules"))
        return max(filter(None, decisions), default=ALLOWED)

    def _stays_inside(self, words: list[str]) -> bool:
        """A plain `cd` within the project needs no rule of its own."""
        plain = (
            len(words) == 2 and words[0] == "cd" and re.fullmatch(r"[\w./][\w./ -]*", words[1]) and ".." not in words[1]
        )
        return bool(plain and self.paths.is_writable(words[1]))

    def _barred(self, need: Access) -> Decision | None:
        for level, rules, verb in ((Level.DENY, self._deny, "denies"), (Level.ASK, self._ask, "asks about")):
            for rule in rules:
                if self._bars(rule, need):
                    return Decision(level, f"the rule {rule} {verb} it")
        return None

    def _bars(self, rule: Rule, need: Access) -> bool:
        if need.kind not in ("read", "edit") or rule.spec is None:
            return self._permits(rule, need) and (need.tool != "Bash<" or rule.spec is not None)
        speaks = rule.tool in READERS or (need.kind == "edit" and rule.tool in EDITORS)
        return speaks and self.paths.barred_by(rule.spec, need.target)

    def _permits(self, rule: Rule, need: Access) -> bool:
        family = {"read": "Read", "edit": "Edit"}.get(need.kind)
        if not (_names(rule, need.tool) or rule.tool == family):
            return False
        if rule.spec is None:
            return True
        if family:
            return self.paths.allowed_by(rule.spec, need.target)
        return bool(_wildcards(rule.spec).fullmatch(need.target))


def _names(rule: Rule, tool: str) -> bool:
    return fnmatchcase(tool, FORMER_NAMES.get(rule.tool, rule.tool)) or (
        rule.tool.startswith("mcp__") and tool.startswith(f"{rule.tool}__")
    )


@cache
def _wildcards(spec: str) -> re.Pattern[str]:
    """`ls *` and `ls:*` cover `ls` alone too, but not `lsof`."""
    stem = re.sub(r"[ :]\*$", "", spec)
    pattern = ".*".join(re.escape(re.sub("[\"']", "", piece)) for piece in re.sub(" +", " ", stem).split("*"))
    return re.compile(pattern + ("" if stem == spec else "( .*)?"), re.DOTALL)
