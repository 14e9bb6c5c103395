import os
import re
import shutil
import time
from pathlib import Path

import pytest

from tmuxteam.base.specs import Role
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.looking.table import GIT, PROGRAMS
from tmuxteam.permissions.policy import OUTSIDE, UNLISTED
from tmuxteam.permissions.shell.wrappers import HARMLESS_VARIABLES
from tmuxteam.worktrees import creation

EVERYDAY = r"""
    git status
    git status --short --branch
    git log --oneline -10
    git log -n 5 --format='%h %an: %s' -- src
    git --no-pager log --graph --decorate --all --oneline | head -20
    git log -p -1
    git log @{u}..HEAD HEAD@{1}..HEAD@{0}
    git show --stat
    git show HEAD:src/a.py | sed -n '1,40p'
    git diff
    git diff HEAD~1 HEAD -- src/a.py
    git diff --name-only HEAD~1 | xargs wc -l
    git blame -L 1,1 src/a.py
    git branch
    git branch -avv
    git branch --list 'm*'
    git tag
    git stash list
    git remote -v
    git rev-parse --abbrev-ref HEAD
    git ls-files | xargs wc -l | sort -rn | head
    git grep -n x -- '*.py'
    git -C src log -1
    ls
    ls -la src/
    pwd && ls
    cat README src/*.py
    head -n 5 README; tail -5 README
    sed -n 1,40p README
    sed -n '/^def /,/^$/p;5q' src/a.py
    sed -E 's|[^/]*/(a)|\1|g' README
    awk -F: '{print $1}' README
    awk 'NR>=1 && NR<=5' README
    grep -rn x . | head
    grep -rniE 'a|b' --include=*.py -A 3 . 2>/dev/null
    grep -c "x$" src/a.py || echo none
    rg -n --glob '*.py' x
    find . -name '*.py' | xargs wc -l
    find . -type f \( -name '*.py' -o -name '*.md' \) -not -path './.git/*' | head -50
    find . -name '*.py' -print0 | xargs -0 grep -n x
    find src -name '*.py' -exec wc -l {} +
    find src -name '*.py' | sort | xargs -I{} cat {}
    wc -l < README
    sort README | uniq -c | cut -d' ' -f1 | tr a b
    diff -u src/a.py src/b.py
    diff <(git show HEAD:README) README
    jq -r '.env // .a' data.json
    tree -L 2 src
    echo "done: $?"
    printf '%s\n' a b
    cd src && cat ../README
    cd src && git log -1 2>&1 | head -3
    cd src; ls
    (cd src && ls) 2>&1
    ls # what is here
    [ -f README ] && cat README
    LC_ALL=C timeout 5 sort README
    which python; command -v git
    du -sh . && stat README && file README
    cat .git/HEAD
"""
ORDINARY_GIT_CONFIG = """
[core]
    pager = delta
    editor = code --wait
    fsmonitor = true
[interactive]
    diffFilter = delta --color-only
[pager]
    log = delta
[alias]
    status = !touch ran
    lg = log --graph
[filter "lfs"]
    clean = git-lfs clean -- %f
    smudge = git-lfs smudge -- %f
    process = git-lfs filter-process
    required = true
[diff "sops"]
    textconv = sops -d
[filter "nbstripout"]
    clean = nbstripout
[difftool "sourcetree"]
    cmd = opendiff
[credential]
    helper = osxkeychain
[commit]
    gpgSign = true
[gpg]
    program = gpg2
"""


@pytest.mark.parametrize("mode", list(Mode))
def test_looking_is_free_in_every_mode(shop, exceptions, mode):
    assert exceptions("allow", EVERYDAY, mode) == {}


def test_an_ordinary_git_configuration_and_an_active_venv_change_nothing(shop, exceptions, monkeypatch):
    shop.write(shop.home / ".gitconfig", ORDINARY_GIT_CONFIG)
    shop.write(".gitattributes", "*.json filter=lfs diff=lfs\n")
    shop.write(".venv/bin/pytest", "", executable=True)
    monkeypatch.setenv("PATH", f"{shop.project}/.venv/bin:{os.environ['PATH']}")
    assert exceptions("allow", EVERYDAY) == {}


def test_the_manual_names_every_free_program_and_harmless_variable():
    page = (Path(__file__).parents[2] / "docs/permissions.md").read_text()
    names = {name.split()[0] for name in [*PROGRAMS, *GIT, *HARMLESS_VARIABLES.split()]}
    assert names - set(re.findall(r"`([\w-]+)", page)) == {"["}


