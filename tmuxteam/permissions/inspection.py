"""Going through a command line, part by part, to find all that it could run and read."""

from dataclasses import dataclass, field

from tmuxteam.permissions.access import Access, Decision
from tmuxteam.permissions.budget import LOOKING_SECONDS, TOTAL_SECONDS, Budget, TooLarge
from tmuxteam.permissions.calls import Call, Findings, inspect_call, mention
from tmuxteam.permissions.looking import lists
from tmuxteam.permissions.looking.look import Look, quote
from tmuxteam.permissions.looking.repository import Repositories
from tmuxteam.permissions.patterns import UNKNOWN
from tmuxteam.permissions.rulebook import Rulebook
from tmuxteam.permissions.shell.expansion import Expander
from tmuxteam.permissions.shell.folders import Folders, starting_folders
from tmuxteam.permissions.shell.grammar import parse
from tmuxteam.permissions.shell.script import Link, SimpleCommand
from tmuxteam.permissions.shell.words import Word
from tmuxteam.permissions.shell.wrappers import is_assignment

DEEPEST_SCRIPT = 4


@dataclass
class Part:
    """One command of a line, with what it would do in any of the folders where it could run."""

    command: SimpleCommand
    findings: Findings = field(default_factory=Findings)
    files: list[Access] = field(default_factory=list)  # Its redirections read or write these.


class Inspection:
    def __init__(self, rules: Rulebook, text: str) -> None:
        self.text = text
        self.parts: list[Part] = []
        self.inner_parts: list[Part] = []  # These are in scripts that a part hands to a shell.
        self.intricate = ""  # This names what keeps narrow allow rules from applying.
        self.blind_spot = ""  # This says why the line could run more than its parts.
        self._rules = rules
        self._budget = Budget(TOTAL_SECONDS)
        self._looking_budget = Budget(LOOKING_SECONDS)
        self.repositories = Repositories(self._looking_budget)
        try:
            self._script(text, starting_folders(str(rules.paths.cwd)), 0)
        except TooLarge:
            self.blind_spot = "it is too large to check"

    @property
    def objection(self) -> str:
        """Why the line is more than a look inside the project. It is empty if it is no more."""
        for part in self.parts:
            if part.findings.objection:
                return part.findings.objection
        if self.blind_spot:
            return self.blind_spot
        if self.intricate:
            return f"it holds {self.intricate}"
        if not self.parts:
            return "it is empty"
        return ""

    @property
    def barred(self) -> list[Decision]:
        return [decision for part in self.parts + self.inner_parts for decision in part.findings.barred]

    def _script(self, text: str, start: list[str], depth: int) -> None:
        if depth > DEEPEST_SCRIPT:
            raise TooLarge
        script = parse(text)
        if not script.understood:
            self.blind_spot = "its syntax is not understood"
        parts = self.inner_parts
        if depth == 0:
            self.intricate = script.intricate
            parts = self.parts
        folders = Folders(start)
        pipeline: list[Part] = []
        for command in script.commands:
            if command.link != Link.PIPE:
                pipeline = []
            part = Part(command)
            parts.append(part)
            for folder in folders.enter(command.link):
                self._command(part, folder, pipeline)
                self._inner_scripts(part.findings, folder, depth)
            folders.move(part.findings.moves_to)
            pipeline.append(part)

    def _inner_scripts(self, findings: Findings, folder: str, depth: int) -> None:
        while findings.scripts:
            script = findings.scripts.pop()
            if UNKNOWN in script:
                self.blind_spot = "what it would run is only known once it runs"
            self._script(script.replace(UNKNOWN, "$unknown"), [folder], depth + 1)

    def _command(self, part: Part, folder: str, pipeline: list[Part]) -> None:
        command = part.command
        expander = Expander(folder, self.text, self._budget)
        redirects_input = any(each.lstrip("0123456789").startswith("<") for each in command.redirections)
        piped = command.link == Link.PIPE and not redirects_input
        look = Look(self._rules, self._looking_budget, self.repositories, folder, expander.matches, piped)
        self._check_words(part)
        self._check_redirections(part, expander, look)
        assignments = [word.text for word in command.assignments]
        mention(part.findings, look, [each.replace(UNKNOWN, "") for each in assignments])
        if not command.words:
            part.findings.spellings.add(" ".join(assignments))
            return
        inputs = [word.text for word in command.inputs]
        lister = None
        if piped:
            lister = self._lister(pipeline, folder)
        for words in expander.readings(command.words):
            self._budget.check()
            if words and is_assignment(words[0]):  # It was quoted or expanded, so Bash takes it for a program.
                part.findings.object(f"{quote(words[0])} is not known to only read")
            inspect_call(part.findings, look, Call(assignments + words, inputs, lister, len(pipeline) > 1))

    def _check_words(self, part: Part) -> None:
        command = part.command
        if command.assignments and not command.words:
            part.findings.object(f"{quote(command.source)} could change what later commands do")
        for word in command.assignments + command.words + command.reads + command.inputs:
            if not word.is_known and not _is_harmless_hole(command, word):
                part.findings.object(f"{quote(word.source)} is only known once the shell expands it")

    def _check_redirections(self, part: Part, expander: Expander, look: Look) -> None:
        for word in part.command.writes:
            part.findings.object(f"it writes to {quote(word.source)}")
            for target in expander.arguments(word):
                part.files.append(Access("Bash>", "edit", look.path(target)))
                part.findings.check_file(look, part.files[-1], target)
        for word in part.command.reads:
            for target in expander.arguments(word):
                part.files.append(Access("Bash<", "read", look.path(target)))
                part.findings.check_file(look, part.files[-1], target)

    def _lister(self, pipeline: list[Part], folder: str) -> list[str] | None:
        """The command at the start of a pipeline, if running it would tell what comes out at the end."""
        if not pipeline:
            return None
        first = pipeline[0].command
        if first.nested or first.link not in (Link.THEN, Link.AND):  # It may read an input that we cannot give it.
            return None
        stages = []
        for part in pipeline:
            command = part.command
            if part.findings.objection or part.findings.barred or command.assignments:
                return None
            if not all(word.is_known for word in command.words) or set(command.redirections) - {"2>/dev/null"}:
                return None
            stages += Expander(folder, self.text, self._budget).readings(command.words)
            if not stages[-1] or (len(stages) > 1 and not lists.is_line_filter(stages[-1])):
                return None
        if stages[0][0] not in lists.LISTERS:
            return None
        return stages[0]


def _is_harmless_hole(command: SimpleCommand, word: Word) -> bool:
    """These are the exit code in `echo $?`, and `<(...)`, whose command is judged by itself."""
    if word.has_braces or not command.words:
        return False
    if word.text == UNKNOWN and word.source.startswith("<("):
        return True
    return command.words[0].text == "echo" and all(hole.variable == "?" for hole in word.holes)
