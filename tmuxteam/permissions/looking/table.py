"""The programs that only look, each with its harmless options. Whatever is not here asks.

An option belongs here only if it is harmless both on GNU and on macOS, and takes a value on both or on neither. It
must not write, run a program, follow links, wait for ever, or read a file that is not checked. `shell.options` explains
the notation.
"""

from enum import Enum, auto
from typing import NamedTuple


class Operands(Enum):
    NONE = auto()
    TEXT = auto()
    NAMES = auto()  # They are paths whose content is not shown. With none, it is the current folder.
    FILES = auto()
    ONE_FILE = auto()  # A second would be written.
    SPECIAL = auto()  # `programs.SPECIAL` has a function for the program.


class Program(NamedTuple):
    operands: Operands
    options: str = ""
    takes_lists: bool = False  # Whatever `xargs` appends to its arguments is just more files to read.


class Subcommand(NamedTuple):
    operands: Operands  # NAMES stands for revisions and paths.
    options: str = ""
    reads_worktree: bool = False  # It compares files with the index, and so could run a filter.


CHECKSUM = Program(Operands.FILES, takes_lists=True)
GREP = Program(
    Operands.SPECIAL,
    """-abcEFGhHiIlLnoPqrRsvwxzZ -NUM -A= -B= -C= -e= -f= -m= --after-context= --before-context= --binary-files=
    --color[=] --colour[=] --context= --count --exclude= --exclude-dir= --extended-regexp --file= --files-with-matches
    --files-without-match --fixed-strings --ignore-case --include= --invert-match --line-number --line-regexp
    --max-count= --no-filename --no-messages --null --only-matching --perl-regexp --quiet --recursive --regexp= --text
    --with-filename --word-regexp""",
    takes_lists=True,
)
# These choose the files that ripgrep searches.
RG_FILTERS = """-u -. -g= -t= -T= --glob= --iglob= --hidden --max-depth= --no-hidden --no-ignore --no-ignore-vcs --type=
    --type-add= --type-not= --unrestricted"""

