"""Taking a command line apart with tree-sitter's grammar of Bash.

The grammar and Bash disagree in places. So we take from the tree only where each word and operator lies, read the
words ourselves, and check that nothing but white space lies between them. The order of commands comes from the
operators, because the tree hangs a redirection on a whole chain.
"""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

from tmuxteam.permissions.budget import PARSING_SECONDS, Budget, TooLarge
from tmuxteam.permissions.shell import here_documents
from tmuxteam.permissions.shell.here_documents import HereDocument
from tmuxteam.permissions.shell.script import Link, Script, SimpleCommand
from tmuxteam.permissions.shell.words import Expansion, NotUnderstood, Word, WordReader

LONGEST_BYTES = 128 * 1024  # Linux refuses a longer argument anyway.
DEEPEST = 30
MOST_VARIABLES = 40

CHAINS = {"program", "list", "pipeline", "redirected_statement", "negated_command"}
COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
REDIRECTIONS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
SUBSTITUTIONS = {"command_substitution", "process_substitution"}
EXPANSIONS = SUBSTITUTIONS | {"expansion", "arithmetic_expansion"}
LINKS = {"&&": Link.AND, "|": Link.PIPE, "||": Link.MAYBE, "|&": Link.MAYBE, "!": Link.MAYBE, "&": Link.MAYBE}
NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")

BASH = Language(tree_sitter_bash.language())
_GAP = re.compile(rb"(?:[ \t\n]|\\\n)*")
_AFTER_A_WORD = re.compile(rb"(?:\\\n)*(?:[ \t\n;&|<>)`]|\Z)")
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\\\\)*(?:`|[$<>]\()")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")
# Bash runs text as code in `${x@P}`, and in an array's index wherever it does arithmetic.
_TEXT_AS_CODE = re.compile(rb"@P\}|\w\[\\?(?:\$\(|`)")


def parse(text: str, budget: Budget | None = None) -> Script:
    """Raises TooLarge if that would take too long."""
    source = text.encode(errors="replace")
    if len(source) > LONGEST_BYTES:
        raise TooLarge
    walk = _Walk(source, budget or Budget(PARSING_SECONDS))
    try:
        walk.everything()
    except NotUnderstood:
        walk.script.understood = False
    if _CONTROL_CHARACTERS.search(text):
        walk.script.understood = False
    return walk.script


