"""The decision on a shell command: deny and ask rules first, then the role, then looking, then allow rules."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tmuxteam.base.terms import Mode
from tmuxteam.config.rules import Rule
from tmuxteam.permissions import mentions
from tmuxteam.permissions.access import (
    ALLOWED,
    GUARDED,
    NOT_IN_ROLE,
    OUTSIDE,
    PLANNING,
    UNLISTED,
    Decision,
    Level,
    strictest,
)
from tmuxteam.permissions.inspection import Inspection, Part
from tmuxteam.permissions.looking.environment import looking_variables
from tmuxteam.permissions.looking.look import quote
from tmuxteam.permissions.patterns import UNKNOWN, could_match, matches, names_tool, spells_out
from tmuxteam.permissions.rulebook import Rulebook
from tmuxteam.permissions.shell import wrappers
from tmuxteam.permissions.shell.script import SimpleCommand
from tmuxteam.permissions.shell.words import Word


def judge_command(rules: Rulebook, text: str, mode: Mode) -> Decision:
    if mode == Mode.BYPASS and not rules.barring and not rules.role:
        return ALLOWED
    inspection = Inspection(rules, text)
    barred = strictest([*_barred_commands(rules, inspection), *inspection.barred, *_blind_spots(rules, inspection)])
    if barred.level == Level.DENY:
        return barred
    if rules.role and not _role_covers(rules, inspection):
        return NOT_IN_ROLE
    if mode == Mode.PLAN and inspection.objection:
        return PLANNING.because(f"{inspection.objection}, and {PLANNING.reason}")
    if barred.level == Level.ASK:
        return barred
    if mode == Mode.BYPASS or not inspection.objection:
        return ALLOWED
    return _allowance(rules, inspection, mode)


@contextmanager
def environment_for(rules: Rulebook, text: str) -> Iterator[dict[str, str] | None]:
    inspection = Inspection(rules, text)
    if inspection.objection:
        yield None
        return
    with looking_variables(inspection.repositories.indexes, inspection.repositories.refreshes_index) as variables:
        yield variables


def _specs(rules: list[Rule]) -> list[str | None]:
    """Those of the rules about Bash. None stands for all of it."""
    return [rule.spec for rule in rules if names_tool(rule.tool, "Bash")]


def _barred_commands(rules: Rulebook, inspection: Inspection) -> Iterator[Decision]:
    spellings = {inspection.text.strip()}
    for part in inspection.parts + inspection.inner_parts:
        spellings |= part.findings.spellings
        spellings |= _written_spellings(part.command)
    for rule in rules.barring:
        if not names_tool(rule.tool, "Bash"):
            continue
        if rule.spec is None or any(matches(rule.spec, spelling) for spelling in spellings):
            yield rules.verdict(rule)
        elif any(could_match(rule.spec, spelling) for spelling in spellings if UNKNOWN in spelling):
            yield Decision(Level.ASK, f"once the shell expands it, it could match the rule {rule}")


def _blind_spots(rules: Rulebook, inspection: Inspection) -> Iterator[Decision]:
    if not inspection.blind_spot:
        return
    for rule in rules.barring:
        if names_tool(rule.tool, "Bash") or rule in rules.path_rules("edit"):
            yield Decision(Level.ASK, f"{inspection.blind_spot}, so it cannot be checked against the rule {rule}")


def _written_spellings(command: SimpleCommand) -> set[str]:
    """The command as it is written, with and without its quotes, and again without each harmless prefix."""
    spellings = set()
    words = command.assignments + command.words
    for _ in range(wrappers.MOST_GUESSES):
        if not words:
            break
        spellings.add(" ".join(word.source for word in words))
        # Without its quotes, a program whose name holds a space would pass for another one with arguments.
        if not re.search(r"\s", words[0].text) and not any(word.holes for word in words):
            spellings.add(" ".join(word.text for word in words))
        if not command.words:
            break
        if len(words) <= len(command.words):
            words = _without_wrapper(words)
        elif wrappers.is_harmless_assignment(words[0].text):
            words = words[1:]
        else:
            break
    return spellings


def _without_wrapper(words: list[Word]) -> list[Word]:
    """What follows a harmless wrapper. It is empty if the words do not start with one."""
    texts = [word.text for word in words]
    if texts[0] not in wrappers.WRAPPERS or not wrappers.WRAPPERS[texts[0]].harmless:
        return []
    count = len(words) - len(wrappers.unwrapped(texts) or [])
    if any(re.search(r"[*?\[]", word.bare) for word in words[:count]):  # A glob could put a program among them.
        return []
    return words[count:]


def _unknown_word(command: SimpleCommand) -> Word | None:
    for word in command.assignments + command.words + command.reads + command.writes + command.inputs:
        if not word.is_known:
            return word
    return None


def _covering(specs: list[str | None], command: SimpleCommand) -> list[str]:
    """The specs that match a command. None does if the shell would make it into something that we cannot know."""
    if _unknown_word(command):
        return []
    spellings = _written_spellings(command)
    return [spec for spec in specs if spec and any(matches(spec, spelling) for spelling in spellings)]


def _is_spelt_out(specs: list[str | None], text: str) -> bool:
    return any(spec and spells_out(spec, text.strip()) for spec in specs)


def _role_covers(rules: Rulebook, inspection: Inspection) -> bool:
    specs = _specs(rules.role or [])
    if None in specs or _is_spelt_out(specs, inspection.text):
        return True
    if inspection.blind_spot or inspection.intricate or not inspection.parts:
        return False
    return all(_covering(specs, part.command) or _is_plumbing(rules, part) for part in inspection.parts)


def _stays_at_home(rules: Rulebook, part: Part) -> bool:
    """A rule allows its command in the member's own folders, and not in all that it may look at."""
    return all(rules.paths.is_writable(folder) for folder in part.findings.moves_to)