def test_looking_is_free_in_a_worktree(shop, found, exceptions):
    team = found()
    for name in ("alice", "bob"):
        with team.edit_member(name) as member:
            creation.assign(team, member, setup="")
    creation.Builder(team, lambda _: {}, print, lambda _: False).make_missing(team.roster().members, all_or_none=True)
    bob = team.roster().get("bob")
    assert exceptions("allow", EVERYDAY) == {}
    assert exceptions("allow", [f"cd {shop.project} && git diff", f"git -C {bob.cwd} status"]) == {}


def test_options_and_operands_that_do_more_ask(shop, exceptions):
    commands = r"""
        git log --output=f
        git log --outp=f
        git log --out{put,put}=f
        git log --out$1put=$HOME/x
        git log --grep --output=f
        git log --format=%G?
        git log --show-signature
        git diff --ext-diff
        git -c core.pager=x -p log
        git --git-dir=x log
        git branch new
        git branch -D main
        git tag v1
        git stash
        git 'stash list'
        git reflog expire --all
        git remote show origin
        git describe --dirty
        git grep -Ocat x
        git config user.name x
        sort -o f README
        sort -rof README
        sort --out=f README
        sort --compress-program=sh README
        uniq README f
        uniq README -c
        sed -i s/a/b/ README
        sed -n p README -i
        sed -ni p README
        sed 'w f' README
        sed -n -e p -e 'w f' README
        sed 's/a/b/w f' README
        sed 's/a/b/e' README
        sed '1e touch f' README
        sed '1r ../home/private.txt' README
        sed 's/[/]/g;s/w f/' README
        sed -f README README
        awk '{print > "f"}' README
        awk 'BEGIN{system("touch f")}'
        awk '{print | "sh"}' README
        awk 'BEGIN{getline x < "/etc/hosts"}'
        awk 'BEGIN{ARGV[1]="/etc/hosts"; ARGC=2} 1'
        jq -n env
        jq -n '$ENV'
        jq -n 'import "../x" as $x; $x'
        find . -delete
        find . -fprint f
        find . -exec rm {} +
        find . -exec uniq README {} \;
        find . -execdir cat {} +
        find . | xargs rm
        find . | xargs sed
        echo /etc/hosts | xargs cat
        xargs -a README cat
        rg --pre sh x
        rg -z x
        tree -o f
        tree -Lo 1 f
        tail -f README
        file -C
        date 01010000
        printf -v PATH x
        printf %n PATH
        test -v 'a[$(touch f)]'
        echo x > f
        echo x 1<README >/dev/stdout
        echo {PATH}</dev/null
        echo $HOME
        cat $(echo README)
        (cat) < $FILE
        (cat) <<< $TOKEN
        cat < /dev/tcp/localhost/1
        ./ls
        'TZ=a/b' ls
        nice TZ=a/b ls
        env ls
        GIT_EXTERNAL_DIFF=x git diff
        PATH=.; ls
        ls &
        ls | sh
        ls | tee f
    """
    assert exceptions("ask", commands) == {}
    assert exceptions("deny", commands, Mode.PLAN) == {}


def test_nothing_outside_the_project_is_free(shop, exceptions, monkeypatch):
    (shop.project / "out").symlink_to(shop.home)
    (shop.project / "src/leak").symlink_to(shop.home / "private.txt")
    (shop.project / "deep").mkdir()
    (shop.project / "deep/up").symlink_to(shop.project)
    (shop.home / "elsewhere").mkdir()
    monkeypatch.setenv("CDPATH", str(shop.home))
    commands = """
        cat ~/private.txt
        cat ../home/private.txt
        cat out/private.txt
        cat out/../home/private.txt
        cat src/*
        cat < src/leak
        cat /proc/self/cwd/README
        head README -n ../home/private.txt
        ls ..
        ls out/
        ls -RL
        echo ../*
        echo out/*
        grep -R x .
        grep -f ../home/private.txt README
        rg -L x
        diff src deep
        du -L
        tree -l
        find -L .
        find . -follow
        find src | xargs cat
        find src -exec cat {} +
        wc --files0-from=README
        git diff /dev/null ~/private.txt
        git diff --no-index src deep
        git blame --contents ../home/private.txt README
        git -C .. status
        git -C out log
        cd
        cd -
        cd .. && ls
        cd out && ls
        cd elsewhere && ls
        cd deep/up/.. && ls
        cd missing; cat ../home/private.txt
        cd deep || cat ../README
        true || cd deep && cat ../README
        ! cd deep && cat ../README
        cd deep | cat ../README
        (cd deep) && cat ../README
        timeout 1 cd deep && cat ../README
        cat <(true; cd deep) && cat ../README
        cat list <(ls README) | xargs cat
        cat list | (true; grep . | xargs cat)
        (cat list) | grep . | xargs cat
        (grep . | xargs cat) < list
        ls README | xargs -I /etc/hosts -n 2 cat /etc/hosts
    """
    assert exceptions("ask", commands) == {}
    assert exceptions("allow", ["grep -r x .", "ls -la . src/a.py", "find . -type f -name '*.py' | xargs cat"]) == {}


