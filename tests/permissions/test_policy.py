import pytest

from tmuxteam.base.specs import Role
from tmuxteam.base.terms import Mode
from tmuxteam.store.roster import Worktree

GIT = ["Bash(git status *)", "Bash(git log:*)", "Bash(head *)", "Bash(npm test)"]


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "git  log --format='%h; %s' -n 3",
        'git log --grep "a && b" | head -5',
        "git status && npm test 2>&1",
        "git status > /dev/null",
        "cd src && git status",
        "git log \\\n  --oneline",
        "head .gitignore",
        "head <<'EOF'\n$(not run)\nEOF",
    ],
)
def test_commands_that_the_rules_cover(judge, command):
    assert judge("Bash", command, allow=GIT) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "git statusx",
        "npm test --all",
        "git status; rm x",
        "git status && rm x",
        "git status || rm x",
        "git status | sh",
        "git status & rm x",
        "git status\nrm x",
        "git status $(rm x)",
        "git status `rm x`",
        'git status "a$(rm x)"',
        'git status "`rm x`"',
        "git status <(rm x)",
        "git status > file",
        "git status >> ~/.bashrc",
        "git status &> file",
        "git status >& file",
        "git status > $OUT",
        "> file git status",
        "npm test > /dev/null --all",
        "git status | npm test > /dev/null --all",
        "head < /etc/passwd",
        "head <<EOF\n`rm x`\nEOF",
        "head <<EOF\n$(rm x)\nEOF",
        "head <<EOF\n  a $(rm x)\nEOF",
        "head <<EOF > file\na\nEOF",
        "head <<EOF && rm x\na\nEOF",
        'head <<< "$(rm x)"',
        "git status ${X:-$(rm x)}",
        "git status ${X@P}",
        "git status $((X))",
        "git status \\ #; rm x",
        "git status\\\nx",
        "git status\r\nrm x",
        "LD_PRELOAD=x git status",
        "PATH=/tmp; git status",
        "export PATH=/tmp; git status",
        "for PATH in /tmp; do git status; done",
        "git() { rm x; }; git status",
        "cd /etc && git status",
        "git status 'unclosed",
        "(git status; rm x)",
        "",
    ],
)
def test_nothing_rides_on_an_allowed_prefix(judge, command):
    assert judge("Bash", command, allow=GIT) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "rm x",
        "ls; rm x",
        "echo $(rm x)",
        "/bin/rm x",
        "r'm' x",
        "A=1 rm x",
        "sudo -n rm x",
        "bash -c 'ls; rm x'",
        "if :; then rm x; fi",
        "cat .env",
        "cat < ./.env",
    ],
)
def test_deny_rules_hold_however_it_is_spelt_even_in_bypass(judge, command):
    assert judge("Bash", command, Mode.BYPASS, allow=["Bash"], deny=["Bash(rm *)", "Read(./.env)"]) == "deny"


def test_deny_beats_ask_beats_allow(judge):
    rules = {"allow": ["Bash(git *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(git push --force *)"]}
    commands = ["git pull", "git push", "git push --force"]
    assert [judge("Bash", command, **rules) for command in commands] == ["allow", "ask", "deny"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (Mode.DEFAULT, "allow ask ask ask"),
        (Mode.ACCEPT_EDITS, "allow ask allow ask"),
        (Mode.PLAN, "allow ask deny deny"),
        (Mode.BYPASS, "allow allow allow allow"),
    ],
)
def test_modes(judge, mode, expected):
    calls = [("Read", "a.py"), ("Read", "/etc/passwd"), ("Edit", "a.py"), ("Bash", "make")]
    assert [judge(*each, mode) for each in calls] == expected.split()


def test_links_and_dots_cannot_leave_an_allowed_folder(box, judge):
    (box.project / "src").mkdir()
    (box.project / "src/out").symlink_to(box.home)
    (box.project / "src/up").symlink_to(box.project)
    paths = ["src/a/b.py", "src/../x", "src/out/x", "src/up/x"]
    assert [judge("Write", path, allow=["Edit(/src/**)"]) for path in paths] == ["allow", "ask", "ask", "ask"]
    assert judge("Read", "src/out/x") == judge("Edit", "../x", Mode.ACCEPT_EDITS, allow=["Edit"]) == "ask"


def test_path_rules_start_where_claude_codes_do(box, judge):
    (box.project / "alias").symlink_to(box.project / "deep/.env")
    assert (
        judge("Read", "/etc/hosts", allow=["Read(//etc/**)"])
        == judge("Read", "~/n/a", allow=["Read(~/n/*)"])
        == "allow"
    )
    assert [judge("Read", path, deny=["Read(.env)"]) for path in ("deep/.env", "alias", ".ENV", "a.env")] == [
        "deny"
    ] * 3 + ["allow"]
    assert judge("Read", "deep/.env", deny=["Read(./.env)"]) == "allow"
    assert judge("Edit", ".env", Mode.ACCEPT_EDITS, deny=["Read(./.env)"]) == "deny"


@pytest.mark.parametrize(
    "path",
    [
        ".claude/settings.local.json",
        ".git/hooks/pre-commit",
        "sub/.git/config",
        ".mcp.json",
        "~/.claude/settings.json",
        "~/.claude/tasks/t/1.json",
    ],
)
def test_only_bypass_edits_settings_git_or_team_state_unasked(judge, path):
    wide = {"allow": ["Edit(//**)", "Bash"]}
    assert judge("Write", path, Mode.ACCEPT_EDITS, **wide) == "ask"
    assert judge("Bash", f"echo x > {path}", **wide) == judge("Bash", f"cp x {path}", **wide) == "ask"
    assert judge("Write", path, Mode.BYPASS) == "allow"


def test_a_role_can_limit_a_tool_to_some_uses(judge):
    role = Role(tools=["Bash(git *)", "Read"])
    assert [judge("Bash", command, Mode.BYPASS, role) for command in ("git log", "git log; ls")] == ["allow", "deny"]


def test_mcp_rules_name_a_server_or_a_tool(judge):
    rules = {"allow": ["mcp__db"], "deny": ["mcp__db__drop"]}
    assert [judge(f"mcp__{tool}", "{}", **rules) for tool in ("db__read", "db__drop", "dbx__read")] == [
        "allow",
        "deny",
        "ask",
    ]


@pytest.mark.parametrize("command", ["grep -r x . --exclude-dir=.git", "sh .claude/skills/s/run.sh", "cat .git/HEAD"])
def test_harmless_mentions_of_guarded_folders_do_not_ask(judge, command):
    assert judge("Bash", command, allow=["Bash(grep *)", "Bash(sh *)", "Bash(cat .git/HEAD)"]) == "allow"


@pytest.mark.parametrize("command", ["rm -r '.g'it", "cp x .claude/skills/../settings.json", "rm --exclude=.git .git"])
def test_those_mentions_excuse_nothing_else(judge, command):
    assert judge("Bash", command, allow=["Bash"]) == "ask"


def test_deny_rules_hold_from_a_worktree_or_a_subfolder(box, found, judge):
    tree = str(box.root / "tmuxteam-worktrees/t/alice")
    with found().edit_member("alice") as alice:
        alice.cwd, alice.worktree = f"{tree}/sub", Worktree(tree, "branch")
    for path in (f"{box.project}/.env", "../.env"):
        assert judge("Read", path, deny=["Read(./.env)"]) == "deny"
    assert judge("Bash", f"cd {tree} && ls", allow=["Bash(ls)"]) == "allow"
