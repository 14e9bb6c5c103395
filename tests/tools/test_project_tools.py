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
def workspaces(found):
    team = found(given=Policy(deny=["Read(secret*)"]))
    return [
        Workspace(Actor(team, name), Permissions(team, team.roster().get(name), Role()), {})
        for name in ("alice", "bob")
    ]


def test_a_file_that_a_teammate_changed_is_not_overwritten(box, workspaces):
    alice, bob = workspaces
    path = box.write("a.py", "one\n")
    with pytest.raises(TeamError, match="Read it before"):
        Write("a.py", "blind").run(alice)
    for workspace in workspaces:
        Read("a.py").run(workspace)
    Edit("a.py", "one", "bob's").run(bob)
    for change in (Write("a.py", "x"), Edit("a.py", "bob's", "x")):
        with pytest.raises(TeamError, match="changed by bob"):
            change.run(alice)
    path.write_text("by hand\n")
    with pytest.raises(TeamError, match="a command or a person"):
        Edit("a.py", "by", "x").run(bob)
    assert path.read_text() == "by hand\n"


def test_edits_keep_endings_mark_mode_links_and_odd_bytes(box, workspaces):
    path = box.write("run", b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n", executable=True)
    (box.project / "link").symlink_to(path)
    assert Read("link", limit=2).run(workspaces[0]).startswith("1\tone\n2\ttwo\n[There is more")
    Edit("link", "one\ntwo", "1\n2").run(workspaces[0])
    assert path.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9\r\n"
    Read("link").run(workspaces[0])
    Write("link", "a\nb\n").run(workspaces[0])
    assert path.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o755 and (box.project / "link").is_symlink()


def test_an_ambiguous_edit_is_refused(box, workspaces):
    Write("a", "x x").run(workspaces[0])
    with pytest.raises(TeamError, match="2 times"):
        Edit("a", "x", "y").run(workspaces[0])
    Edit("a", "x", "y", replace_all=True).run(workspaces[0])
    assert (box.project / "a").read_text() == "y y"


def test_read_refuses_what_is_not_text(box, workspaces):
    os.mkfifo(box.project / "pipe")
    box.write("blob", b"\0\1")
    for name, cause in (("pipe", "not a regular file"), ("blob", "binary"), ("nothing", "does not exist")):
        with pytest.raises(TeamError, match=cause):
            Read(name).run(workspaces[0])


@pytest.mark.parametrize("in_git", [True, False])
def test_searches_leave_out_what_is_denied_ignored_or_outside(box, workspaces, in_git):
    if in_git:
        box.repository(**{".gitignore": "build/\n"})
        box.write("build/c.py", "needle")
    for name in ("src/a.py", "src/deep/b.ts", "secret.py"):
        box.write(name, "hay\r\nNeedle é\r\n")
    (box.project / "out.txt").symlink_to(box.write(box.home / "private", "needle"))
    assert Glob("**/*.{py,ts}").run(workspaces[0]).split() == ["src/a.py", "src/deep/b.ts"]
    assert Glob("src/*.py").run(workspaces[0]) == "src/a.py"
    assert Grep("needle é$|^needle$", ignore_case=True).run(workspaces[0]).split("\n") == [
        "src/a.py:2:Needle é",
        "src/deep/b.ts:2:Needle é",
    ]
    assert Grep("Needle", glob="*.ts").run(workspaces[0]) == "src/deep/b.ts:2:Needle é"
    assert Glob("../home/*").access().target == "./../home/"


def test_a_command_that_runs_out_of_time_is_killed_with_its_children(box, workspaces):
    with pytest.raises(TeamError, match=r"so far\n\[Timed out"):
        Bash("sleep 600 & echo $! > pid; echo so far; wait", timeout=1000).run(workspaces[0])
    until(lambda: not is_running(int((box.project / "pid").read_text())))


def test_a_background_job_neither_blocks_the_call_nor_dies_of_it(box, workspaces):
    job = "(while [ ! -e go ]; do sleep 0.01; done; echo logged; touch alive) & echo started"
    assert Bash(job).run(workspaces[0]) == "started"
    box.write("go", "")
    until((box.project / "alive").exists)


def shown(name, workspace):
    """A file as a model would write it back."""
    return "".join(line.partition("\t")[2] + "\n" for line in Read(name).run(workspace).split("\n"))


@pytest.mark.parametrize("data", ["café\nplain\n".encode("cp1252"), b"x" * 3000 + b"\nplain\n"], ids=["cp1252", "long"])
def test_writing_back_what_read_could_not_show_is_refused(box, workspaces, data):
    path = box.write("file", data)
    with pytest.raises(TeamError, match="Use Edit"):
        Write("file", shown("file", workspaces[0])).run(workspaces[0])
    Edit("file", "plain", "edited").run(workspaces[0])
    assert path.read_bytes() == data.replace(b"plain", b"edited")


def test_no_second_encoding_is_mixed_into_a_file(box, workspaces):
    path = box.write("file", "café\nplain\n".encode("cp1252"))
    Read("file").run(workspaces[0])
    for change in (Edit("file", "plain", "thé"), Edit("file", "caf\ufffd", "x"), Write("file", "café\n")):
        with pytest.raises(TeamError, match="not UTF-8"):
            change.run(workspaces[0])
    assert path.read_bytes() == b"caf\xe9\nplain\n"


def test_write_keeps_the_ending_of_each_unchanged_line(box, workspaces):
    path = box.write("file", b"one\r\n\ntwo\n\r\nthree\n")
    Write("file", shown("file", workspaces[0]).replace("three", "3")).run(workspaces[0])
    assert path.read_bytes() == b"one\r\n\ntwo\n\r\n3\n"


@pytest.mark.parametrize("new", ["a", "a much longer text"])
def test_a_file_with_a_hard_link_stays_the_same_file(box, workspaces, new):
    path = box.write("file", "old text\n")
    os.link(path, box.project / "twin")
    Read("file").run(workspaces[0])
    Edit("file", "old text", new).run(workspaces[0])
    assert (box.project / "twin").samefile(path) and path.read_text() == f"{new}\n"
    assert sorted(os.listdir(box.project)) == ["file", "twin"]


def test_a_project_that_was_moved_is_not_made_again(box, workspaces):
    box.project.rename(box.folder / "moved")
    for name in ("new", "sub/new", str(box.project / "new")):
        with pytest.raises(TeamError, match="no longer exists"):
            Write(name, "x").run(workspaces[0])
    assert not box.project.exists()


@pytest.mark.parametrize(
    ("variables", "asked"),
    [
        ({"BASH_DEFAULT_TIMEOUT_MS": "100"}, None),
        ({"BASH_DEFAULT_TIMEOUT_MS": "50", "BASH_MAX_TIMEOUT_MS": "100"}, 9000),
    ],
)
def test_the_time_limits_follow_claude_codes_variables(workspaces, monkeypatch, variables, asked):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(TeamError, match=r"Timed out after 0\.1 s"):
        Bash("sleep 600", asked).run(workspaces[0])


def test_a_folder_that_was_renamed_since_the_read_is_not_made_again_by_oversight(box, workspaces):
    box.write("src/a.py", "one\n")
    Read("src/a.py").run(workspaces[0])
    (box.project / "src").rename(box.project / "lib")
    with pytest.raises(TeamError, match="src no longer exists"):
        Write("src/a.py", "two\n").run(workspaces[0])
    assert not (box.project / "src").exists()


def test_write_does_not_drop_lines_that_were_never_read(box, workspaces):
    path = box.write("long", "line\n" * 3000)
    Read("long").run(workspaces[0])
    with pytest.raises(TeamError, match="only a part"):
        Write("long", "line\n" * 2000).run(workspaces[0])
    assert path.read_text() == "line\n" * 3000
    for offset in (1, 2001):
        Read("long", offset).run(workspaces[1])
    assert Write("long", "short\n").run(workspaces[1]) == "Changed long."


def test_replace_all_finds_both_kinds_of_line_ending(box, workspaces):
    path = box.write("file", b"a\nb\na\r\nb\n")
    Read("file").run(workspaces[0])
    Edit("file", "a\nb", "c\nd", replace_all=True).run(workspaces[0])
    assert path.read_bytes() == b"c\nd\nc\r\nd\n"