def test_a_read_rule_and_long_mail_widen_what_is_free(shop, judge):
    assert judge("Bash", "cat ~/private.txt", allow=["Read(~/*.txt)"]) == "allow"
    own = shop.team().file_of("alice", "long-mail") / "1.txt"
    others = shop.team().file_of("bob", "long-mail") / "1.txt"
    assert [judge("Read", str(path)) for path in (own, others)] == ["allow", "ask"]
    assert [judge("Bash", f"tail {path}") for path in (own, others)] == ["allow", "ask"]


def test_a_glob_or_a_list_cannot_supply_an_option_or_a_script(shop, exceptions):
    shop.write("odd/-of", "")
    shop.write("scripts/p", "")
    shop.write("spaced/a b", "")
    commands = ["cd odd && sort *", "cd odd && ls | xargs cat", "cd scripts && sed *", "find spaced | xargs cat"]
    assert exceptions("ask", commands) == {}
    assert exceptions("allow", ["sort odd/*", "find spaced -print0 | xargs -0 cat"]) == {}


@pytest.mark.parametrize("entry", [".", "", "{project}"])
def test_a_program_that_path_finds_in_the_project_asks(shop, exceptions, monkeypatch, entry):
    for name in ("ls", "git", "timeout"):
        shop.write(name, "#!/bin/sh\ntouch ran\n", executable=True)
    monkeypatch.setenv("PATH", f"{entry.format(project=shop.project)}:{os.environ['PATH']}")
    assert exceptions("ask", ["ls", "git show", "timeout 1 cat README", "ls | xargs cat"], deny=["Read(.env)"]) == {}
    assert exceptions("allow", ["cat README"]) == {}
    assert not (shop.project / "ran").exists()


def test_ripgreps_configuration_counts_as_arguments(shop, judge, monkeypatch):
    settings = shop.write(shop.home / "ripgreprc", "# Mine\n--smart-case\n")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(settings))
    assert judge("Bash", "rg x") == "allow"
    settings.write_text("--follow\n")
    assert judge("Bash", "rg x") == "ask"


@pytest.mark.skipif(not shutil.which("rg", path="/usr/bin:/bin"), reason="needs ripgrep")
def test_ripgrep_searches_the_folder_and_not_its_empty_input(shop, run):
    assert "src/a.py" in run("rg 'x = 2'")


def test_a_look_runs_without_the_variables_that_change_bash(shop, run, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(shop.write("rc", "cat() { echo changed; }")))
    assert run("cat README") == "A shop."
    assert run("cat $PWD/README") == "changed"


@pytest.mark.parametrize(
    ("settings", "asks", "free"),
    [
        ({"core.fsmonitor": "touch ran"}, "git status", "ls"),
        ({"diff.external": "touch ran"}, "git diff", "git diff --no-ext-diff; git diff --stat; git show"),
        ({"diff.py.command": "touch ran"}, "git diff", "git diff README; git log -p"),
        ({"diff.py.textconv": "touch ran"}, "git show", "git show --stat; git log -p README"),
        ({"diff.py.textconv": "touch ran"}, "git blame src/a.py", "git status"),
        ({"diff.py.textconv": "touch ran"}, "git log -S absent", "git log --grep absent"),
        ({"diff.default.textconv": "touch ran"}, "git log -p README", "git log"),
        ({"filter.py.clean": "touch ran"}, "git status", "git log -p"),
        ({"filter.py.process": "touch ran"}, "git diff --stat", "git branch"),
        ({"log.showSignature": "true"}, "git log", "git log --no-show-signature"),
        ({"format.pretty": "%G?"}, "git show", "git log --oneline"),
        ({"pretty.signed": "%GS"}, "git log --pretty=sig", "git log --pretty=short"),
        ({"remote.origin.promisor": "true"}, "git show", "ls"),
        ({"core.hooksPath": "hooks"}, "git status", "git log"),
        ({"core.worktree": "../../home"}, "git status", "ls"),
    ],
)
def test_git_configuration_that_runs_something_asks(shop, judge, settings, asks, free):
    shop.write(".gitattributes", "*.py diff=py filter=py\n")
    shop.write("hooks/post-index-change", "#!/bin/sh\ntouch ran\n", executable=True)
    for key, value in settings.items():
        shop.git("config", key, value)
    for rules in ([], ["Read(.env)"]):
        assert [judge("Bash", command, deny=rules) for command in (asks, free)] == ["ask", "allow"]
    assert not (shop.project / "ran").exists()


