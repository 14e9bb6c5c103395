"""Make commands in a worktree run that worktree's code, with the dependencies that the user has installed."""

import os
from collections.abc import Mapping
from pathlib import Path

from tmuxteam.base.paths import real_path

VENV_NAMES = (".venv", "venv")
# This folder holds our `sitecustomize.py`, which reads the variables below.
PYTHON_PATH = str(Path(__file__).with_name("python_path"))
PROJECT = "TMUXTEAM_PROJECT"
WORKTREE = "TMUXTEAM_WORKTREE"
USER_PYTHONPATH = "TMUXTEAM_PYTHONPATH"
USER_VENV = "TMUXTEAM_USER_VENV"
SETUP = "TMUXTEAM_SETUP"


def environment(project: str, folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """The whole environment for a command in the checkout `folder`. `env` may be this function's own result."""
    worktree = real_path(Path(folder))
    adapted = _adapted(real_path(Path(project)), worktree, env)
    for name in VENV_NAMES:
        if (worktree / name / "pyvenv.cfg").is_file():
            adapted["VIRTUAL_ENV"] = str(worktree / name)
            _put_first(worktree / name, adapted)
            break
    return adapted


def setup_environment(project: str, folder: str, env: Mapping[str, str]) -> dict[str, str]:
    """The environment for the user's setup command, in which installers use the worktree's `.venv` or fail.

    The user's venv stays on the PATH, since it may hold the only `python` or `uv`. `sitecustomize.py` stops its pip.
    """
    worktree = real_path(Path(folder))
    adapted = _adapted(real_path(Path(project)), worktree, env)
    adapted.pop("VIRTUAL_ENV", None)
    adapted.pop("CONDA_PREFIX", None)
    adapted[SETUP] = "1"
    adapted["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
    # `uv pip` installs into any venv that it finds on the PATH. Older versions know only the second name.
    pythons = os.pathsep.join(_outside_venv(entry) for entry in _entries(adapted))
    adapted["UV_PYTHON_SEARCH_PATH"] = pythons
    adapted["UV_TEST_PYTHON_PATH"] = pythons
    _put_first(worktree / ".venv", adapted)
    return adapted


def _outside_venv(entry: str) -> str:
    """For a venv's `bin`, the folder of the Python that the venv was made from."""
    if os.path.exists(Path(entry, "../pyvenv.cfg")):
        return str(real_path(Path(entry, "python")).parent)
    return entry


def _adapted(project: Path, worktree: Path, env: Mapping[str, str]) -> dict[str, str]:
    adapted = users_environment(env)
    adapted[PROJECT] = str(project)
    adapted[WORKTREE] = str(worktree)
    # The user's entries are added by `sitecustomize.py`, which keeps a teammate's files from our own processes.
    adapted[USER_PYTHONPATH] = adapted.get("PYTHONPATH", "")
    adapted["PYTHONPATH"] = PYTHON_PATH
    adapted["PATH"] = os.pathsep.join(_path_entry(entry, project, worktree) for entry in _entries(adapted))
    if adapted.get("VIRTUAL_ENV"):
        adapted[USER_VENV] = os.path.realpath(adapted["VIRTUAL_ENV"])
    if os.path.isabs(adapted.get("UV_PROJECT_ENVIRONMENT", "")):
        del adapted["UV_PROJECT_ENVIRONMENT"]  # Otherwise `uv run` would point the user's venv at the worktree.
    return adapted


def users_environment(env: Mapping[str, str]) -> dict[str, str]:
    """The environment without what was done to it for a worktree."""
    plain = dict(env)
    if WORKTREE not in plain or PROJECT not in plain:
        return plain
    worktree = Path(plain.pop(WORKTREE))
    project = Path(plain.pop(PROJECT))
    plain.pop(SETUP, None)

    users_venv = plain.pop(USER_VENV, "")
    if Path(plain.get("VIRTUAL_ENV", "")).is_relative_to(worktree):
        del plain["VIRTUAL_ENV"]
        if users_venv:
            plain["VIRTUAL_ENV"] = users_venv

    own_venvs = [worktree / name / "bin" for name in VENV_NAMES]
    entries = []
    for entry in _entries(plain):
        if not Path(entry).is_relative_to(worktree):
            entries.append(entry)
        elif Path(entry) not in own_venvs:
            entries.append(str(project / Path(entry).relative_to(worktree)))
    plain["PATH"] = os.pathsep.join(entries)

    users_entries = plain.pop(USER_PYTHONPATH, "")
    entries = []
    for entry in plain.get("PYTHONPATH", "").split(os.pathsep):
        if entry != PYTHON_PATH:
            entries.append(entry)
        elif users_entries:
            entries.append(users_entries)
    plain["PYTHONPATH"] = os.pathsep.join(entries)
    return plain


def _entries(env: Mapping[str, str]) -> list[str]:
    return env.get("PATH", os.defpath).split(os.pathsep)


def _path_entry(entry: str, project: Path, worktree: Path) -> str:
    """The worktree's counterpart of a folder of the project's programs, if it has one."""
    if not os.path.isabs(entry):
        return entry
    folder = real_path(Path(entry))
    if not folder.is_relative_to(project) or os.path.exists(folder.parent / "pyvenv.cfg"):
        return entry
    counterpart = worktree / folder.relative_to(project)
    if counterpart.is_dir():
        return str(counterpart)
    return entry


def _put_first(venv: Path, env: dict[str, str]) -> None:
    env["PATH"] = os.pathsep.join([str(venv / "bin"), *_entries(env)])
