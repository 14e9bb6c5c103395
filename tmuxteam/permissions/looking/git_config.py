"""Configuration and attributes that make a git command run a program or reach the network.

A pager is not among them, since the output is no terminal. Nor is an alias, since none can replace a subcommand of
git's own.
"""

import os
import re

from tmuxteam.permissions.looking import git_content
from tmuxteam.permissions.looking.git_call import GitCall
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.repository import Repository
from tmuxteam.permissions.looking.table import GIT

FALSE = ("", "0", "false", "no", "off")
TRUE = ("1", "true", "yes", "on")
# `git lfs install` writes these. They run the user's own git-lfs, which we trust as we trust git.
_LFS_FILTER = re.compile(r"git-lfs (filter-process( --skip)?|(clean|smudge( --skip)?)( --)? %f)")
_SIGNATURE_FORMAT = re.compile(r"%[-+ ]?G|%\(\*?signature")
PRINT_COMMITS = ("log", "show", "reflog", "reflog show", "stash list")


def check(look: Look, call: GitCall, repository: Repository) -> None:
    _check_any_command(look, repository)
    _check_signatures(look, call, repository.config)
    if GIT[call.name].reads_worktree and not look.objection:
        _check_worktree(look, repository, _files_of(look, call, repository))
    if call.name == "blame" or call.line_ranges:  # These follow a file back through its former names.
        _check_diff_drivers(look, call, repository, None)
    elif call.shows_content and call.name not in ("cat-file", "grep"):
        _check_patches(look, call, repository)


def _is_on(config: dict[str, str], key: str) -> bool:
    return config.get(key, "").lower() not in FALSE


def _runs(look: Look, key: str, advice: str = "") -> None:
    look.object(f"git's setting {quote(key)} would run a program{advice}")


def _check_any_command(look: Look, repository: Repository) -> None:
    config = repository.config
    if config.get("core.fsmonitor", "").lower() not in FALSE + TRUE:
        _runs(look, "core.fsmonitor")
    for key in config:
        if re.fullmatch(r"extensions\.partialclone|remote\..*\.(promisor|partialclonefilter)", key):
            look.object("the repository is a partial clone, so git could fetch from the network")


def _check_signatures(look: Look, call: GitCall, config: dict[str, str]) -> None:
    """Git runs gpg to check a signature."""
    formats = call.arguments.values(["--format", "--pretty"])
    orders = [*call.arguments.values(["--sort"]), config.get(f"{call.name}.sort", "")]
    if call.name in PRINT_COMMITS:
        if _is_on(config, "log.showsignature") and not call.arguments.has(["--no-show-signature"]):
            _runs(look, "log.showSignature", "; add --no-show-signature")
        if not call.arguments.has(["--format", "--pretty", "--oneline"]):
            formats.append(config.get("format.pretty", ""))
    # A format may be the name of one in the configuration, or the start of a name, and that may name another.
    aliases = {key.removeprefix("pretty."): value for key, value in config.items() if key.startswith("pretty.")}
    if any(name.startswith(each.lower()) for name in aliases for each in formats if each):
        formats += aliases.values()
    if any(_SIGNATURE_FORMAT.search(each) for each in formats) or any("signature" in each for each in orders):
        look.object("git would run gpg to check signatures")


def _files_of(look: Look, call: GitCall, repository: Repository) -> list[str]:
    if call.name != "blame":
        return []
    return [os.path.relpath(os.path.realpath(look.path(operand)), repository.top) for operand in call.operands]


def _check_worktree(look: Look, repository: Repository, more_files: list[str]) -> None:
    """Comparing files with the index runs their filters, and looks into every submodule with its own settings."""
    config = repository.config
    filters = {}
    for key, command in config.items():
        found = re.fullmatch(r"filter\.(.*)\.(clean|smudge|process)", key)
        if found and command and not (_LFS_FILTER.fullmatch(command) and _is_plain_lfs(look, config)):
            filters[found[1]] = key
        if key.startswith("hook.") and command == "post-index-change":
            _runs(look, key)
    if filters:
        for name in repository.attribute_values("filter", [*repository.index, *more_files]) & set(filters):
            _runs(look, filters[name])
    if os.path.exists(os.path.join(repository.hooks, "post-index-change")):
        look.object("git could run the hook post-index-change")
    for folder in repository.submodules:
        submodule = look.repositories.at(folder)
        if submodule.top != folder or not _is_own_submodule(submodule, repository):
            look.object(f"git would look into {quote(os.path.relpath(folder, repository.top))}, another repository")
            return
        _check_any_command(look, submodule)
        _check_worktree(look, submodule, [])
        if _is_on(config, "status.submodulesummary"):
            _runs(look, "status.submoduleSummary")


def _is_own_submodule(submodule: Repository, parent: Repository) -> bool:
    """Git keeps a submodule's data in its parent's, or in the submodule's own folder if it was there first."""
    return submodule.git_dir.startswith((f"{parent.git_dir}/modules/", f"{submodule.top}/"))


def _is_plain_lfs(look: Look, config: dict[str, str]) -> bool:
    return not look.finds_in_project("git-lfs") and not any(key.startswith("lfs.extension.") for key in config)


def _check_patches(look: Look, call: GitCall, repository: Repository) -> None:
    config = repository.config
    if _uses_external_diff(call):
        if config.get("diff.external"):
            _runs(look, "diff.external", "; add --no-ext-diff")
        if os.environ.get("GIT_EXTERNAL_DIFF"):
            look.object("GIT_EXTERNAL_DIFF would run a program; add --no-ext-diff")
    if config.get("diff.submodule") == "diff" and repository.submodules:
        look.object("git's setting `diff.submodule` would run git in each submodule")
    if config.get("log.diffmerges") in ("r", "remerge") and call.arguments.has(["-m"]):
        _runs(look, "log.diffMerges")
    if call.arguments.has(["-G", "-S"]):  # A search converts every file that it tries, and not only those it shows.
        _check_diff_drivers(look, call, repository, None)
    elif not look.objection and _diff_drivers(call, config):
        _check_diff_drivers(look, call, repository, git_content.files_shown(look, call, repository))


def _uses_external_diff(call: GitCall) -> bool:
    return call.name in ("diff", "stash show") and not call.arguments.has(["--no-ext-diff"])


def _diff_drivers(call: GitCall, config: dict[str, str]) -> dict[str, str]:
    """The key of each driver that this call would run, if a file's attributes chose it."""
    drivers = {}
    for key in config:
        found = re.fullmatch(r"diff\.(.*)\.(textconv|command)", key)
        if not found:
            continue
        if found[2] == "textconv" and not call.arguments.has(["--no-textconv"]):
            drivers[found[1]] = key
        if found[2] == "command" and _uses_external_diff(call):
            drivers[found[1]] = key
    return drivers


def _check_diff_drivers(look: Look, call: GitCall, repository: Repository, files: set[str] | None) -> None:
    """With no list of files, any file that was ever tracked counts."""
    drivers = _diff_drivers(call, repository.config)
    if not drivers or look.objection:
        return
    if files is None:
        files = repository.ever_tracked
    chosen = repository.attribute_values("diff", sorted(files)) | {"default"}
    for name in chosen & set(drivers):
        _runs(look, drivers[name])