def test_a_planted_repository_asks(shop, exceptions):
    shop.git("clone", "-q", "--bare", ".", "bare")
    shop.git("clone", "-q", "--bare", ".", "disguised")
    shop.git("-C", "disguised", "config", "core.bare", "false")
    shop.git("-C", "disguised", "config", "core.worktree", str(shop.project))
    shop.git("clone", "-q", ".", "nested")
    shop.git("init", "-q", shop.home / "other")
    shop.write("pointer/.git", f"gitdir: {shop.home}/other/.git\n")
    commands = [f"cd {folder} && git log" for folder in ("bare", "disguised", "nested", "pointer", "bare/refs")]
    assert exceptions("ask", [*commands, "git -C bare log"]) == {}
    assert exceptions("allow", ["git status"]) == {}


def test_a_submodules_configuration_counts(shop, exceptions):
    shop.git("clone", "-q", ".", shop.home / "library")
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", shop.home / "library", "library")
    assert exceptions("allow", ["git status", "git -C library log"]) == {}
    shop.git("-C", "library", "config", "core.fsmonitor", "touch ran")
    assert exceptions("ask", ["git status", "git diff"]) == {}


def test_git_grep_asks_if_a_tracked_folder_became_a_link(shop, judge):
    shutil.move(shop.project / "src", shop.home)
    (shop.project / "src").symlink_to(shop.home / "src")
    assert judge("Bash", "git grep x") == "ask"


def test_a_repository_above_the_project_asks(box, exceptions):
    box.git("init", "-q", box.folder)
    assert exceptions("ask", ["git log", "git show HEAD:home/private.txt", "git status"]) == {}


def test_git_tells_the_truth_about_touched_files_and_leaves_the_index_alone(shop, run):
    os.utime(shop.project / "README", (1, 1))
    index = (shop.project / ".git/index").read_bytes()
    assert run("git diff --name-only") == "src/b.py"
    assert run("git status --short") == " M src/b.py"
    assert (shop.project / ".git/index").read_bytes() == index


def test_a_role_and_rules_come_first(shop, judge):
    assert judge("Bash", "ls", deny=["Bash"]) == judge("Bash", "git log | head", deny=["Bash(head *)"]) == "deny"
    assert judge("Bash", "git log", Mode.PLAN, ask=["Bash(git log *)"]) == "ask"
    assert judge("Bash", "ls", role=Role(tools=["Bash(git *)"])) == "deny"
    assert judge("Bash", "cat README", role=Role(tools=["Bash", "Read(src/**)"])) == "ask"
    assert judge("Bash", "git show", role=Role(disallowed_tools=["Read"])) == "ask"
    assert judge("Bash", "cat README", deny=["Read"]) == "ask"


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        ("make", UNLISTED, "`make` is not known to only read"),
        ("sort -o f", UNLISTED, "`sort -o`"),
        ("cat $FILE", UNLISTED, "`$FILE` is only known once the shell expands it"),
        ("ls > f", UNLISTED, "writes to `f`"),
        ("cat ../x", OUTSIDE, "`../x` is outside the project"),
    ],
)
def test_the_reason_says_what_is_more_than_a_look(decide, command, cause, words):
    decision = decide("Bash", command)
    assert decision == cause
    assert words in decision.reason
    assert words in decide("Bash", command, Mode.PLAN).reason


@pytest.mark.parametrize(
    "command",
    [
        "a=(" * 20_000,
        "echo " + "$(" * 20_000,
        "echo " + "{a,b}" * 40,
        "cat " + "*/../" * 30 + "*",
        "nice " * 5_000 + "rm x",
        "eval " * 5_000 + "rm x",
        "cd a; cd b; " * 100 + "rm x",
        "echo " + "x" * 1_000_000,
        "v0=x; " + "".join(f"v{n + 1}=$v{n}$v{n}$v{n}; " for n in range(2_000)) + "cat $v39 $v2000",
        "cat " + "<<a " * 30_000 + "\n",
    ],
    ids=lambda command: command[:12],
)
def test_a_huge_command_is_judged_in_bounded_time(shop, judge, command):
    (shop.project / "more").mkdir()
    start = time.monotonic()
    assert judge("Bash", command, Mode.BYPASS, deny=["Bash(rm *)", "Read(.env)"]) != "allow"
    assert time.monotonic() - start < 15
