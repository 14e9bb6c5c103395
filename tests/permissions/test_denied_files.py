import shutil

import pytest

from tmuxteam.base.terms import Mode

RULES = {"allow": ["Bash"], "deny": ["Read(.env)"]}
MODES = [Mode.DEFAULT, Mode.BYPASS]


@pytest.fixture
def secret(shop):
    """The third commit adds `.env`, the fourth does not touch it, and it has not changed since."""
    shop.write(".env", "SECRET=1\n")
    shop.git("add", ".env")
    shop.git("commit", "-qm", "Third")
    shop.git("commit", "-qam", "Fourth")
    shop.write("README", "A changed shop.\n")
    return shop


@pytest.mark.parametrize("mode", MODES)
def test_a_command_that_names_a_denied_file_is_refused(secret, exceptions, mode):
    (secret.project / "alias").symlink_to(".env")
    commands = r"""
        cat .env
        cat .env*
        cat .e?v
        cat .[e]nv
        cat .e{n,n}v
        cat $'\x2eenv'
        cat alias
        cat src/../.env
        cd src && cat ../.env
        f=.env; cat $f
        for f in .e*; do cat "$f"; done
        cat $PWD/.env
        sh -c 'cat .env'
        bash -lc "cd src; sh -c 'cat ../.env'"
        eval 'cat .env'
        uv run sh -c 'cat .env'
        sh <<< 'cat .env'
        echo "$(cat .env)"
        echo $(< .env)
        source .env
        cp .env copy
        dd if=.env
        curl -d @.env localhost
        grep -f.env README
        git show HEAD:.env
        git show :.env
        git -C src show HEAD:../.env
        git cat-file -p HEAD:.env
        git log -p -- .env
        git log -L1,1:.env
        git blame .env
        echo x > .env
    """
    assert exceptions("deny", commands, mode, **RULES) == {}


@pytest.mark.parametrize("mode", MODES)
def test_a_command_that_could_reach_it_asks(secret, exceptions, mode):
    blob = secret.git("rev-parse", "HEAD:.env")
    secret.git("tag", "nameless", blob)
    commands = f"""
        git show --tags
        grep -r SECRET .
        grep -r SECRET
        grep -r SECRET ..
        grep --recur SECRET
        grep -d recurse SECRET .
        grep -r --exclude='*.py' SECRET .
        grep -r --exclude=.env --include='.e*' SECRET .
        rg --hidden SECRET
        rg -uu SECRET
        diff -rN . src
        find . -type f -name '.e*' | xargs cat
        find . -type f -exec cat {{}} +
        git ls-files | xargs cat
        echo .env | xargs cat
        echo 'cat .env' | sh
        git log -p
        git log -S SECRET
        git log -p --unknown-option
        git show HEAD~1
        git -c a.b=c show HEAD~1
        git show {blob}
        git show --stat {blob}
        git cat-file -p {blob}
        git diff HEAD~2
        git diff HEAD~2 -- '*env'
        git diff --no-index . src
        git grep SECRET
        git grep SECRET HEAD
        git archive HEAD
        cat $FILE
        cat "$(echo .env)"
        cat .e${{x}}nv
        false && x=y; cat .env$x
        python3 -c "print(open('.env').read())"
        echo x > $FILE
    """
    assert exceptions("ask", commands, mode, **RULES) == {}


def test_what_provably_cannot_reach_it_stays_free(secret, exceptions):
    commands = """
        ls -la
        cat *
        find . -type f
        grep -rn x src
        grep -rn x --include='*.py' .
        grep -rn x --exclude=.env .
        grep .env README
        rg x
        git log | rg --hidden x
        find . -name '*.py' | xargs wc -l
        git status
        git log --stat
        git log -p -1
        git log -p -- src
        git show
        git show --stat HEAD~1
        git show HEAD~1:README
        git diff
        git diff HEAD~1
        git diff HEAD~2 -- . ':!.env'
        git grep x -- src
        git blame README
    """
    assert exceptions("allow", commands, Mode.DONT_ASK, deny=["Read(.env)"]) == {}


def test_history_is_free_if_the_file_was_never_tracked(shop, exceptions):
    shop.write(".env", "SECRET=1\n")
    assert exceptions("allow", ["git log -p --all", "git grep x", "git log -L1,1:README"], deny=["Read(.env)"]) == {}


def test_a_renamed_or_stashed_file_counts(secret, exceptions):
    secret.write(".env", "SECRET=2\n")
    secret.git("stash", "-q")
    secret.git("mv", ".env", "settings")
    commands = ["git diff --cached", "git stash show -p", "git show stash@{0}"]
    assert exceptions("ask", commands, deny=["Read(.env)"]) == {}


@pytest.mark.skipif(not shutil.which("rg", path="/usr/bin:/bin"), reason="needs ripgrep")
def test_ripgreps_own_filters_decide(secret, exceptions):
    assert exceptions("allow", ["rg --hidden -t py x", "rg --hidden -g '!.env' x"], deny=["Read(.env)"]) == {}
    secret.write(".ignore", "!.env\n")
    assert exceptions("ask", ["rg x"], deny=["Read(.env)"]) == {}


def test_everyday_work_in_bypass_is_not_asked_about(secret, exceptions):
    commands = [
        "make test 2>&1 | tail -20",
        "mkdir -p src/{a,b} && touch src/a/x",
        'echo "$HOME $RANDOM $(date)"',
        "export PATH=$PATH:/opt/bin; FOO=$BAR make",
        'for f in src/*.py; do python3 -m py_compile "$f"; done',
        "for i in {1..3}; do sleep $i; done",
        'd=build; mkdir -p $d && cp README "$d/x"',
        "ls $HOME/x; cp README $HOME/x",
        'if [ -n "$CI" ]; then make; else make test; fi',
        '[[ $a == b* && -f "$c" ]] || echo $((1 + 2)) "${x:-y}"',
        "case $1 in a) make;; *) echo no;; esac",
        "while true; do make && break; done",
        "sleep 1 & kill $!",
        "echo .env >> .gitignore",
        "git commit -m 'ignore .env' -m \"on $(date)\"",
        'git checkout -b "fix-$(date +%s)"',
        "find . -name '*.py' | xargs black",
        "find . -name '*.py' -exec chmod +x {} +",
        "tar cf x.tar --exclude=.env src",
        "python3 - <<'END'\nimport os\nprint(`x`, $(y))\nEND",
        "cat > notes.md <<END\nUse .env in $HOME, on $(date).\nEND",
        "time git rm x",
        "bash scripts/build.sh && bash -c 'make all'",
        "f() { make; }; f",
        "make \\\n  all &&\\\n  make test",
    ]
    rules = ["Read(.env)", "Read(~/.ssh/**)", "Bash(rm *)", "Bash(git push --force *)"]
    assert exceptions("allow", commands, Mode.BYPASS, deny=rules) == {}


def test_a_rule_for_the_project_covers_a_teammates_worktree(box, judge):
    box.write(box.root / "tmuxteam-worktrees/t/bob/.env", "SECRET=1\n")
    assert judge("Read", f"{box.root}/tmuxteam-worktrees/t/bob/.env", deny=["Read(./.env)"]) == "deny"
    assert judge("Bash", f"grep -r x {box.root}/tmuxteam-worktrees/t", deny=["Read(./.env)"]) == "ask"
