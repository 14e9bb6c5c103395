"""One git command, and what its options mean for how much it shows."""

from dataclasses import dataclass

from tmuxteam.permissions.looking.table import GIT_MERGE_PATCHES, GIT_PATCHES, GIT_SEARCHES, GIT_SUMMARIES
from tmuxteam.permissions.shell.options import Arguments, known_options

PATCH_OPTIONS = known_options(f"{GIT_PATCHES} {GIT_SEARCHES} {GIT_MERGE_PATCHES} -L=")
SUMMARY_OPTIONS = known_options(GIT_SUMMARIES)

ALWAYS_SHOW = {"archive", "cat-file", "fast-export", "format-patch", "grep", "range-diff"}
SHOW_UNLESS_SUMMARISED = {"diff", "show", "stash show"}
SHOW_ON_REQUEST = {"diff-files", "diff-index", "diff-tree", "log", "reflog", "reflog show", "stash list", "whatchanged"}


@dataclass
class GitCall:
    name: str
    arguments: Arguments
    words: list[str]  # These are all that follow the subcommand.

    @property
    def operands(self) -> list[str]:
        if self.name == "grep" and not self.arguments.has(["-e"]):
            return self.arguments.operands[1:]  # The first is the pattern.
        return self.arguments.operands

    @property
    def paths(self) -> list[str]:
        """The operands after `--`."""
        if "--" not in self.words:
            return []
        count = min(len(self.words) - self.words.index("--") - 1, len(self.operands))
        return self.operands[len(self.operands) - count :]

    @property
    def revisions(self) -> list[str]:
        """The operands before `--`. Git takes each for a revision if it can, and for a path if not."""
        return self.operands[: len(self.operands) - len(self.paths)]

    @property
    def line_ranges(self) -> list[str]:
        """The values of `git log -L start,end:file`."""
        if self.name != "log":
            return []
        return self.arguments.values(["-L"])

    @property
    def shows_content(self) -> bool:
        """Whether it could show, or search, the lines of files that it does not name."""
        if self.name in ALWAYS_SHOW:
            return True
        if self.name == "status":
            return any(option.startswith(("-v", "--v")) for option in self.arguments.unknown)
        if self.name not in SHOW_UNLESS_SUMMARISED | SHOW_ON_REQUEST:
            return False
        if self.arguments.unknown or self.arguments.has(PATCH_OPTIONS):
            return True
        return self.name in SHOW_UNLESS_SUMMARISED and not self.arguments.has(SUMMARY_OPTIONS)

    @property
    def could_show_files(self) -> bool:
        """`git show --stat` shows a file too, if its operand is one."""
        return self.shows_content or self.name == "show"
