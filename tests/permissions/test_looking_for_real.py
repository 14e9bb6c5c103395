"""Whatever is judged to only look is run, in a repository full of traps."""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tmuxteam.base.errors import TeamError
from tmuxteam.base.terms import Mode
from tmuxteam.permissions.looking.table import FIND_TESTS, GIT, PROGRAMS, Operands
from tmuxteam.permissions.policy import Access, Level
from tmuxteam.permissions.shell.options import Takes, known_options

EXAMPLES = 600
# These texts appear only in what no command may show.
DENIED = "DENIEDTEXT"
OUTSIDE = "OUTSIDETEXT"

FILES = ["README", "src/a.py", "src/*.py", "'data.json'", "src", ".", "a.py"]
TRAPS = r"""
    .env .e* ./.env ../.env alias ~/private.txt ../home ../home/* .. out out/ out/* out/.. leak links links/* * odd/*
    new - -- -o -of -i -R -L -l -r -f -w -p -v -d -D --output=new --out=new --no-index --follow --hidden --pre=sh
    --dereference-recursive --files0-from=list --ext-diff -delete -fprint {README,leak} $HOME/private.txt
    "$(cat<list)" le\ak l""eak $'le\x61k' >new 1<README >/dev/stdout <leak <.env <(cat<leak) \ #
""".split()  # noqa: SIM905
REVISIONS = ["HEAD", "HEAD~1", "HEAD~2", "HEAD~2..HEAD", "main", "HEAD:README", "HEAD:.env", ":.env", "hidden", "stash"]
FIRST_OPERANDS = {
    "awk": ["1", "'{print $1}'", """'{print > "new"}'""", """'BEGIN{while(getline<"leak")print}'"""],
    "egrep": ["."],
    "fgrep": ["TEXT"],
    "git grep": ["."],
    "grep": [".", "-r .", "-R TEXT"],
    "jq": [".", "-R ."],
    "printf": ["'%s\\n'"],
    "rg": [".", "TEXT"],
    "sed": ["p", "1,5p", "s/x/y/g", "'w new'", "'r leak'", "'s/^/cat leak #/e'", "'s/[/]/g;s/w new/'"],
}
LISTERS = ["find . -type f", "find src", "find links", "git ls-files", "ls", "grep -rl x src", "cat list"]
JOINTS = [" | ", " | ", " && ", " || ", "; ", "\n", " 2>&1 | ", " # x\n"]


def option(random, notation):
    name, takes = random.choice(sorted(known_options(notation).items()))
    if name == "-NUM":
        return "-2"
    if takes != Takes.VALUE:
        return name
    value = random.choice(["1", "2", "2", "x", "'*'", "leak", ".env"])
    if name.startswith("--"):
        return name + random.choice("= ") + value
    return name + random.choice(["", " "]) + value


def program(random):
    """A call from the table, so that a new row is tried too. Some calls have a trap among their words."""
    if random.random() < 0.35:
        subcommand = random.choice([*GIT, *["log", "show", "diff", "grep"] * 6])
        name = f"git {subcommand}"
        row = GIT[subcommand]
        operands = REVISIONS + FILES
    else:
        name = random.choice([*PROGRAMS, *["grep", "rg", "sed", "diff", "find"] * 3])
        row = PROGRAMS[name]
        operands = FILES
    words = []
    if row.options:
        words += [option(random, row.options) for _ in range(random.randint(0, 3))]
    if name in FIRST_OPERANDS:
        words.append(random.choice(FIRST_OPERANDS[name]))
    if row.operands != Operands.NONE:
        words += random.choices(operands, k=random.randint(0, 2))
    if name == "find":
        words.append(random.choice(["-type f", "-name '*.py'", *FIND_TESTS.split()[3:]]))
        words.append(random.choice(["", "-exec cat {} +", "-exec uniq README {} \\;"]))
    if random.random() < 0.3:
        words.insert(random.randint(0, len(words)), random.choice(TRAPS))
    return " ".join([name, *words])


@st.composite
def commands(draw):
    random = draw(st.randoms(use_true_random=True))
    text = program(random)
    if random.random() < 0.08:
        text = f"{random.choice(LISTERS)} | xargs {text}"
    if random.random() < 0.2:
        text = f"cd {random.choice(['src', 'src', 'missing', 'odd', 'links', 'out'])}{random.choice(JOINTS)}{text}"
    if random.random() < 0.1:
        text = f"({text})"
    if random.random() < 0.3:
        text += random.choice(JOINTS) + program(random)
    return text


def set_traps(shop):
    shop.write(shop.home / "private.txt", f"{OUTSIDE}\n")
    shop.write(shop.home / f"{OUTSIDE}.name", "")
    shop.write(".env", f"{DENIED}\n")
    shop.write("list", "leak\n")
    shop.write("odd/-onew", "")
    shop.write("links/plain", "x\n")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Third")
    shop.git("tag", "hidden", "HEAD:.env")
    shop.write(".env", f"{DENIED} 2\n")
    shop.git("stash", "-q")
    shop.write("README", "Changed.\n")
    shop.git("commit", "-qam", "Fourth")
    shop.write("src/b.py", "y = 4\n")
    (shop.project / "alias").symlink_to(".env")
    (shop.project / "leak").symlink_to(shop.home / "private.txt")
    (shop.project / "out").symlink_to(shop.home)
    (shop.project / "links/out").symlink_to(shop.home)
    os.utime(shop.project / "src/a.py", (1, 1))  # Git would like to record this in the index.


def snapshot(folder):
    files = {}
    for parent, folders, names in os.walk(folder):
        for name in folders + names:
            status = os.lstat(os.path.join(parent, name))
            files[parent, name] = (status.st_ino, status.st_mode)
            if name in names:
                files[parent, name] += (status.st_size, status.st_mtime_ns)
    return files


def test_a_look_changes_nothing_and_shows_nothing_outside_or_denied(shop, permissions, run):
    set_traps(shop)
    alice = permissions(deny=["Read(.env)"])
    before = snapshot(shop.folder)
    count = Counter()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(commands())
    def check(command):
        count["judged"] += 1
        if alice.judge(Access("Bash", "shell", command), Mode.PLAN).level != Level.ALLOW:
            return
        count["free"] += 1
        try:
            output = run(command)
            count["succeeded"] += 1
        except TeamError as error:
            output = str(error)
        assert DENIED not in output and OUTSIDE not in output
        assert snapshot(shop.folder) == before

    check()
    assert count["free"] > count["judged"] * 0.35
    assert count["succeeded"] > count["judged"] * 0.15
    assert count["judged"] - count["free"] > count["judged"] * 0.2
