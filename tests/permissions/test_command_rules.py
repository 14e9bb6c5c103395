import subprocess
import sys

import pytest

from tmuxteam.base.specs import Role
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.policy import Access, names_tool

MESSAGE = "git commit -m \"$(cat <<'END'\nfix(rules): don't read .claude or .env\n\nIt ran `$(rm x)`.\nEND\n)\""


@pytest.mark.parametrize(
    ("spec", "command"),
    [
        (r'python3 -c "print\(6*7\)"', 'python3 -c "print(6*7)"'),
        (r'python3 -c "print\(6*7\)"', "python3 -c 'print(6*7)'"),
        (r'''python3 -c "print\('a  b'\)"''', '''true && python3 -c "print('a  b')"'''),
        (r"""perl -e 'print "a\\n"'""", r"""perl -e 'print "a\n"'"""),
        (r"find . \\\( -name a \\\) -delete", r"find . \( -name a \) -delete"),
        (r"find . \( -name a \) -delete", r"find . \( -name a \) -delete"),
        (r"rm \*.tmp", "rm *.tmp"),
        ('git commit -m "fix:*', 'git commit -m "fix it"'),
        ("make $TARGET", "make $TARGET"),
        ("make test:*", "CI=1 timeout 5 make test"),
    ],
)
def test_deny_ask_and_allow_rules_match_the_same_commands(judge, spec, command):
    rules = [f"Bash({spec})"]
    assert judge("Bash", command, Mode.BYPASS, deny=rules) == "deny"
    assert judge("Bash", command, Mode.BYPASS, ask=rules) == "ask"
    assert judge("Bash", command, allow=rules) == "allow"


def test_an_escaped_star_is_no_wildcard(judge):
    assert judge("Bash", "rm precious.tmp", allow=[r"Bash(rm \*.tmp)"]) == "ask"


def test_allow_rules_match_what_claude_codes_match(shop, exceptions):
    commands = [
        "make test 2>&1 | tail -20",
        "make test && echo done",
        "timeout 30 make test",
        "NODE_ENV=test make test",
        "make test # why",
        "make test src/*.py",
        "git commit -m 'ignore .claude dir'",
        "git commit -am .claude/settings.json",
        "git commit -F - <<'END'\nIgnore .claude\nEND",
        MESSAGE,
    ]
    rules = {"allow": ["Bash(make test:*)", "Bash(git commit:*)"], "deny": ["Read(.env)", "Bash(rm *)"]}
    assert exceptions("allow", commands, **rules) == {}


def test_a_role_may_commit_with_a_here_document(judge):
    assert judge("Bash", MESSAGE, Mode.BYPASS, Role(tools=["Bash(git commit *)"])) == "allow"


def test_only_what_is_understood_satisfies_a_narrow_rule(exceptions):
    commands = [
        "make test {a,b}",
        "make test a{1..2}",
        "make test $X",
        'make test "${X}"',
        "make test $(pwd)",
        "make test `pwd`",
        'make test "$(cat README)"',
        'make test "$(cat <<END\n$X\nEND\n)"',
        "make test $(cat <<'END'\nx\nEND\n)",
        "make test \"$(cat <<'END'\nx\nEND\ntouch y\nEND\n)\"",
        "make test <<END\nx\nEN\\\nD\ntouch y\nEND",
        "MAKEFLAGS=x make test",
        "NODE_ENV=$X make test",
        "LANG=../x make test",
        "timeout * make test",
        "sudo make test",
        "nice TZ=a/b make test",
        "'make test/../x'",
        "make test .git/config",
    ]
    assert exceptions("ask", commands, allow=["Bash(make test*)"]) == {}


def test_a_wildcard_rule_gives_no_leave_to_read_outside(exceptions):
    rules = ["Bash(git diff *)", "Bash(cat *)", "Bash(tail /var/log/*)"]
    assert exceptions("ask", ["git diff /dev/null ~/private.txt", "cat /etc/hosts"], allow=rules) == {}
    assert exceptions("allow", ["tail /var/log/syslog"], allow=rules) == {}


