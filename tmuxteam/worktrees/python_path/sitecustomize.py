"""Make a Python that starts in a worktree import the worktree's code, wherever it would import the project's.

`own_code.environment` puts this folder on PYTHONPATH, so every Python runs this file after it has read its `.pth`
files. That is the user's Python, from 3.6 on, so this file imports nothing of ours and nothing that is slow to load.
"""

import os
import sys

PROJECT = os.environ.get("TMUXTEAM_PROJECT", "")
WORKTREE = os.environ.get("TMUXTEAM_WORKTREE", "")
PIP_REFUSAL = (
    "tmuxteam: pip would install from the worktree {worktree} into {prefix}, which is the user's own Python and "
    "would break when the worktree is removed. Give the worktree a venv of its own: "
    "python -m venv .venv && .venv/bin/pip install -e ."
)


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def in_worktree(path: str) -> str:
    """The worktree's counterpart of a path to the project's code. It may not exist, so what was deleted stays so."""
    if not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if not is_within(real, PROJECT) or is_within(real, WORKTREE):
        return path
    rest = real[len(PROJECT) :]
    if "site-packages" in rest.split(os.sep):
        return path
    for prefix in (sys.prefix, sys.base_prefix):
        prefix = os.path.realpath(prefix)
        if prefix.startswith(PROJECT + os.sep) and is_within(real, prefix):
            return path
    return WORKTREE + rest


def redirect_finders() -> None:
    """Some editable installs keep a table of modules in place of a folder on `sys.path`."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___") and hasattr(module, "MAPPING"):  # setuptools
            for package, path in module.MAPPING.items():
                module.MAPPING[package] = in_worktree(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(in_worktree, paths)
        elif name == "editables.redirector":  # hatchling and pdm
            table = module.RedirectingFinder._redirections
            for package, path in list(table.items()):
                table[package] = in_worktree(path)
                if not os.path.exists(table[package]):
                    del table[package]


class PipGuard:
    """An import hook that ends `pip install` as it loads. It sees pip however that was started."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name != "pip._internal.commands.install":
            return
        editable = any(word.startswith(("-e", "--editable")) for word in sys.argv)
        if editable or "TMUXTEAM_SETUP" in os.environ:
            sys.exit(PIP_REFUSAL.format(worktree=WORKTREE, prefix=sys.prefix))


def is_users_python() -> bool:
    prefix = os.path.realpath(sys.prefix)
    if is_within(prefix, WORKTREE):
        return False
    if sys.prefix == sys.base_prefix or is_within(prefix, PROJECT):
        return True
    # Any other venv is the user's only if they activated it. Tools such as pre-commit make and fill their own.
    return prefix == os.environ.get("TMUXTEAM_USER_VENV")


def is_tmuxteam() -> bool:
    arguments = getattr(sys, "orig_argv", [])  # tmuxteam needs a Python that has this
    if not arguments:
        return False
    if sys.argv[0] == "-m":
        module = arguments[-len(sys.argv)]
        return bool(module.partition(".")[0] == "tmuxteam")
    return os.path.basename(sys.argv[0]) == "tmuxteam"


def run_shadowed_file() -> None:
    """Python runs only the first `sitecustomize` that it finds, and the user or the system may have one too."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def main() -> None:
    here = os.path.dirname(__file__)
    position = sys.path.index(here)
    entries = []
    if os.environ.get("TMUXTEAM_PYTHONPATH"):
        entries = os.environ["TMUXTEAM_PYTHONPATH"].split(os.pathsep)
    own_process = is_tmuxteam()
    if own_process:
        # It checks a teammate's permissions, so it must never load a teammate's files.
        entries = [entry for entry in entries if os.path.isabs(entry)]
    sys.path[position : position + 1] = map(os.path.abspath, entries)
    try:
        # This comes first, or a teammate's `sitecustomize.py` would run inside each guard that is written in Python.
        run_shadowed_file()
    finally:
        if PROJECT and WORKTREE and not own_process:
            sys.path[:] = map(in_worktree, sys.path)
            redirect_finders()
            if is_users_python():
                sys.meta_path.insert(0, PipGuard())


if __name__ == "sitecustomize":
    main()
