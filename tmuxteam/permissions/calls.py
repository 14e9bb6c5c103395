"""Following one call of a program through the wrappers around it, down to what it would run and read."""

import os
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tmuxteam.permissions import mentions
from tmuxteam.permissions.access import Access, Decision
from tmuxteam.permissions.budget import TooLarge
from tmuxteam.permissions.looking import find, lists, programs
from tmuxteam.permissions.looking.git import split_global_options
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.table import PROGRAMS, XARGS
from tmuxteam.permissions.patterns import UNKNOWN
from tmuxteam.permissions.shell import wrappers
from tmuxteam.permissions.shell.folders import targets_of_cd
from tmuxteam.permissions.shell.options import sort_arguments

MOST_SPELLINGS = 20_000
DEEPEST_WRAPPING = 8


class Call(NamedTuple):
    words: list[str]  # They are expanded, and any assignments come first.
    inputs: list[str]  # These are the texts of its here-documents.
    lister: list[str] | None = None  # This command's output is piped in, and we may run it to see.
    filtered: bool = False  # This is true if only some of the lister's lines arrive.
    depth: int = 0

    def inner(self, words: list[str]) -> "Call":
        if self.depth > DEEPEST_WRAPPING:
            raise TooLarge
        return self._replace(words=words, depth=self.depth + 1)


@dataclass
class Findings:
    objection: str = ""  # This is the first reason found why it is more than a look inside the project.
    outside: str = ""  # This is a file outside the project that it is known to read.
    barred: list[Decision] = field(default_factory=list)  # Rules about paths said these.
    spellings: set[str] = field(default_factory=set)  # Deny and ask rules are held against each of these commands.
    scripts: list[str] = field(default_factory=list)  # It hands these to a shell.
    moves_to: list[str] = field(default_factory=list)
    guarded: bool = False  # This is true if it names what no agent should edit.
    has_unknown_arguments: bool = False

    def object(self, reason: str) -> None:
        if not self.objection:
            self.objection = reason

    def add(self, look: Look) -> None:
        self.object(look.objection)
        self.outside = self.outside or look.outside
        self.barred += look.barred

    def check_file(self, template: Look, access: Access, target: str) -> None:
        """Check the file of a redirection."""
        look = _fresh(template)
        if UNKNOWN in target:
            self.has_unknown_arguments = True
            look.may_reach_anything("the file of a redirection is only known once it runs", access.kind)
        if access.kind == "read":
            look.reads(target.replace(UNKNOWN, ""))
        else:
            self.guarded = self.guarded or look.rules.paths.is_guarded(access.target)
            barred = look.rules.barred(access, f"writing to {quote(target)}")
            if barred:
                look.barred.append(barred)
        self.add(look)


def inspect_call(findings: Findings, look: Look, call: Call) -> None:
    """`look` says where the call runs, and is not changed."""
    words = call.words
    _add_spellings(findings, words)
    if words and wrappers.is_assignment(words[0]):
        _assignments(findings, look, call)
        return
    if not words:
        return
    program = os.path.basename(words[0])
    # Of several matches of a glob, we do not know which comes first.
    if UNKNOWN in words[0] or (len(words) > 1 and look.globbed.issuperset(words[:2])):
        findings.scripts.append(UNKNOWN)
    findings.scripts += wrappers.scripts_in(words, call.inputs)
    if program in ("cd", "pushd"):
        _move(findings, look, call)
    if program in wrappers.WRAPPERS and words[:2] not in (["command", "-v"], ["command", "-V"]):
        _wrapper(findings, look, call)
    elif program == "xargs":
        _xargs(findings, look, call)
    elif program == "find" and find.running_actions(words):
        _find(findings, look, call)
    else:
        _program(findings, look, call)


def mention(findings: Findings, template: Look, arguments: list[str]) -> None:
    """Take each argument for a path, since we do not know what the program does with it."""
    look = _fresh(template)
    for argument in arguments:
        if UNKNOWN in argument:
            continue
        if mentions.names_guarded(look.rules.paths, look.folder, argument):
            findings.guarded = True
        for path in mentions.paths_in(argument):
            look.check_rules(path)
    findings.barred += look.barred


def _fresh(look: Look) -> Look:
    return replace(look, objection="", outside="", barred=[])


def _add_spellings(findings: Findings, words: list[str]) -> None:
    if not words:
        return
    if len(findings.spellings) > MOST_SPELLINGS:
        raise TooLarge
    findings.spellings.add(" ".join(words))
    if wrappers.is_assignment(words[0]):
        return
    program = os.path.basename(words[0])
    findings.spellings.add(" ".join([program, *words[1:]]))
    if program == "git":  # `git -C folder push` is a push too.
        findings.spellings.add(" ".join([program, *split_global_options(words[1:]).operands]))


def _assignments(findings: Findings, look: Look, call: Call) -> None:
    count = 0
    for word in call.words:
        if not wrappers.is_assignment(word):
            break
        count += 1
        if not wrappers.is_harmless_assignment(word):
            findings.object(f"the variable {quote(word.partition('=')[0])} could change what the command does")
    if call.depth:  # Behind a wrapper, it may be taken for the name of a program.
        findings.object(f"{quote(call.words[0])} is not known to only read")
        mention(findings, look, call.words[:count])
    inspect_call(findings, look, call._replace(words=call.words[count:]))


def _move(findings: Findings, look: Look, call: Call) -> None:
    operands = [word for word in call.words[1:] if not word.startswith("-")]
    if len(call.words) == 1:
        operands = [os.path.expanduser("~")]
    for operand in operands:
        if UNKNOWN not in operand:
            findings.moves_to += targets_of_cd(look.folder, operand)
    if call.depth or call.words[0] != "cd" or len(operands) != 1:  # It may succeed and leave the shell where it is.
        findings.moves_to.append(look.folder)


