"""Give a fresh checkout the git-ignored files that its code needs: `node_modules`, and what Python's builds made."""

import os
import re
import shutil
from pathlib import Path

from tmuxteam.base.git import git, git_paths
from tmuxteam.base.paths import real_path

COMPILED = (".so", ".dylib")
# This is how a script in pnpm's `.bin` names the program that it starts.
SHIM_TARGET = re.compile(rb'"\$basedir/(\.\./[^"]+)"')


def ignored_entries(project: str) -> list[str]:
    return git_paths(project, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


def link_dependencies(project: str, folder: str, ignored: list[str]) -> bool:
    """Git ignores all that this creates, and removing `folder` removes only links and copies.

    `ignored` are the project's `ignored_entries`. Returns whether the folder has any of them now.
    """
    mirror = _Mirror(real_path(Path(project)), real_path(Path(folder)))
    copied = []
    for name in ignored:
        source = mirror.project / name
        target = mirror.checkout / name
        if os.path.lexists(target) or not target.parent.is_dir() or not source.exists():
            continue
        if source.is_dir():
            mirror.fill(source, target)
        elif source.suffix in COMPILED or (source.suffix == ".py" and _is_in_package(source, mirror.project)):
            shutil.copy2(source, target)  # Through a link, a build in the checkout would overwrite the user's file.
            copied.append(name)
    if copied:
        # The rule that ignores a file may be uncommitted, and then the copy would be committed as a teammate's work.
        for name in git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0"):
            if name in copied:
                (mirror.checkout / name).unlink()
    return any(os.path.lexists(mirror.checkout / name) for name in ignored)


def _is_in_package(path: Path, project: Path) -> bool:
    parents = path.relative_to(project).parents
    return any(parent.name == "src" or (project / parent / "__init__.py").exists() for parent in parents)


class _Mirror:
    def __init__(self, project: Path, checkout: Path) -> None:
        self.project = project
        self.checkout = checkout

    def fill(self, source: Path, target: Path) -> None:
        """Make the checkout's version of an ignored folder, if code needs it."""
        if source.name == "node_modules":
            self._link_packages(source, target)
        elif source.name == "build" and any(source.glob("__editable__.*")):
            # The strict mode of setuptools installs a tree of links to the source files.
            for tree in source.glob("__editable__.*"):
                self._copy_tree(tree, target / tree.name)
        elif source.suffix == ".egg-info" or (any(source.glob("*.py")) and _is_in_package(source, self.project)):
            self._copy_tree(source, target)
        else:
            return
        (target / ".gitignore").unlink(missing_ok=True)  # It could be a link to the user's.
        (target / ".gitignore").write_text("*\n")

    def _destination(self, path: Path) -> Path:
        """Where the checkout finds what `path` leads to: its own copy of the project's code, or else the same file."""
        real = real_path(path)
        if not real.is_relative_to(self.project):
            return real
        relative = real.relative_to(self.project)
        if "node_modules" in relative.parts:
            return real
        return self.checkout / relative

    def _copy_tree(self, source: Path, target: Path) -> None:
        target.mkdir(parents=True)
        for entry in source.iterdir():
            if entry.is_symlink():
                (target / entry.name).symlink_to(self._destination(entry))
            elif entry.is_file():
                shutil.copy2(entry, target / entry.name)
            elif entry.is_dir() and entry.name != "__pycache__":
                self._copy_tree(entry, target / entry.name)

    def _link_packages(self, source: Path, target: Path) -> None:
        """Make a real folder with a link to each package, so that an installer replaces links and not the user's files.

        Caches and the installers' own records have names that start with a dot, and are left out.
        """
        target.mkdir()
        for entry in source.iterdir():
            link = target / entry.name
            if entry.is_dir() and (entry.name == ".bin" or entry.name.startswith("@")):
                self._link_packages(entry, link)
            elif source.name == ".bin" and entry.is_file() and not entry.is_symlink():
                self._copy_shim(entry, link)
            elif not entry.name.startswith("."):
                link.symlink_to(self._destination(entry))

    def _copy_shim(self, source: Path, target: Path) -> None:
        def relocate(found: re.Match[bytes]) -> bytes:
            program = self._destination(source.parent / os.fsdecode(found[1]))
            return b'"$basedir/' + os.fsencode(os.path.relpath(program, target.parent)) + b'"'

        target.write_bytes(SHIM_TARGET.sub(relocate, source.read_bytes()))
        shutil.copymode(source, target)
