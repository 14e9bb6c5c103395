import os
import stat

import pytest

from tests.box import is_running, until
from tmuxteam.base.errors import TeamError
from tmuxteam.base.specs import Policy, Role
from tmuxteam.permissions.policy import Permissions
from tmuxteam.team.actor import Actor
from tmuxteam.tools.base import Workspace
from tmuxteam.tools.bash import Bash
from tmuxteam.tools.files import Edit, Read, Write
from tmuxteam.tools.search import Glob, Grep


@pytest.fixture
def desks(found):
    team = found(given=Policy(deny=["Read(secret*)"]))
    return [
        Workspace(Actor(team, name), Permissions(team, team.roster().get(name), Role()), {})
        for name in ("alice", "bob")
    ]


def test_a_file_that_a_teammate_changed_is_not_overwritten(box, desks):
    alice, bob = desks
    path = box.write("a.py", "one\n")
    with pytest.raises(TeamError, match="Read it before"):
        Write("a.py", "blind").run(alice)
    for queue in desks:
        Read("a.py").run(queue)
    Edit("a.py", "one", "bob's").run(bob)
    for change in (Write("a.py", "x"), Edit("a.py", "bob's", "x")):
        with pytest.raises(TeamError, match="changed by bob"):
            change.run(alice)
    path.write_text("by hand\n")
    with pytest.raises(TeamError, match="a command or a person"):
        Edit("a.py", "by", "x").run(bob)
    assert path.read_text() == "by hand\n"


def test_edits_keep_endings_mark_mode_links_and_odd_bytes(box, desks):
    path = box.write("run", b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n", executable=True)
    (box.project / "link").symlink_to(path)
    assert Read("link", limit=2).run(desks[0]).startswith("1\tone\n2\ttwo\n[There is more")
    Edit("link", "one\ntwo", "1\n2").run(desks[0])
    assert path.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9\r\n"
    Write("link", "a\nb\n").run(desks[0])
    assert path.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o755 and (box.project / "link").is_symlink()


def test_an_ambiguous_edit_is_refused(box, desks):
    Write("a", "x x").run(desks[0])
    with pytest.raises(TeamError, match="2 times"):
        Edit("a", "x", "y").run(desks[0])
    Edit("a", "x", "y", replace_all=True).run(desks[0])
    assert (box.project / "a").read_text() == "y y"


def test_read_refuses_what_is_not_text(box, desks):
    os.mkfifo(box.project / "pipe")
    box.write("blob", b"\0\1")
    for name, cause in (("pipe", "not a regular file"), ("blob", "binary"), ("nothing", "does not exist")):
        with pytest.raises(TeamError, match=cause):
            Read(name).run(desks[0])


@pytest.mark.parametrize("in_git", [True, False])
def test_searches_leave_out_what_is_denied_ignored_or_outside(box, desks, in_git):
    if in_git:
        box.repository(**{".gitignore": "build/\n"})
        box.write("build/c.py", "needle")
    for name in ("src/a.py", "src/deep/b.ts", "secret.py"):
        box.write(name, "hay\r\nNeedle é\r\n")
    (box.project / "out.txt").symlink_to(box.write(box.home / "private", "needle"))
    assert Glob("**/*.{py,ts}").run(desks[0]).split() == ["src/a.py", "src/deep/b.ts"]
    assert Glob("src/*.py").run(desks[0]) == "src/a.py"
    assert Grep("needle é$|^needle$", ignore_case=True).run(desks[0]).split("\n") == [
        "src/a.py:2:Needle é",
        "src/deep/b.ts:2:Needle é",
    ]
    assert Grep("Needle", glob="*.ts").run(desks[0]) == "src/deep/b.ts:2:Needle é"
    assert Glob("../home/*").access().target == "./../home/"


def test_a_command_that_runs_out_of_time_is_killed_with_its_children(box, desks):
    with pytest.raises(TeamError, match=r"so far\n\[Timed out"):
        Bash("sleep 600 & echo $! > pid; echo so far; wait", timeout=1000).run(desks[0])
    until(lambda: not is_running(int((box.project / "pid").read_text())))


def test_a_background_job_neither_blocks_the_call_nor_dies_of_it(box, desks):
    job = "(while [ ! -e go ]; do sleep 0.01; done; echo logged; touch alive) & echo started"
    assert Bash(job).run(desks[0]) == "started"
    box.write("go", "")
    until((box.project / "alive").exists)
