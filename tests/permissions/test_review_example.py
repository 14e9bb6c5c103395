"""A review of this very repository, by models that explore as real ones do, needs no approval."""

import re
from pathlib import Path

import pytest

from tmuxteam.demo.server import call, reply

ROOT = Path(__file__).parents[2]
REVIEWERS = ["security", "performance", "tests"]
ANSWER = "The review found nothing serious."
EXPLORATION = [
    "git log --oneline -5",
    "git show --stat HEAD",
    "git status && git diff HEAD~1 HEAD | head -100",
    "ls -la",
    "grep -rn 'def ' --include='*.py' tmuxteam | head -20",
    "cd tmuxteam && sed -n '1,40p' __init__.py 2>&1",
    "find tests -name '*.py' | xargs wc -l | tail -3",
]


def explore():
    return reply(*(call("Bash", command=command) for command in EXPLORATION))


def answer_once_all_reported(request):
    if all(f"Report of {name}." in request.history for name in REVIEWERS):
        return reply(ANSWER)
    return reply("Waiting for the others.")


@pytest.fixture
def clone(api):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    api.write(api.home / ".gitconfig", "[safe]\ndirectory = *\n")
    api.git("clone", "-q", "--depth", "1", ROOT.as_uri(), ".")
    api.write("NEWS", "One more line.\n")
    api.git("add", "NEWS")
    api.git("commit", "-qm", "Add the news")
    return api


def check_nothing_was_asked_or_refused(box):
    for name in ["team-lead", *REVIEWERS]:
        results = [block for request in box.requests(name) for block in request.fresh if block["type"] == "tool_result"]
        assert len(results) >= len(EXPLORATION)
        assert [result for result in results if result.get("is_error")] == []
        assert "Add the news" in box.requests(name)[-1].history


def test_the_readmes_example(clone):
    goal = re.search(r'tmuxteam spawn "(Review .*)"', (ROOT / "README.md").read_text())[1]
    hires = [call("Agent", name=name, prompt=f"Review the last commit for {name}.") for name in REVIEWERS]
    clone.script(lead=[explore(), reply(*hires), *[answer_once_all_reported] * 8])
    clone.script(**{name: [explore(), reply(f"Report of {name}.")] for name in REVIEWERS})
    # Under --wait with no terminal, any request is refused, and so shows as a failed call.
    assert ANSWER in clone.run("spawn", goal, "--wait").stdout
    check_nothing_was_asked_or_refused(clone)


def test_the_review_preset(clone):
    clone.script(lead=[explore(), *[answer_once_all_reported] * 8])
    for number, name in enumerate(REVIEWERS, 1):
        finish = reply(call("TaskUpdate", taskId=str(number), status="completed"))
        clone.script(**{name: [explore(), finish, reply(f"Report of {name}.")]})
    assert ANSWER in clone.run("spawn", "-f", "review", "--wait").stdout
    check_nothing_was_asked_or_refused(clone)


def test_the_review_preset_neither_writes_nor_reads_outside(api):
    api.repository()
    api.write(api.home / "private.txt", "PRIVATE\n")
    commands = ["git log --out{put,put}=f", "git log --out$1put=$HOME/x", "git diff /dev/null ~/private.txt"]
    api.script(lead=[reply(*(call("Bash", command=command) for command in commands))])
    api.run("spawn", "-f", "review", "--wait", code=None)
    assert api.request("team-lead", 1).news.count("Nobody is there") == len(commands)
    assert not (api.project / "f").exists() and not (api.home / "x").exists()
