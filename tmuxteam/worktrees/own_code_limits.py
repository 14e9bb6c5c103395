"""Find what keeps a worktree from running its own code with no setup."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from tmuxteam.base.git import GitError, git
from tmuxteam.base.paths import real_path
from tmuxteam.worktrees.own_code import VENV_NAMES

NEW_VENV = "python -m venv .venv && .venv/bin/pip install -e ."
# Each row has a file that names dependencies, where they are installed, and the command that installs them.
NOT_LINKED = (
    ("package.json", ".pnp.cjs", "yarn install"),
    ("package.json", ".pnp.js", "yarn install"),
    ("composer.json", "vendor", "composer install"),
    ("Gemfile", "vendor/bundle", "bundle install"),
    ("go.mod", "vendor", "go mod vendor"),
    ("mix.exs", "deps", "mix deps.get"),
    ("Podfile", "Pods", "pod install"),
    ("pubspec.yaml", ".dart_tool", "dart pub get"),
    ("pyproject.toml", "__pypackages__", "pdm install"),
)
# These are the import hooks that our `sitecustomize.py` redirects.
KNOWN_FINDER = re.compile(r"import (__editable___|_editable_impl_)")


def limits(project: str, env: Mapping[str, str]) -> list[str]:
    """A sentence for each thing that `environment` and `link_dependencies` cannot arrange."""
    root = real_path(Path(project))
    problems = _python_problems(root, env) + _unbuilt_workspaces(root)
    for manifest, installed, command in NOT_LINKED:
        if (root / manifest).exists() and _is_ignored(root, root / installed):
            problems.append((f"Worktrees will not have {installed}, which git ignores", command))
    return [f"{problem}: use --setup, as in --setup '{command}'." for problem, command in dict.fromkeys(problems)]


def _python_problems(project: Path, env: Mapping[str, str]) -> list[tuple[str, str]]:
    problems = []
    prefixes = {real_path(Path(env[name])) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)}
    python = shutil.which("python3", path=env.get("PATH"))
    if python:
        prefixes.add(real_path(Path(python).parent.parent))
    for name in VENV_NAMES:
        unused = (project / name / "pyvenv.cfg").exists() and real_path(project / name) not in prefixes
        if unused and not (project / "uv.lock").exists():  # `uv run` makes a venv by itself
            problems.append(f"Worktrees will not have {name}, and it is not activated")
    for entry in env.get("PYTHONPATH", "").split(os.pathsep):
        if "site-packages" not in entry and _is_ignored(project, real_path(project / entry)):
            problems.append(f"Worktrees will not have {entry}, which is on PYTHONPATH and which git ignores")
    own_name = _package_name(project)
    for prefix in sorted(prefixes):
        for record in sorted(prefix.glob("lib/python*/site-packages/*.dist-info")):
            problem = _install_problem(project, own_name, record)
            if problem:
                problems.append(problem)
    return [(problem, NEW_VENV) for problem in problems]


def _install_problem(project: Path, own_name: str, record: Path) -> str:
    """Why a worktree cannot run its own code for the package with this `.dist-info`, or "" if it can or need not."""
    name = record.name.partition("-")[0]
    origin = _read_json(record / "direct_url.json")
    source = None
    if "dir_info" in origin:
        source = real_path(Path(unquote(urlsplit(origin.get("url", "")).path)))
    if source is None or not source.is_relative_to(project):
        if name.lower() == own_name:
            return f"{name} is installed from outside the project, so tests in a worktree may import that copy"
        return ""
    prefix = record.parents[3]
    if prefix.is_relative_to(project) and source.is_relative_to(prefix):  # pip keeps clones of dependencies there
        return ""
    if not origin["dir_info"].get("editable"):
        return f"{name} is not an editable install, so tests in a worktree may import the installed copy"
    if _is_ignored(project, source):
        return f"Worktrees will not have {name}, which is installed from a folder that git ignores"
    if "-none-any" not in _read(record / "WHEEL"):
        return f"{name} has compiled code, which is not built again for a worktree"
    if not _can_be_redirected(record):
        return f"The editable install of {name} is of an unknown kind, so a worktree may import your checkout's code"
    return ""


def _can_be_redirected(record: Path) -> bool:
    lines = []
    for name in re.findall(r"^([^,\n]+\.pth),", _read(record / "RECORD"), re.MULTILINE):
        lines += _read(record.parent / name).splitlines()
    return any(os.path.isabs(line) or KNOWN_FINDER.match(line) for line in lines)


def _package_name(project: Path) -> str:
    """The project's name as it is written in a `.dist-info` folder's, or ""."""
    try:
        name = tomllib.loads(_read(project / "pyproject.toml"))["project"]["name"]
        return re.sub(r"[-_.]+", "_", name).lower()
    except (tomllib.TOMLDecodeError, KeyError, TypeError):
        return ""


def _unbuilt_workspaces(project: Path) -> list[tuple[str, str]]:
    """The packages of a Node workspace import each other's built files, which a fresh checkout lacks."""
    if "workspaces" not in _read_json(project / "package.json") and not (project / "pnpm-workspace.yaml").exists():
        return []
    for name in git(project, "ls-files", "-z", "*/package.json").split("\0")[:-1]:
        manifest = _read_json(project / name)
        entries = json.dumps([manifest.get("main"), manifest.get("exports")])
        for top in dict.fromkeys(re.findall(r'"(?:\./)?([\w-]+)/', entries)):
            built = Path(name).with_name(top)
            if _is_ignored(project, project / built):
                problem = f"Worktrees will not have the workspace's built files, such as {built}"
                return [(problem, "npm ci && npm run build")]
    return []


def _is_ignored(project: Path, path: Path) -> bool:
    if path == project or not path.is_relative_to(project) or not path.exists():
        return False
    try:
        git(project, "check-ignore", "--quiet", str(path))
    except GitError:
        return False
    return True


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace")
    except OSError:
        return ""


def _read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(_read(path))
    except ValueError:
        return {}
    if isinstance(value, dict):
        return value
    return {}