PROGRAMS = {
    # These show files.
    "cat": Program(Operands.FILES, "-AbeEnstTuv --number --show-all", takes_lists=True),
    "head": Program(Operands.FILES, "-qv -NUM -c= -n= --bytes= --lines=", takes_lists=True),
    "tail": Program(Operands.FILES, "-qrv -NUM -c= -n= --bytes= --lines=", takes_lists=True),
    "nl": Program(Operands.FILES, "-p -b= -i= -n= -s= -v= -w="),
    "tac": Program(Operands.FILES),
    "rev": Program(Operands.FILES),
    "od": Program(Operands.FILES, "-abcdovx -A= -j= -N= -t="),
    "hexdump": Program(Operands.FILES, "-bcCdovx -n= -s="),
    "file": Program(Operands.FILES, "-bi --brief --mime --mime-encoding --mime-type", takes_lists=True),
    "wc": Program(Operands.FILES, "-clLmw --bytes --chars --lines --words", takes_lists=True),
    "cksum": CHECKSUM,
    "md5sum": CHECKSUM,
    "sha1sum": CHECKSUM,
    "sha256sum": CHECKSUM,
    "shasum": Program(Operands.FILES, "-a=", takes_lists=True),
    # These work on text.
    "awk": Program(Operands.SPECIAL, "-F= -v="),
    "cmp": Program(Operands.FILES, "-bls"),
    "column": Program(Operands.FILES, "-tx -c= -s="),
    "comm": Program(Operands.FILES, "-123"),
    "cut": Program(Operands.FILES, "-s -b= -c= -d= -f= --complement --delimiter= --fields="),
    "diff": Program(
        Operands.SPECIAL,
        """-abBciNpqrsuwy -U= -W= -x= --brief --color[=] --exclude= --ignore-all-space --ignore-space-change --new-file
        --recursive --side-by-side --strip-trailing-cr --suppress-common-lines --unified[=]""",
    ),
    "fold": Program(Operands.FILES, "-bs -w="),
    "jq": Program(
        Operands.SPECIAL,
        """-acCejMnrRsS --compact-output --exit-status --indent= --null-input --raw-input --raw-output --slurp
        --sort-keys --tab""",
    ),
    "paste": Program(Operands.FILES, "-s -d="),
    "sed": Program(Operands.SPECIAL, "-Enrsuz -e= --expression= --quiet --regexp-extended", takes_lists=True),
    "sort": Program(
        Operands.FILES,
        "-bcCdfghiMnrsuVz -k= -t= --human-numeric-sort --key= --numeric-sort --reverse --unique --version-sort",
    ),
    "tr": Program(Operands.TEXT, "-cCds"),
    "uniq": Program(Operands.ONE_FILE, "-cdiu -f= -s= --count"),
    # These search. The tests of `find` are in FIND_TESTS.
    "find": Program(Operands.SPECIAL),
    "grep": GREP,
    "egrep": GREP,
    "fgrep": GREP,
    "rg": Program(
        Operands.SPECIAL,
        f"""{RG_FILTERS} -0abcFHiIlnNopPqsSUvwx -A= -B= -C= -e= -f= -m= -M= -r= --after-context= --before-context=
        --case-sensitive --color= --colors= --column --context= --count --count-matches --file= --files
        --files-with-matches --files-without-match --fixed-strings --heading --ignore-case --invert-match --json
        --line-number --max-columns= --max-columns-preview --max-count= --max-filesize= --multiline --multiline-dotall
        --no-filename --no-heading --no-line-number --no-messages --null --only-matching --pcre2 --pretty --quiet
        --regexp= --replace= --smart-case --sort= --stats --text --trim --vimgrep --with-filename --word-regexp""",
    ),
    # These show names.
    "ls": Program(
        Operands.NAMES,
        """-1aAcCdFgGhiklmnopqrRsStuUvxX --all --almost-all --classify --color[=] --full-time
        --group-directories-first --human-readable --recursive --reverse --sort= --time-style=""",
        takes_lists=True,
    ),
    "du": Program(Operands.NAMES, "-achkmsx -d= --apparent-size --exclude= --max-depth=", takes_lists=True),
    "readlink": Program(Operands.NAMES, "-fn"),
    "realpath": Program(Operands.NAMES, "-q"),
    "stat": Program(Operands.NAMES, "-fL -c= --format=", takes_lists=True),
    "tree": Program(
        Operands.SPECIAL,
        "-aCdDfFhinpst -I= -L= -P= --charset= --dirsfirst --du --filelimit= --gitignore --noreport --prune",
    ),
    # These open no file.
    "basename": Program(Operands.TEXT, "-a -s=", takes_lists=True),
    "date": Program(Operands.SPECIAL, "-u"),
    "dirname": Program(Operands.TEXT, takes_lists=True),
    "seq": Program(Operands.TEXT, "-w -s="),
    "uname": Program(Operands.NONE, "-amnprsv"),
    "which": Program(Operands.SPECIAL, "-a"),
    "whoami": Program(Operands.NONE),
    # These are built into Bash.
    "[": Program(Operands.SPECIAL),
    "cd": Program(Operands.SPECIAL),
    "command": Program(Operands.SPECIAL, "-vV"),
    "echo": Program(Operands.SPECIAL, takes_lists=True),
    "false": Program(Operands.NONE),
    "printf": Program(Operands.SPECIAL),
    "pwd": Program(Operands.NONE, "-LP"),
    "test": Program(Operands.SPECIAL),
    "true": Program(Operands.NONE),
    "type": Program(Operands.SPECIAL, "-at"),
    # Its subcommands are in GIT.
    "git": Program(Operands.SPECIAL, "-P -C= --no-optional-locks --no-pager --version"),
}

XARGS = "-0r -L= -n= -I= -P= --no-run-if-empty --null"

# These tests and actions of `find` take no value, and the next take one.
FIND_TESTS = "( ) ! -a -and -empty -executable -false -ls -not -o -or -print -print0 -prune -readable -true -xdev"
FIND_TESTS_WITH_VALUE = """-amin -atime -cmin -ctime -group -iname -ipath -iregex -links -maxdepth -mindepth -mmin
    -mtime -name -newer -newermt -path -perm -printf -regex -regextype -size -type -user -wholename"""

# Git's options come in groups, because some decide which files a command shows, and some whether it shows content.
GIT_SUMMARIES = """-s --compact-summary --dirstat[=] --name-only --name-status --no-patch --numstat --raw --shortstat
    --stat[=] --summary"""
GIT_PATCHES = """-bpuwW -U[=] --check --color-moved[=] --color-words[=] --exit-code --function-context --histogram
    --ignore-all-space --ignore-blank-lines --ignore-space-change --minimal --patch --patch-with-stat --patience --quiet
    --unified[=] --word-diff[=]"""
GIT_SEARCHES = "-G= -S= --pickaxe-regex"
GIT_FILE_CHOICES = f"{GIT_SEARCHES} -R -C[=] -M[=] --diff-filter= --find-copies[=] --find-renames[=] --no-renames"
GIT_DIFF_CHOICES = f"{GIT_FILE_CHOICES} --cached --merge-base --staged"
GIT_COMMIT_CHOICES = """-EFgi -NUM -n= --after= --all --all-match --ancestry-path --author= --before= --branches[=]
    --cherry-pick --committer= --date-order --first-parent --follow --full-history --grep= --invert-grep --left-right
    --max-count= --max-parents[=] --merges --no-merges --no-walk[=] --regexp-ignore-case --remotes[=] --reverse
    --simplify-by-decoration --since= --skip= --tags[=] --topo-order --until="""