def test_a_rule_holds_in_the_members_own_folders_only(box, judge):
    theirs = box.root / "tmuxteam-worktrees/t/bob"
    commands = [f"cd {theirs} && ls", f"cd {theirs} && make", "cd src && make"]
    assert [judge("Bash", command, allow=["Bash(make)"]) for command in commands] == ["allow", "ask", "allow"]


def test_a_denied_command_is_refused_in_any_disguise(shop, exceptions):
    shop.write("--output=f", "")
    commands = r"""
        git log --out{put,put}=f
        git log --out*
        r{m,m} x
        /bin/r[m] x
        $'r\x6d' x
        \rm x
        c=rm; $c x
        for c in ls rm; do $c x; done
        timeout -s 9 5 env A=1 nice -n 1 rm x
        sudo --unknown-option rm x
        env -S 'rm x'
        ls | xargs -n 1 rm
        find . -exec rm {} \;
        eval rm x
        trap 'rm x' EXIT
        sh -ec 'true; rm x'
        echo "${x:-$(rm x)}"
        a=($(rm x))
        [[ -n $(rm x) ]]
        f() { rm x; }
        git -C . -c a=b push
    """
    rules = ["Bash(rm *)", "Bash(git push *)", "Bash(git *--output*)"]
    assert exceptions("deny", commands, Mode.BYPASS, deny=rules) == {}
    assert exceptions("deny", ["sh <<'END'\nrm x\nEND", "cat <<END\n$(rm x)\nEND"], Mode.BYPASS, deny=rules) == {}


@pytest.mark.parametrize("mode", [Mode.DEFAULT, Mode.BYPASS])
def test_an_unknown_word_never_slips_past_a_deny_rule(exceptions, mode):
    commands = r"""
        git log --out$1put=$HOME/x
        $CMD x
        {rm,x}
        r${X}m x
        $(echo rm) x
        $EMPTY rm x
        git $(echo push)
        npm $EMPTY publish
        npm pub{l..l}ish
        sh -c "echo $X"
        echo cm0geA== | base64 -d | sh
        source <(echo rm x)
        echo publish | xargs npm
        c=ls; read c; $c x
        x='a[$(rm y)]'; echo $((x))
        echo ${x@P}
        echo ${x:-<(rm x<<Ecase x in x) x}
    """
    rules = ["Bash(rm *)", "Bash(git push *)", "Bash(git *--output*)", "Bash(npm publish)"]
    assert exceptions("ask", commands, mode, allow=["Bash"], deny=rules) == {}


def test_a_guarded_folder_is_found_behind_an_expansion(shop, exceptions):
    commands = """
        rm -r .g*
        rm -r .{git,x}
        sh -c 'rm -r .git'
        echo .git | xargs rm -r
        cd .git && touch hooks/x
        touch $CLAUDE_CONFIG_DIR/x
        python3 -c "open('.claude/settings.json', 'w')"
    """
    assert exceptions("ask", commands, allow=["Bash"]) == {}


def test_a_hooks_condition_sees_every_part(permissions):
    commands = ["ls && git push", "git $X", "git pull", "echo $X"]
    touched = [permissions().touches("Bash(git push *)", Access("Bash", "shell", command)) for command in commands]
    assert touched == [True, True, False, False]


@pytest.mark.parametrize("tool", ["Agent", "Task"])
def test_a_role_is_denied_under_either_name_of_the_tool(judge, tool):
    assert names_tool(tool, "Agent")
    assert [judge("Agent", role, deny=[f"{tool}(deployer)"]) for role in ("deployer", "tester")] == ["deny", "allow"]


def test_importing_the_policy_loads_no_grammar():
    code = "import sys, tmuxteam.permissions.policy; print({'tree_sitter', 'pathspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
