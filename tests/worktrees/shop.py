"""A repository with a team of programs in worktrees, whose work the tests do for them."""

from pathlib import Path

FILES = {"shared": "one\n", "kept": "kept\n"}


def start(box, *names, extra=(), **options):
    """Returns each teammate's folder. The repository is made if the test has not made it."""
    if not (box.project / ".git").exists():
        box.repository(**FILES)
    box.git("config", "user.name", "The User")
    box.git("config", "user.email", "user@example.com")
    members = box.programs(*names, extra=["--worktrees", *extra], **options)["members"]
    return [Path(member["cwd"]) for member in members]


def finish(box, folder, subject="a task", **files):
    """A teammate writes files and completes a task. Returns the task's id."""
    for name, text in files.items():
        box.write(folder / name, text)
    task = box.json("task", "add", subject, "--owner", folder.name)["id"]
    box.run("task", "done", task, "--as", folder.name)
    return task


def commit(box, folder=None, **files):
    """The user commits, or a teammate does by itself."""
    folder = folder or box.project
    for name, text in files.items():
        box.write(folder / name, text)
    box.git("add", "--force", *files, cwd=folder)
    box.git("commit", "-qm", f"Change {', '.join(files)}", cwd=folder)
    return box.git("rev-parse", "HEAD", cwd=folder)


def tracked(box, revision="HEAD"):
    return set(box.git("ls-tree", "-rz", "--name-only", revision).split("\0")[:-1])


def branches(box):
    return box.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()


def everything(box, *folders):
    """All that a refusal must leave as it was."""
    files = {
        path: path.read_bytes()
        for folder in (box.project, *folders)
        for path in folder.rglob("*")
        if path.is_file() and ".git" not in path.parts
    }
    indexes = [box.git("ls-files", "--stage", cwd=folder) for folder in (box.project, *folders)]
    return files, indexes, box.git("for-each-ref"), box.git("worktree", "list", "--porcelain")


def refused(box, folders, *arguments):
    """The error of a command that has changed nothing."""
    before = everything(box, *folders)
    error = box.error(*arguments)
    assert everything(box, *folders) == before
    return error


def with_submodule(box):
    library = box.folder / "library"
    box.write(library / "lib.txt", "library\n")
    box.git("init", "-q", cwd=library)
    commit(box, library, **{"lib.txt": "library\n"})
    box.repository(**FILES)
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub")
    box.git("commit", "-qm", "Add a submodule")


def follow_advice(box, folder):
    """A teammate runs the `git merge` that its last mail names."""
    told = box.json("inbox", "--as", folder.name)[-1]["text"]
    box.git("merge", told.split("`git merge ")[1].split("`")[0], cwd=folder, code=None)