class _Walk:
    def __init__(self, source: bytes, budget: Budget) -> None:
        self.script = Script()
        self._budget = budget
        self._written = source
        self._source, self._documents = here_documents.lift(source, self._is_redirection)
        self._awaited_newlines: set[int] = set()  # The body of a here-document follows each of these.
        self._position = 0
        self._depth = 0
        self._link = Link.THEN  # This is how the next command follows.
        self._open: SimpleCommand | None = None  # Words and redirections that come next belong to this command.
        self._after_group = False
        self._variables: dict[str, list[Word]] = {}

    def everything(self) -> None:
        root = self._tree(self._source)
        self._statements([root])
        self._skip_to(len(self._source))
        if root.has_error or self._documents or self._awaited_newlines:
            raise NotUnderstood

    def _tree(self, source: bytes) -> Node:
        def read(offset: int, point: Point) -> bytes:
            if self._budget.left() <= 0:  # The grammar takes minutes over some texts, and stops if its input ends.
                return b""
            return source[offset : offset + 512]

        root = Parser(BASH).parse(read).root_node
        self._budget.check()
        return root

    def _is_redirection(self, source: bytes, position: int) -> bool:
        node = self._tree(source).descendant_for_byte_range(position, position + 1)
        return node is not None and node.type == "<"

    def _statements(self, nodes: list[Node]) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise TooLarge
        stack = nodes[::-1]
        while stack:
            self._budget.check()
            node = stack.pop()
            if node.type in CHAINS:
                stack += reversed(node.children)
            else:
                self._statement(node)
        self._depth -= 1

    def _skip_to(self, position: int) -> None:
        gap = self._source[self._position : position]
        if position < self._position or not _GAP.fullmatch(gap):
            raise NotUnderstood
        if b"\n" in gap.replace(b"\\\n", b""):
            self._open = None
            newlines = re.finditer(rb"(?<!\\)\n", gap)
            self._awaited_newlines -= {self._position + newline.start() for newline in newlines}
        self._position = position

    def _pass(self, node: Node) -> None:
        self._skip_to(node.start_byte)
        self._position = node.end_byte

    def _text(self, node: Node) -> str:
        return self._written[node.start_byte : node.end_byte].decode(errors="replace")

    def _statement(self, node: Node) -> None:
        if node.type == "comment":
            self._pass(node)
        elif not node.is_named:
            self._operator(node)
        elif node.type in COMMANDS:
            self._command(node.children)
        elif node.type == "variable_assignment":
            self._command([node])
            self._remember_assignment(node)
        elif node.type == "test_command" and node.children[0].type == "[":
            self._command(_operands(node))
        elif node.type in REDIRECTIONS:
            self._redirection(node)
        elif node.type == "subshell":
            self._group(node.children)
        elif node.type == "for_statement":
            self._loop(node)
        else:
            self._anything_else(node)

    def _operator(self, node: Node) -> None:
        self._pass(node)
        self._open = None
        if node.type == "&":
            self.script.intricate = "a background job"
        link = LINKS.get(node.type)
        if link is None:
            return
        # After a group or a substitution, the operator does not belong to the last command that we recorded.
        if self._after_group:
            link = Link.MAYBE
        self._link = link

    def _group(self, nodes: list[Node]) -> None:
        self._statements(nodes)
        self._link = Link.THEN
        self._after_group = True

    def _loop(self, node: Node) -> None:
        self.script.intricate = "a loop"
        name = node.child_by_field_name("variable")
        body = node.child_by_field_name("body")
        if name is None or body is None:
            raise NotUnderstood
        self._link = Link.MAYBE
        values = []
        for child in node.children:
            if child == body:
                break
            if child.is_named and child != name and child.type != "comment":
                values.append(self._word([child]))
            else:
                self._pass(child)
        if values:
            self._remember(self._text(name), values)
        self._group([body])
        self._variables.pop(self._text(name), None)

    def _anything_else(self, node: Node) -> None:
        """Find the commands in a condition, a function, arithmetic or the like."""
        if not self.script.intricate:
            self.script.intricate = "a construct other than a chain or a pipe"
        if node.type == "string" or node.type in EXPANSIONS:
            self._skip_to(node.start_byte)
            self._expansions([node])
            self._position = node.end_byte
        elif node.children:
            self._group(node.children)
        else:
            self._check_leaf(node)
            self._pass(node)

    def _check_leaf(self, leaf: Node) -> None:
        if leaf.is_named and leaf.type != "raw_string" and _SUBSTITUTION.search(self._text(leaf)):
            raise NotUnderstood

    def _start_command(self) -> SimpleCommand:
        command = SimpleCommand(self._link, nested=self._depth > 1)
        self.script.commands.append(command)
        self._open = command
        self._link = Link.THEN
        self._after_group = False
        return command

    def _command(self, nodes: list[Node]) -> None:
        self._skip_to(nodes[0].start_byte)
        if self._open:
            raise NotUnderstood
        self._add_parts(self._start_command(), nodes)

    def _add_parts(self, command: SimpleCommand, nodes: list[Node]) -> None:
        for run in _touching(nodes):
            self._skip_to(run[0].start_byte)
            if self._open is not command:
                raise NotUnderstood
            if run[0].type in REDIRECTIONS:
                self._redirection(run[0])
            elif run[0].type == "variable_assignment" and run[0].children[-1].type == "array":
                self._anything_else(run[0])
                self._open = command
            elif run[0].type == "variable_assignment" and not command.words:
                command.assignments.append(self._word(run))
            else:
                command.words.append(self._word(run))

    def _word(self, run: list[Node]) -> Word:
        self._budget.check()
        start = run[0].start_byte
        end = run[-1].end_byte
        self._skip_to(start)
        word = WordReader(self._written, self._expansions(run), self._variables).word(start, end)
        if not _AFTER_A_WORD.match(self._source, end) or _TEXT_AS_CODE.search(self._source, start, end):
            raise NotUnderstood
        # To Bash, the first word of `0<file` or `{name}<file` is part of the redirection.
        if self._source.startswith((b"<", b">"), end) and re.fullmatch(r"\d+|\{.*\}", word.source):
            raise NotUnderstood
        self._position = end
        return word

    def _expansions(self, nodes: list[Node]) -> dict[int, Expansion]:
        """Walk the commands that are inside a word, and say where each expansion starts and ends."""
        found = {}
        stack = [(node, False) for node in reversed(nodes)]
        while stack:
            node, in_expansion = stack.pop()
            if node.type in EXPANSIONS:
                text = self._text(node)
                start = node.end_byte - len(text.lstrip().encode())  # The grammar includes white space before it.
                found[start] = Expansion(node.end_byte, here_documents.known_output(text.lstrip()))
            if node.type in SUBSTITUTIONS:
                self._substitution(node)
                continue
            if in_expansion and not node.children:
                self._check_leaf(node)
            stack += [(child, in_expansion or node.type in EXPANSIONS) for child in reversed(node.children)]
        return found

    def _substitution(self, node: Node) -> None:
        # In backquotes, Bash takes some backslashes off before it reads the command, and heeds no quotes.
        if node.children[0].type == "`" and re.search(r"`|\\[$\\]", self._text(node).strip()[1:-1]):
            raise NotUnderstood
        outer = (self._open, self._link, self._awaited_newlines)
        self._position = node.children[0].end_byte
        self._open = None
        self._link = Link.MAYBE
        self._awaited_newlines = set()
        self._statements(node.children[1:])
        if self._awaited_newlines:
            raise NotUnderstood
        self._open, self._link, self._awaited_newlines = outer
        self._after_group = True

    def _redirection(self, node: Node) -> None:
        self._skip_to(node.start_byte)
        command = self._open
        if command is None:  # It stands alone, or belongs to a group.
            command = self._start_command()
            self._after_group = True
        parts = list(node.children)
        descriptor = ""
        if parts[0].type == "file_descriptor":
            descriptor = self._text(parts[0])
            self._pass(parts.pop(0))
        if not re.fullmatch(r"\d*", descriptor) or not parts:
            raise NotUnderstood
        operator = parts.pop(0)
        self._pass(operator)
        if node.type == "heredoc_redirect":  # We could not find its end, or it would be gone.
            raise NotUnderstood
        if operator.start_byte in self._documents and parts:
            self._pass(parts.pop(0))
            self._here_document(command, self._documents.pop(operator.start_byte))
        elif parts and operator.type not in (">&-", "<&-"):
            run = _touching(parts)[0]
            parts = parts[len(run) :]
            self._add_redirection(command, descriptor, operator.type, self._word(run))
        else:
            self._add_redirection(command, descriptor, operator.type, Word())
        self._add_parts(command, parts)  # In `a >file b`, b is an argument of a.

    def _add_redirection(self, command: SimpleCommand, descriptor: str, operator: str, target: Word) -> None:
        command.redirections.append(descriptor + operator + target.text)
        is_copy = operator in (">&-", "<&-") or (operator in (">&", "<&") and re.fullmatch(r"\d+-?|-", target.text))
        # If a file were opened as the output, a later `>/dev/stdout` would overwrite it.
        if operator.startswith("<"):
            usual = descriptor == "" and not is_copy
        else:
            usual = descriptor in ("", "1", "2") and (not is_copy or target.text in ("1", "2"))
        if not usual:
            self.script.intricate = f"the redirection {descriptor}{operator}{target.source}"
        if operator == "<<<":
            command.inputs.append(target)
        elif operator == "<" and target.text != "/dev/null":
            command.reads.append(target)
        elif not is_copy and target.text not in NO_FILES:
            command.writes.append(target)

    def _here_document(self, command: SimpleCommand, document: HereDocument) -> None:
        command.redirections.append("<<")
        self._awaited_newlines.add(document.start - 1)
        if document.is_quoted:
            body = Word()
            body.add(self._written[document.start : document.end].decode(), quoted=True)
            command.inputs.append(body)
            return
        expansions = {}
        for found in here_documents.EXPANSION.finditer(self._written, document.start, document.end):
            if found[1]:
                expansions[found.start()] = Expansion(found.end())
                self._expansion_in_body(found[1].decode())
        reader = WordReader(self._written, expansions, self._variables)
        command.inputs.append(reader.here_document(document.start, document.end))

    def _expansion_in_body(self, text: str) -> None:
        inner = parse(f': "{text}"', self._budget)
        self.script.commands += inner.commands[1:]
        self._after_group = True
        if not inner.understood:
            raise NotUnderstood

    def _remember_assignment(self, node: Node) -> None:
        """Keep the value of `name=value`, if every later command is sure to see it."""
        command = self.script.commands[-1]
        ends_statement = re.match(rb"[ \t]*(?:[;\n]|&&)", self._source[node.end_byte : node.end_byte + 80])
        if command.nested or command.link != Link.THEN or not ends_statement or not command.assignments:
            return
        word = command.assignments[0]
        name, _, text = word.text.partition("=")
        bare = word.bare[len(name) + 1 :]
        if name.isidentifier() and not re.search(r"[*?\[{]|.~", bare):
            self._remember(name, [Word(word.source.partition("=")[2], text, bare, word.holes)])

    def _remember(self, name: str, values: list[Word]) -> None:
        """A variable keeps its values only if nothing else in the script could set it, or split it otherwise."""
        if len(self._variables) >= MOST_VARIABLES:
            return
        other_uses = re.findall(rb"(?<![\w$./-])(?<!\$\{)" + re.escape(name.encode()) + rb"(?![\w./-])", self._source)
        if len(other_uses) == 1 and not re.search(rb"\b(?:IFS|eval|declare|typeset|read|printf +-v)\b", self._source):
            self._variables[name] = values


def _touching(nodes: list[Node]) -> list[list[Node]]:
    """Group the nodes that form one word. The grammar splits some words, such as `$"text"`."""
    runs: list[list[Node]] = []
    for node in nodes:
        touches = bool(runs) and runs[-1][-1].end_byte == node.start_byte
        if touches and node.type not in REDIRECTIONS and runs[-1][0].type not in REDIRECTIONS:
            runs[-1].append(node)
        else:
            runs.append([node])
    return runs


def _operands(test: Node) -> list[Node]:
    """The grammar reads `[ ... ]` as an expression. To Bash it is a command like any other."""
    found = []
    stack = [test]
    while stack:
        node = stack.pop()
        if node == test or node.type in ("unary_expression", "binary_expression"):
            stack += reversed(node.children)
        else:
            found.append(node)
    return found