def _is_plumbing(rules: Rulebook, part: Part) -> bool:
    """A `cd` inside the project, and the `cat` of a commit message, are no use of a tool in themselves."""
    words = [word.text for word in part.command.words]
    if part.findings.objection or not _stays_at_home(rules, part):
        return False
    return words[:1] == ["cd"] or (words == ["cat"] and part.command.redirections == ["<<"])


def _allowance(rules: Rulebook, inspection: Inspection, mode: Mode) -> Decision:
    specs = _specs(rules.allow)
    written = [access for part in inspection.parts for access in part.files if access.kind == "edit"]
    if any(rules.paths.is_guarded(access.target) for access in written):
        return GUARDED
    if _is_spelt_out(specs, inspection.text):
        return ALLOWED
    if _names_guarded(rules, inspection):
        return GUARDED
    if None in specs:
        return ALLOWED
    decisions = [_part_allowance(rules, specs, part, mode) for part in inspection.parts]
    if inspection.blind_spot:
        decisions.append(UNLISTED.because(inspection.blind_spot))
    if inspection.intricate:
        decisions.append(UNLISTED.because(f"it holds {inspection.intricate}"))
    if not inspection.parts:
        decisions.append(UNLISTED.because(inspection.objection))
    return strictest(decisions)


def _names_guarded(rules: Rulebook, inspection: Inspection) -> bool:
    findings = [part.findings for part in inspection.parts + inspection.inner_parts]
    if any(each.guarded for each in findings):
        return True
    if any(rules.paths.is_guarded(folder) for each in findings for folder in each.moves_to):
        return True
    # Where we cannot tell which word ends up where, any mention counts.
    if inspection.blind_spot or any(each.has_unknown_arguments for each in findings):
        return mentions.text_names_guarded(rules.paths, inspection.text)
    return False


def _part_allowance(rules: Rulebook, specs: list[str | None], part: Part, mode: Mode) -> Decision:
    command = part.command
    if not part.findings.objection:
        if _stays_at_home(rules, part) or _covering(specs, command):
            return ALLOWED
        return UNLISTED.because(f"{quote(command.source)} leaves your own folders, where only looking is free")
    unknown = _unknown_word(command)
    if unknown:
        return UNLISTED.because(f"{quote(unknown.source)} is only known once the shell expands it")
    covering = _covering(specs, command)
    if not covering:
        if part.findings.outside:
            return OUTSIDE.because(part.findings.objection)
        return UNLISTED.because(part.findings.objection)
    # `Bash(cat *)` is no leave to read every file of the user's. A rule that names a place outside is.
    if part.findings.outside and not any(re.search(r"\s['\"]?(/|~|\.\./)", spec) for spec in covering):
        return OUTSIDE.because(f"{quote(part.findings.outside)} is outside the project")
    for access in part.files:
        decision = rules.allowance(access, mode)
        if decision != ALLOWED:
            return decision.because(decision.reason or part.findings.objection)
    return ALLOWED
