"""Git's subcommands that only read."""

import os
import re

from tmuxteam.permissions.looking import git_config, git_content
from tmuxteam.permissions.looking.git_call import GitCall
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.readings import reading
from tmuxteam.permissions.looking.repository import GitFailed, Repository
from tmuxteam.permissions.looking.table import GIT, PROGRAMS, Operands
from tmuxteam.permissions.path_patterns import is_inside
from tmuxteam.permissions.shell.options import Arguments, sort_arguments

# We know these well enough to find the subcommand behind them, but they are not harmless.
OTHER_GLOBAL_OPTIONS = "-p -c= --git-dir= --work-tree= --namespace= --config-env= --bare --paginate --literal-pathspecs"
# With one of these set, git reads other files or runs another program than those that we check.
REDIRECTING_VARIABLES = """GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_CONFIG"""
# With one of these, the operands of `branch` and `tag` choose what to list. Without, they name what to create.
LISTING_OPTIONS = ("-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged")


def split_global_options(words: list[str]) -> Arguments:
    """The operands of the result are the subcommand and all that follows it."""
    return sort_arguments(f"{PROGRAMS['git'].options} {OTHER_GLOBAL_OPTIONS}", words, options_first=True)


def git(look: Look, name: str, words: list[str]) -> None:
    start = split_global_options(words)
    reading(look, name, PROGRAMS[name].options, words[: len(words) - len(start.operands)])
    for folder in start.values(["-C"]):
        look.folder = os.path.realpath(look.path(folder))
        look.names(".")
    if not start.operands:
        if not start.has(["--version"]):
            look.object("`git` has no subcommand")
        return
    call = _read_call(look, start.operands)
    if look.objection and not (look.rules.path_rules("read") and call.could_show_files):
        return
    if look.finds_in_project("git"):
        look.object("PATH finds `git` inside the project")
        look.may_reach_anything("git cannot be asked what it would show")
        return
    try:
        _check_in_repository(look, call, look.repositories.at(look.folder))
    except GitFailed:
        look.object("git could not say what it would show")
        if call.could_show_files:
            look.may_reach_anything("git could not say what it would show")


def _read_call(look: Look, words: list[str]) -> GitCall:
    length = 1
    if " ".join(words[:2]) in GIT:
        length = 2
    name = " ".join(words[:length])
    rest = words[length:]
    look.takes_as_text(words[:length])
    if name not in GIT or words[0] != name.split()[0]:
        look.object(f"{quote(f'git {name}')} is not known to only read")
        return GitCall(name, sort_arguments("", rest), rest)
    call = GitCall(name, reading(look, f"git {name}", GIT[name].options, rest), rest)
    # Git has more than one parser of options, and not all of them take a value from the next argument.
    for value in call.arguments.separate_values:
        if value.startswith("-"):
            look.object(f"git could take {quote(value)} for an option")
    _check_operands(look, call)
    return call


def _check_operands(look: Look, call: GitCall) -> None:
    kind = GIT[call.name].operands
    if call.operands and kind == Operands.NONE:
        look.object(f"{quote(f'git {call.name} {call.operands[0]}')} is not known to only read")
    if call.operands and kind == Operands.SPECIAL and not call.arguments.has(LISTING_OPTIONS):
        look.object(f"{quote(f'git {call.name}')} would create {quote(call.operands[0])}")
    if call.operands != call.arguments.operands:
        look.takes_as_text(call.arguments.operands[:1])
    for operand in call.operands:
        if kind == Operands.FILES or (call.name == "diff" and not look.is_inside(operand)):
            look.reads(operand)
        if kind == Operands.NAMES:
            look.names(operand)
    for lines in call.line_ranges:
        look.reads(lines.rpartition(":")[2])
    if call.shows_content and look.rules.limits_reading():
        look.object("a rule or your role limits reading")


def _check_in_repository(look: Look, call: GitCall, repository: Repository) -> None:
    if call.name in ("diff", "grep") and _reads_plain_files(look, call, repository):
        look.object(f"{quote(f'git {call.name}')} would read files that are not in the repository")
        for operand in call.operands or ["."]:
            look.searches(operand, follows_links=False, skips=None)
        return
    for variable in REDIRECTING_VARIABLES.split():
        if variable in os.environ:
            look.object(f"{variable} is set")
    if not repository.exists:  # Git will only say so.
        return
    _check_place(look, repository)
    if not repository.top:
        raise GitFailed
    if not look.objection:
        git_config.check(look, call, repository)
    if call.name == "grep":
        _check_linked_folders(look, repository)
    git_content.check(look, call, repository)
    look.repositories.indexes.add(os.path.join(repository.git_dir, "index"))
    if call.name == "diff":
        look.repositories.refreshes_index = True


def _reads_plain_files(look: Look, call: GitCall, repository: Repository) -> bool:
    """Git works as with `--no-index` outside a repository, and if a path is outside it."""
    if not repository.top or any(re.match("--no-i|--unt", option) for option in call.arguments.unknown):
        return True
    paths = [os.path.normpath(os.path.join(os.path.realpath(look.folder), operand)) for operand in call.operands]
    return not all(is_inside(path, repository.top) for path in paths)


def _check_linked_folders(look: Look, repository: Repository) -> None:
    """`git grep` reads a tracked file even if its folder has since become a link."""
    for name in {os.path.dirname(name) for name in repository.index}:
        look.budget.check()
        folder = os.path.join(repository.top, name)
        if os.path.realpath(folder) != os.path.normpath(folder):
            look.object(f"`git grep` would follow the link {quote(name)}")


def _check_place(look: Look, repository: Repository) -> None:
    paths = look.rules.paths
    if not repository.is_ordinary:
        look.object("the repository is bare, or its files are kept somewhere else")
    elif not look.is_inside(repository.top):
        look.object("the repository reaches outside the project")
    elif not paths.is_root(repository.top) and not is_inside(repository.git_dir, f"{paths.project}/.git"):
        look.object(f"{quote(os.path.basename(repository.top))} is another repository than the project's")