GIT_MERGE_PATCHES = "-cm --cc"
GIT_LOG_CHOICES = f"{GIT_COMMIT_CHOICES} {GIT_FILE_CHOICES} {GIT_MERGE_PATCHES}"
GIT_FORMATS = """-z --abbrev[=] --abbrev-commit --color[=] --date= --decorate[=] --format[=] --graph --no-abbrev
    --no-color --no-decorate --no-show-signature --oneline --parents --pretty[=] --relative-date"""
GIT_DIFF_FORMATS = f"""{GIT_SUMMARIES} {GIT_PATCHES} -z --color[=] --full-index --no-color --no-ext-diff --no-prefix
    --no-textconv --relative[=] --stat-width="""
GIT_LOG = f"{GIT_LOG_CHOICES} {GIT_FORMATS} {GIT_DIFF_FORMATS}"
GIT_REFLOG = f"{GIT_FORMATS} -NUM -n= --all"
GIT_REF_FILTERS = "--contains[=] --format= --merged[=] --no-contains[=] --no-merged[=] --points-at= --sort="

GIT = {
    "blame": Subcommand(Operands.FILES, "-cefnlpstw -C[=] -M[=] -L= --date= --line-porcelain --porcelain", True),
    "branch": Subcommand(
        Operands.SPECIAL,
        f"{GIT_REF_FILTERS} -arv --all --color[=] --list --no-color --remotes --show-current --verbose",
    ),
    "cat-file": Subcommand(Operands.NAMES, "-epst"),
    "check-ignore": Subcommand(Operands.TEXT, "-qv"),
    "describe": Subcommand(Operands.TEXT, "--abbrev[=] --all --always --contains --exact-match --long --match= --tags"),
    "diff": Subcommand(Operands.NAMES, f"{GIT_DIFF_CHOICES} {GIT_DIFF_FORMATS}", True),
    "diff-tree": Subcommand(Operands.NAMES, f"{GIT_DIFF_FORMATS} -r --no-commit-id --root"),
    "for-each-ref": Subcommand(Operands.TEXT, f"{GIT_REF_FILTERS} --count="),
    "grep": Subcommand(
        Operands.NAMES,
        """-cEFhHiIlLnopPqvwWz -NUM -A= -B= -C= -e= --break --cached --color[=] --count --extended-regexp
        --files-with-matches --fixed-strings --full-name --heading --ignore-case --line-number --name-only
        --no-color""",
    ),
    "log": Subcommand(Operands.NAMES, f"{GIT_LOG} -L="),
    "ls-files": Subcommand(
        Operands.NAMES,
        """-cdimostuz --cached --deleted --directory --error-unmatch --exclude-standard --full-name --ignored --modified
        --others --stage""",
        True,
    ),
    "ls-tree": Subcommand(Operands.NAMES, "-dlrtz --full-name --full-tree --long --name-only"),
    "merge-base": Subcommand(Operands.TEXT, "-a --all --fork-point --is-ancestor"),
    "reflog": Subcommand(Operands.NONE, GIT_REFLOG),
    "reflog show": Subcommand(Operands.TEXT, GIT_REFLOG),
    "remote": Subcommand(Operands.NONE, "-v --verbose"),
    "remote get-url": Subcommand(Operands.TEXT),
    "rev-list": Subcommand(Operands.NAMES, f"{GIT_COMMIT_CHOICES} {GIT_FORMATS} --count"),
    "rev-parse": Subcommand(
        Operands.TEXT,
        """-q --abbrev-ref[=] --git-common-dir --git-dir --is-inside-work-tree --quiet --short[=] --show-cdup
        --show-prefix --show-toplevel --symbolic-full-name --verify""",
    ),
    "shortlog": Subcommand(
        Operands.NAMES, "-ens -NUM --all --email --no-merges --numbered --since= --summary --until="
    ),
    "show": Subcommand(Operands.NAMES, GIT_LOG),
    "show-ref": Subcommand(Operands.TEXT, "-dq --head --heads --tags --verify"),
    "stash list": Subcommand(Operands.NONE, GIT_REFLOG),
    "stash show": Subcommand(Operands.TEXT, f"{GIT_SUMMARIES} -p --no-ext-diff --patch"),
    "status": Subcommand(
        Operands.NAMES, "-bsz -u[=] --branch --ignored[=] --long --porcelain[=] --short --untracked-files[=]", True
    ),
    "tag": Subcommand(Operands.SPECIAL, f"{GIT_REF_FILTERS} -l -n[=] --list"),
    "worktree list": Subcommand(Operands.NONE, "-v --porcelain"),
}