def _wrapper(findings: Findings, look: Look, call: Call) -> None:
    words = call.words
    inner = wrappers.unwrapped(words)
    if inner is None:
        _unknown_runner(findings, look, call, [])
        return
    own = _fresh(look)
    own.takes_as_text(words[: len(words) - len(inner)])
    if words[0] in wrappers.WRAPPERS and wrappers.WRAPPERS[words[0]].harmless and inner:
        own.runs(words[0])
    else:
        own.object(f"{quote(words[0])} is not known to only read")
        mention(findings, look, words[1 : len(words) - len(inner)])
    findings.add(own)
    inspect_call(findings, look, call.inner(inner))


def _unknown_runner(findings: Findings, look: Look, call: Call, more: list[str]) -> None:
    findings.object(f"the options of {quote(call.words[0])} are not known to be harmless")
    _opaque_program(findings, look, call._replace(words=call.words + more))
    findings.scripts += [word for word in call.words[1:] if " " in word]  # `env -S` splits such a word.
    for words in wrappers.guesses(call.words):
        _add_spellings(findings, words + more)
        findings.scripts += wrappers.scripts_in(words + more, call.inputs)


def _xargs(findings: Findings, look: Look, call: Call) -> None:
    arguments = sort_arguments(XARGS, call.words[1:], options_first=True)
    if arguments.unknown or any(UNKNOWN in value for _, value in arguments.options):
        _unknown_runner(findings, look, call, [UNKNOWN])
        return
    own = _fresh(look)
    own.runs("xargs")
    own.takes_as_text(arguments.separate_values)
    if call.words[0] != "xargs":
        own.object(f"{quote(call.words[0])} is not known to only read")
    findings.add(own)
    separator = "\n"
    if arguments.has(["-0", "--null"]):
        separator = "\0"
    names = None
    # A filter could cut a list of NULs anywhere, and with `-n` or `-L` GNU's xargs ignores `-I`.
    is_unclear = (call.filtered and separator == "\0") or (arguments.has(["-I"]) and arguments.has(["-n", "-L"]))
    if call.lister and not is_unclear:
        try:
            names = lists.printed_names(look, call.lister, separator)
        except TooLarge:
            findings.object("the list of files is too large to check")
    command = arguments.operands or ["echo"]
    placeholders = arguments.values(["-I"])
    if placeholders:
        _run_on_list(findings, look, call.inner(command), placeholders[-1], names)
    else:
        _run_on_list(findings, look, call.inner([*command, UNKNOWN]), UNKNOWN, names)


def _find(findings: Findings, look: Look, call: Call) -> None:
    actions = find.running_actions(call.words)
    search = list(call.words)
    for action in reversed(actions):
        search[action.start : action.end] = ["-true"]
    _program(findings, look, call._replace(words=search))
    names = None
    if len(actions) == 1 and not findings.objection and not findings.barred:
        try:
            names = lists.found_names(look, call.words, actions[0])
        except TooLarge:
            findings.object("the list of files is too large to check")
    for action in actions:
        _run_on_list(findings, look, call.inner(action.command), "{}", names)


def _run_on_list(findings: Findings, look: Look, call: Call, placeholder: str, names: list[str] | None) -> None:
    """Inspect a command in which the placeholder stands for files. `names` is None if they are not known."""
    words = call.words
    call = call._replace(inputs=[], lister=None)
    look = replace(look, piped=False)
    places = [word for word in words if placeholder in word]
    if names is None or places != [placeholder] or words[-1] != placeholder:
        findings.object("the files that it would be run on are not known")
        inspect_call(findings, look, call._replace(words=[word.replace(placeholder, UNKNOWN) for word in words]))
        return
    command = words[:-1]
    program = "".join(command[:1])
    if program not in PROGRAMS or not PROGRAMS[program].takes_lists:
        findings.object(f"{quote(program)} is not known to only read a list of files")
    look = replace(look, listed=set(names), globbed=look.globbed | set(names))
    inspect_call(findings, look, call._replace(words=command + names))
    if not findings.objection:  # The list may arrive empty, or in pieces.
        inspect_call(findings, look, call._replace(words=command))


def _program(findings: Findings, template: Look, call: Call) -> None:
    look = _fresh(template)
    if any(UNKNOWN in word for word in call.words):
        look.object("an argument is only known once it runs")
    else:
        try:
            programs.examine(look, call.words)
        except TooLarge:
            look.object("what it would read is too large to check")
            look.may_reach_anything("what it would read is too large to list")
            findings.has_unknown_arguments = True
            findings.add(look)
            return
    findings.add(look)
    if look.objection:
        _opaque_program(findings, template, call)


def _opaque_program(findings: Findings, template: Look, call: Call) -> None:
    arguments = mentions.significant_arguments(call.words)
    mention(findings, template, arguments)
    look = _fresh(template)
    if any(UNKNOWN in argument for argument in arguments):
        findings.has_unknown_arguments = True
        if not mentions.is_blind(call.words):
            look.may_reach_anything(f"an argument of {quote(call.words[0])} is only known once it runs")
    if mentions.runs_code(call.words):
        for code in arguments + call.inputs:
            if UNKNOWN in code:
                look.may_reach_anything("a part of its code is only known once it runs")
            if mentions.text_names_guarded(look.rules.paths, code):
                findings.guarded = True
            paths = [os.path.normpath(look.path(path)) for path in mentions.paths_in_code(code.replace(UNKNOWN, ""))]
            look.reaches(paths, look.rules.path_rules("read"))
    findings.barred += look.barred
