"""The user's tmuxteam commands, each with what it promises. `Story.command` checks what all of them promise."""

import json

from scripts.stories import edits, teammates
from scripts.stories.repository import tokens_in


def _some_names(story):
    """No names means every teammate."""
    if story.chance(0.3):
        return story.random.sample(story.names, story.random.randint(1, len(story.names)))
    return []


def _wanted_of(story, names, output):
    """The work that a merge or a diff must hold, and the tokens that count as there though they are not."""
    wanted = set().union(*(story.ledger.work[name] for name in names or story.names))
    excused = set(story.ledger.abandoned)
    if edits.SECRET in output:
        excused |= story.ledger.secrets
    return wanted, excused


def merge(story):
    repo = story.repo
    names = _some_names(story)
    options = [option for option, odds in (("--squash", 0.4), ("--force", 0.5)) if story.chance(odds)]
    branch = story.pick({"": 8, "main": 1, "side": 1, "review": 1})
    if branch:
        options += ["--to", branch]
    check = story.pick({"": 7, "touch litter": 2, "touch litter; false": 1})
    if check:
        options += ["--check", check]
    if story.chance(0.1):
        run = story.command("merge --dry-run", *names, *options)
        run.must_not_change(*run.before)
        return run.succeeded
    if story.chance(0.1):
        story.tell("the user's hooks and signing program, if any, will refuse")
        story.veto.touch()
    ref = f"refs/heads/{branch or 'main'}"
    old = repo.tip(ref) or repo.tip("main")
    run = story.command("merge", *names, *options)
    story.veto.unlink(missing_ok=True)
    new = repo.tip(ref) or old
    if run.was_refused:
        run.must_not_change(*run.before)
        for name in story.names:
            if f"{name} has been told" in run.output:
                teammates.read_mail(story, name)
        return False
    _check_checkout(story, run, ref, old, new)
    if new != old:
        assert "false" not in check, "It landed though the check fails"
        if "Forced: " in run.output and "may bring back what you dropped" in run.output:
            story.ledger.kept_by_teammate |= repo.tree(new) & story.ledger.dropped
        _check_commits(story, old, new, "--squash" in options)
    if new != old or run.succeeded:  # A merge that is killed lands all of the work or none.
        wanted, excused = _wanted_of(story, names, run.output)
        if run.was_killed:  # It had no time to name the ignored file.
            excused |= story.ledger.secrets
        story.ledger.must_hold(ref, repo.tree(new) | excused, wanted)
    return run.succeeded


def _check_commits(story, old, new, squash):
    repo = story.repo
    added = repo.commits(new, f"^{old}")
    assert not repo.commits(old, f"^{new}"), "The branch lost commits"
    assert not added & story.ledger.dropped_commits, "A commit that the user dropped is back"
    assert not squash or len(added) == 1, f"The squash is {len(added)} commits"
    if story.signs:
        assert all("\ngpgsig " in repo.git("cat-file", "commit", each) for each in added), "An unsigned commit landed"
    story.ledger.must_hold("The merged branch", repo.tree(new), repo.tree(old))
    story.ledger.must_not_revive("The merged branch", repo.tree(old), repo.tree(new))


def _check_checkout(story, run, ref, old, new):
    """Only the one branch moves. If the user is on it, their files follow, and their own changes stay."""
    before = run.before["user"]
    after = run.after["user"]
    assert before.refs | {ref: new} == after.refs | {ref: new}, "Another ref of the user's changed"
    if f"refs/heads/{story.repo.branch()}" != ref:
        assert before._replace(refs={}) == after._replace(refs={}), "The user's checkout changed"
        return
    landed = story.repo.git("diff", "--name-only", "--no-renames", old, new).split()
    for path in {*before.files, *after.files}.difference(landed):
        assert before.files.get(path) == after.files.get(path), f"The user's {path} changed"
    staged = set(before.index.splitlines()) ^ set(after.index.splitlines())
    assert {entry.split("\t")[1] for entry in staged} <= set(landed), "What the user had staged changed"
    for path in landed:
        committed = story.repo.run("cat-file", "blob", f"{new}:{path}").stdout
        assert tokens_in(after.files.get(path, "")) == tokens_in(committed), f"The user's {path} is not what landed"


def sync(story):
    names = _some_names(story)
    run = story.command("sync", *names, "--json")
    run.must_not_change("user", *set(story.names).difference(names or story.names))
    for name in story.names:
        story.must_keep_files(run, name)
    if run.was_killed:
        return False
    main = story.repo.tree("main")
    for result in json.loads(run.stdout)["teammates"]:
        name = result["name"]
        if result["state"] != "updated":
            run.must_not_change(name)
        if result["state"] in ("conflict", "blocked"):
            teammates.read_mail(story, name)
        if result["state"] in ("current", "updated") and run.after[name].files:
            present = tokens_in(*run.after[name].files.values())
            story.ledger.must_hold(f"The synced worktree of {name}", present, main)
            stale = (present - main) & story.ledger.dropped_by_author()
            if story.ledger.abandoned & story.ledger.work[name]:
                continue
            assert not stale, f"The synced worktree of {name} still has {sorted(stale)}, which the user dropped"
    return run.succeeded


def diff(story):
    names = _some_names(story)
    run = story.command("diff", *names)
    run.must_not_change(*run.before)
    if run.succeeded:
        wanted, excused = _wanted_of(story, names, run.output)
        added = tokens_in(*(line for line in run.stdout.splitlines() if line.startswith("+")))
        # A diff leaves out what git ignores in the worktree.
        present = added | story.repo.history("main") | excused | story.ledger.secrets
        story.ledger.must_hold("The diff, with main,", present, wanted)
    return run.succeeded


def _manage(story, *arguments):
    """These commands may remove a worktree or make one, but never touch the user's things or edit a teammate's."""
    run = story.command(*arguments)
    run.must_not_change("user")
    run.must_not_change(*run.untouched_worktrees)
    return run


def stop(story):
    if story.supervisor() and story.running() and story.chance(0.25):
        return _manage(story, "stop", story.random.choice(story.running())).succeeded
    return _manage(story, "stop").succeeded


def resume(story):
    return _manage(story, "resume").succeeded


def cleanup(story):
    return _manage(story, "cleanup", "--yes").succeeded


def purge(story):
    run = _manage(story, "cleanup --purge", "--yes")
    if run.was_refused:
        run.must_not_change(*run.before)
    return run.succeeded
