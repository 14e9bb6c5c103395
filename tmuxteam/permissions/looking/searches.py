"""Programs that can read everything under a folder: grep, rg and diff."""

import os
import shutil
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tmuxteam.permissions.looking.environment import plain_variables
from tmuxteam.permissions.looking.look import Look
from tmuxteam.permissions.looking.probe import probe
from tmuxteam.permissions.looking.readings import reading, readings
from tmuxteam.permissions.looking.table import PROGRAMS, RG_FILTERS
from tmuxteam.permissions.shell.options import Arguments, known_options, options_as_words

PATTERN_OPTIONS = ("-e", "--regexp")
PATTERN_FILE_OPTIONS = ("-f", "--file")


def grep(look: Look, name: str, words: list[str]) -> None:
    look.runs("grep")  # `egrep` and `fgrep` are scripts that run it.
    arguments = reading(look, name, PROGRAMS[name].options, words)
    if "--context" in words:
        look.object("BSD's grep takes the value of `--context` only after `=`")
    files = _files_after_pattern(look, arguments)
    if arguments.unknown:  # The option may make it recursive, and its value may be what we took for the pattern.
        for root in _roots_to_assume(look, arguments.operands):
            look.searches(root, follows_links=False, skips=None)
    elif arguments.has(["-r", "-R", "--recursive"]):
        for root in files or ["."]:
            look.searches(root, arguments.has(["-R"]), partial(_grep_skips, arguments))
    else:
        for file in files:
            look.reads(file)


def rg(look: Look, name: str, words: list[str]) -> None:
    arguments = reading(look, name, PROGRAMS[name].options, _rg_settings(look) + words)
    if arguments.has(["--files"]):
        for root in arguments.operands or ["."]:
            look.names(root)
        return
    roots = _files_after_pattern(look, arguments)
    if arguments.unknown:
        for root in _roots_to_assume(look, arguments.operands):
            look.searches(root, follows_links=False, skips=None)
        return
    if not roots and not look.piped:
        roots = ["."]
    for root in roots:
        look.reads(root)
        _check_rg_files(look, root, arguments)


def diff(look: Look, name: str, words: list[str]) -> None:
    """It compares the files in two folders even without `-r`, and follows their links."""
    for arguments in readings(look, name, words):
        skips = None
        if not arguments.unknown:
            skips = partial(_is_excluded, arguments.values(["-x", "--exclude"]))
        for root in arguments.operands:
            look.searches(root, follows_links=True, skips=skips)


def _files_after_pattern(look: Look, arguments: Arguments) -> list[str]:
    for file in arguments.values(PATTERN_FILE_OPTIONS):
        look.reads(file)
    if arguments.has(PATTERN_OPTIONS + PATTERN_FILE_OPTIONS):
        return arguments.operands
    look.takes_as_text(arguments.operands[:1])
    return arguments.operands[1:]


def _roots_to_assume(look: Look, operands: list[str]) -> list[str]:
    existing = [operand for operand in operands if os.path.exists(look.path(operand))]
    if look.piped or (len(operands) > 1 and operands[-1] in existing):
        return existing
    return [*existing, "."]


def _grep_skips(arguments: Arguments, entry: os.DirEntry[str]) -> bool:
    """Whether both GNU's and BSD's grep leave a file or a folder out."""
    if entry.is_dir():
        return _is_excluded(arguments.values(["--exclude-dir"]), entry)
    included = arguments.values(["--include"])
    # BSD's grep also tries a pattern on the whole path, so only the text after the last `*` is sure to be in the name.
    if any(not _is_simple(pattern) or entry.name.endswith(pattern.rpartition("*")[2]) for pattern in included):
        return False
    filters = [name for name, _ in arguments.options if name in ("--include", "--exclude")]
    if filters[:1] == ["--include"]:
        return True
    return _is_excluded(arguments.values(["--exclude"]), entry)


def _is_excluded(patterns: list[str], entry: os.DirEntry[str]) -> bool:
    return any(_is_simple(pattern) and fnmatchcase(entry.name, pattern) for pattern in patterns)


def _is_simple(pattern: str) -> bool:
    """Whether Python matches the pattern as C does."""
    return not any(character in pattern for character in "[\\/?")


def _rg_settings(look: Look) -> list[str]:
    """The arguments that ripgrep takes from its configuration file."""
    path = os.environ.get("RIPGREP_CONFIG_PATH")
    if not path:
        return []
    try:
        lines = Path(look.path(path)).read_text(errors="replace").split("\n")
    except OSError:
        return []
    return [line.strip() for line in lines if line.strip() and not line.strip().startswith("#")]


def _check_rg_files(look: Look, root: str, arguments: Arguments) -> None:
    """Only ripgrep knows what its ignore files and filters leave in, so we ask it."""
    rules = look.rules_under(os.path.realpath(look.path(root)))
    if not rules or not os.path.isdir(look.path(root)):
        return
    filters = options_as_words(RG_FILTERS, arguments)
    if look.objection or not shutil.which("rg"):
        skips = None
        if not arguments.has(known_options(RG_FILTERS)):
            skips = partial(_is_excluded, [".*"])
        look.searches(root, follows_links=False, skips=skips)
        return
    question = ["rg", "--no-config", "--files", "--null", *filters, "--", root]
    names = probe(question, look.folder, plain_variables(), look.budget).names()
    real_root = os.path.realpath(look.path(root))
    look.reaches([os.path.join(real_root, name.removeprefix(root).lstrip("/")) for name in names], rules)
