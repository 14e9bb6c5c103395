"""What the arguments of a program that we do not understand could refer to."""

import os
import re

from tmuxteam.permissions.paths import PathPolicy

LONGEST_PATH = 1000

# These never open a file that an argument names.
PRINTERS = {"echo", "printf"}
# These tell nothing of a file's content, so an unknown argument cannot get round a Read rule.
BLIND = """: [ test true false exit return shift set unset export local readonly sleep wait kill seq expr basename
    dirname realpath readlink ls mkdir rmdir touch which type read"""
BLIND_IN_GIT = "branch checkout fetch merge-base pull push rev-list rev-parse switch"

_INTERPRETER = re.compile(r"(python|pypy|node|deno|bun|perl|ruby|php|[gm]?awk)[\d.]*")
_MESSAGE_OPTIONS = {
    "git": re.compile(r"-[aqsnu]*m|--message"),
    "gh": re.compile(r"-[bt]|--body|--title|--notes"),
}
_TAKE_MESSAGES = {"commit", "tag", "stash", "merge", "notes", "pr", "issue", "release"}

_GUARDED_TEXT = re.compile(r"(?i)(?<![\w.])\.(git|claude|mcp\.json)(?![\w-])|TMUXTEAM_HOME|CLAUDE_CONFIG_DIR")
_EXCLUSION = re.compile(r"--exclude(-dir)?=|:[!^]|:\(exclude\)")
_SKILL_FILE = re.compile(r"(?<!\S)[\w/.~-]*\.claude/skills/(?!\S*\.\.)[\w/.-]+")


def significant_arguments(words: list[str]) -> list[str]:
    """The arguments without those that are only printed, are a commit's message, or name what to leave out."""
    program = os.path.basename(words[0])
    if program in PRINTERS:
        return []
    message_option = None
    if not _TAKE_MESSAGES.isdisjoint(words[1:4]):
        message_option = _MESSAGE_OPTIONS.get(program)
    arguments = []
    waiting = words[:0:-1]
    while waiting:
        word = waiting.pop()
        if word == "--":
            message_option = None
        if word in ("--exclude", "--exclude-dir") or (message_option and message_option.fullmatch(word)):
            del waiting[-1:]
        elif not _EXCLUSION.match(word) and not (message_option and message_option.fullmatch(word.partition("=")[0])):
            arguments.append(word)
    return arguments


def is_blind(words: list[str]) -> bool:
    if words[0] == "git":
        return "".join(words[1:2]) in BLIND_IN_GIT.split()
    return words[0] in BLIND.split()


def runs_code(words: list[str]) -> bool:
    return any(_INTERPRETER.fullmatch(os.path.basename(word)) for word in words[:4])


def paths_in(argument: str) -> set[str]:
    """A path may be the end of an argument, as in `--file=x`, `-fx`, `@x` and `HEAD:x`."""
    if len(argument) > LONGEST_PATH:
        return set()
    paths = {argument, argument.rpartition("=")[2], re.split(r"[=:@<]", argument)[-1]}
    if re.match(r"-\w.", argument):
        paths.add(argument[2:])
    return {os.path.expanduser(path) for path in paths if path}


def paths_in_code(code: str) -> set[str]:
    """The string literals of a program's text."""
    return {os.path.expanduser(text) for text in re.findall(r"(?<=['\"])[^'\"\s]{1,300}(?=['\"])", code)}


def names_guarded(paths: PathPolicy, folder: str, argument: str) -> bool:
    """Whether an argument could lead to what no agent should edit. Running a skill's script changes nothing."""
    if _SKILL_FILE.fullmatch(argument):
        return False
    if text_names_guarded(paths, argument):
        return True
    return any(paths.is_guarded(os.path.join(folder, path)) for path in paths_in(argument))


def text_names_guarded(paths: PathPolicy, text: str) -> bool:
    text = _SKILL_FILE.sub("", text.replace(paths.checkout, ""))
    return _GUARDED_TEXT.search(text) is not None
