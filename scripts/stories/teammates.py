"""What a running teammate does in its worktree. The real members only sleep, and the story acts for them."""

import json
import re

from scripts.stories import edits
from scripts.stories.repository import files_in, tokens_in, tokens_under
from tests.box import kill

MARKER = re.compile(r"^(<{7}|={7}|>{7}).*\n", re.MULTILINE)
ADVICE = re.compile(r"`git merge ([0-9a-f]{40})`")


def edit(story, name):
    edits.edit(story, name, story.repo.worktrees[name])
    return True


def commit(story, name):
    edit(story, name)
    story.tell(f"{name} commits")
    return _commit_all(story, name)


def _commit_all(story, name):
    folder = story.repo.worktrees[name]
    story.repo.git("add", "--all", folder=folder)
    return story.repo.succeeds("commit", "-m", f"Step {story.step}", folder=folder)


def do_task(story, name):
    """Claim a task, which may depend on an earlier one, then work on it and complete it."""
    add = ["task", "add", f"Step {story.step}", "--team", "t", "--json"]
    needed = set()
    if story.done_tasks and story.chance(0.5):
        earlier = story.random.choice(list(story.done_tasks))
        needed = story.done_tasks[earlier]
        add += ["--after", earlier]
    story.tell(f"tmuxteam {' '.join(add)}")
    task = json.loads(story.box.run(*add).stdout)["id"]
    if not _claim(story, name, task, needed):
        return False
    edit(story, name)
    return _complete(story, name, task)


def _claim(story, name, task, needed):
    run = story.command("task claim", task, "--as", name)
    run.must_not_change(*(other for other in run.before if other != name))
    story.must_keep_files(run, name)
    advice = ADVICE.findall(run.output)
    if advice:
        story.advice[name] = advice[-1]
    elif run.succeeded and "may lack" not in run.output:
        # Once the user has dropped work, a later task need not start from it.
        present = tokens_under(story.repo.worktrees[name]) | story.ledger.dropped
        story.ledger.must_hold(f"The worktree of {name}", present, needed)
    return run.succeeded


def _complete(story, name, task):
    run = story.command("task done", task, "--as", name)
    run.must_not_change(*(other for other in run.before if other != name))
    assert run.after[name].files == run.before[name].files, f"The files of {name} changed"
    if run.succeeded:
        written = tokens_in(*run.after[name].files.values()) - story.ledger.secrets
        committed = story.repo.tree(story.repo.tip("HEAD", story.repo.worktrees[name]))
        story.ledger.must_hold(f"The last commit of {name}", committed, written)
        story.done_tasks[task] = written & story.ledger.work[name]
    return run.succeeded


def read_mail(story, name):
    advice = ADVICE.findall(story.box.run("inbox", "--team", "t", "--as", name, "--json").stdout)
    if advice:
        story.advice[name] = advice[-1]


def resolve(story, name):
    """Do as the teammate was told, and keep both sides of each conflict."""
    repo = story.repo
    folder = repo.worktrees[name]
    other = story.advice.pop(name)
    _commit_all(story, name)
    merged = repo.succeeds("merge", other, folder=folder)
    conflicts = repo.git("diff", "--name-only", "--diff-filter=U", folder=folder).split()
    story.tell(f"{name} commits, merges {other[:8]} and keeps both sides in {conflicts}")
    for path, text in files_in(folder).items():
        if path in conflicts:
            story.box.write(folder / path, MARKER.sub("", text))
            story.ledger.kept_by_teammate |= tokens_in(text)
    # Git overwrites an ignored file without asking, and here that is the teammate's own doing.
    story.ledger.work[name] -= story.ledger.secrets - repo.reachable()
    return merged or _commit_all(story, name)


def get_killed(story, name):
    story.tell(f"{name} is killed")
    kill(story.box.member(name).process.pid)
    if story.supervisor():
        story.box.reaches(name, "dead")
    return True
