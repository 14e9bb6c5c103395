"""Which files a git command would show, so that no rule's file is shown from the history or the index."""

import os
import re
from typing import NamedTuple

from tmuxteam.permissions.looking.git_call import GitCall
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.repository import Repository
from tmuxteam.permissions.looking.table import GIT_DIFF_CHOICES, GIT_LOG_CHOICES
from tmuxteam.permissions.shell.options import options_as_words

# These turn a patch into a list of its files, with both names of one that was renamed.
LIST_INSTEAD = ["--name-status", "-z", "--no-ext-diff", "--no-textconv"]
_FILE_IN_REVISION = re.compile(r":(?:[0-3]:)?(?![/(!^])(.*)|((?:[^:{]|\{[^}]*\})+):(.*)", re.DOTALL)


class FileInRevision(NamedTuple):
    """An operand such as `HEAD:src/a.py`, or `:a.py` for the index."""

    revision: str
    path: str


def check(look: Look, call: GitCall, repository: Repository) -> None:
    rules = look.rules_under(repository.top)
    if not rules or not call.could_show_files:
        return
    for operand in call.revisions:
        file = _file_in_revision(operand)
        if file and file.path.startswith(("./", "../")):
            look.check_rules(file.path)
        elif file:
            look.check_rules(os.path.join(repository.top, file.path))
    _check_unnamed_objects(look, call, repository)
    if call.shows_content and not look.barred:
        look.reaches([os.path.join(repository.top, name) for name in files_shown(look, call, repository)], rules)


def files_shown(look: Look, call: GitCall, repository: Repository) -> set[str]:
    """Names from the top of the repository. There may be more than the call shows, but never fewer."""
    commits = [operand for operand in call.revisions if not _file_in_revision(operand)]
    names_files = commits != call.revisions
    only_named_objects = call.name == "cat-file" or (call.name == "show" and names_files and not commits)
    if only_named_objects and not call.arguments.unknown:
        return set()
    if look.objection or call.line_ranges or (names_files and call.name != "show"):
        return repository.ever_tracked
    question = _question(call)
    if not question:
        return repository.ever_tracked
    question += commits
    if "--" in call.words:
        question += ["--", *call.paths]
    # If git refuses the question halfway, it will refuse the call at the same place.
    names = {name.lstrip("\n") for name in repository.try_asking(*question).names()}
    if call.name == "grep":  # It puts the revision before each name.
        names |= {name.partition(":")[2] for name in names}
    return names - {""}


def _question(call: GitCall) -> list[str]:
    """The start of a command that lists the files of which the call would show lines."""
    if call.name == "diff":
        return ["diff", *options_as_words(GIT_DIFF_CHOICES, call.arguments), *LIST_INSTEAD]
    if call.name == "stash show":
        return ["stash", "show", *LIST_INSTEAD]
    if call.name == "grep":
        return ["grep", *options_as_words("--cached", call.arguments), "-lz", "--full-name", "--no-color", "-e", ""]
    if call.name not in ("log", "show"):
        return []
    question = [call.name, "--format=", *LIST_INSTEAD]
    if call.arguments.has(["--graph"]):  # It changes the order, and so which commits a limit leaves.
        question.append("--topo-order")
    return question + options_as_words(GIT_LOG_CHOICES, call.arguments)


def _file_in_revision(operand: str) -> FileInRevision | None:
    found = _FILE_IN_REVISION.fullmatch(operand)
    if not found:
        return None
    if found[2]:
        return FileInRevision(found[2], found[3])
    return FileInRevision("", found[1])


def _check_unnamed_objects(look: Look, call: GitCall, repository: Repository) -> None:
    """The id of a file or a folder, or a tag of one, does not tell under which name it is kept."""
    revisions = []
    if call.name == "show" and call.arguments.has(["--all", "--remotes", "--tags"]):
        revisions = repository.ask("for-each-ref", "--format=%(refname)").output.split()
    for operand in call.revisions:
        file = _file_in_revision(operand)
        if file:
            revisions.append(file.revision)
        else:
            revisions += re.split(r"\.\.\.?", operand.removeprefix("^"))
    revisions = [revision for revision in revisions if revision and "\n" not in revision]
    if not revisions:
        return
    given = "".join(f"{revision}^{{}}\n" for revision in revisions)
    kinds = repository.ask("cat-file", "--batch-check=%(objecttype)", given=given).output.split("\n")
    for revision, kind in zip(revisions, kinds, strict=False):
        if kind in ("blob", "tree"):
            look.may_reach_anything(f"{quote(revision)} is a {kind} without a name")
