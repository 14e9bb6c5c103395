"""Taking a shell command apart with Bash's grammar, so that rules can judge every part of it."""

import re
import shlex
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# What can be judged from its text. Loops, functions, arithmetic, `${x@P}` and the rest can hide what runs.
TRANSPARENT = set(
    """program list pipeline subshell negated_command redirected_statement command command_name word number string
    string_content raw_string concatenation simple_expansion variable_name special_variable_name variable_assignment
    command_substitution process_substitution file_redirect file_descriptor herestring_redirect heredoc_redirect
    heredoc_start heredoc_body heredoc_content heredoc_end""".split()  # noqa: SIM905
)
SHELLS = {"sh", "bash", "zsh", "dash", "eval"}
WRAPPERS = SHELLS | set("builtin command env exec find nice nohup setsid stdbuf sudo time timeout watch xargs".split())  # noqa: SIM905
EXPANDS = re.compile(r"[$`*?\[{]")
PARSER = Parser(Language(tree_sitter_bash.language()))


@dataclass
class Script:
    commands: list[list[str]] = field(default_factory=list)  # the words of each, with assignments in front
    disguised: list[list[str]] = field(default_factory=list)  # what they may run: behind sudo, a path or `sh -c`
    reads: list[str] = field(default_factory=list)  # redirections
    writes: list[str] = field(default_factory=list)
    opaque: bool = False  # it may do more than the above


def analyse(command: str, depth: int = 0) -> Script:
    source = command.encode()
    root = PARSER.parse(source).root_node
    script = Script(opaque=root.has_error or bool(re.search(r"[\x00-\x08\x0b-\x1f]|(?<! )\\\n", command)))
    covered, stack = 0, [root]
    while stack:
        node = stack.pop()
        script.opaque |= node.is_named and node.type not in TRANSPARENT
        if node.type == "command":
            _add_command(script, node, depth)
        elif node.type == "file_redirect":
            _add_redirect(script, node)
        elif node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            script.commands.append([_text(node)])
        if node.children:
            stack += reversed(node.children)
        else:
            # Text that the grammar skipped, or took for plain, is where it and Bash could disagree.
            script.opaque |= bool(source[covered : node.start_byte].replace(b" \\\n", b"").strip()) or _hides(node)
            covered = node.end_byte
    script.opaque |= bool(source[covered:].strip())
    return script


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _hides(leaf: Node) -> bool:
    if not leaf.is_named or leaf.type == "raw_string":
        return False
    if leaf.type == "heredoc_body" and leaf.parent:
        start = next((_text(child) for child in leaf.parent.children if child.type == "heredoc_start"), "")
        if any(line.strip() == start.strip("'\"") for line in _text(leaf).split("\n")):
            return True
        if start[:1] in "'\"":
            return False
    return bool(re.search(r"`|\$[({\[]", _text(leaf))) or (leaf.type == "word" and "\n" in _text(leaf))


def _word(node: Node) -> str:
    try:
        return "".join(shlex.split(_text(node))) if node.type != "command_substitution" else _text(node)
    except ValueError:
        return _text(node)


def _add_command(script: Script, node: Node, depth: int) -> None:
    parts = [child for child in node.named_children if not child.type.endswith("_redirect")]
    if node.parent and node.parent.type == "redirected_statement":  # in `a >file b`, b is an argument of a
        for redirect in node.parent.children_by_field_name("redirect"):
            parts += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
    script.commands.append([_word(part) for part in parts])
    words = [_word(part) for part in parts if part.type != "variable_assignment"]
    if not words:
        return
    script.opaque |= bool(EXPANDS.search(words[0]))
    program = words[0].rpartition("/")[2]
    for start in range(min(len(words), 12) if program in WRAPPERS else 1):
        script.disguised.append([words[start].rpartition("/")[2], *words[start + 1 :]])
    if program in WRAPPERS and depth < 3 and SHELLS & {tail[0] for tail in script.disguised}:
        for inner in (analyse(word, depth + 1) for word in words[1:] if " " in word):
            script.disguised += inner.disguised


def _add_redirect(script: Script, node: Node) -> None:
    operator = next((child.type for child in node.children if not child.is_named), "")
    targets = node.children_by_field_name("destination")
    # The grammar hangs a redirection on the whole list or pipeline, and with it any words that follow.
    body = node.parent.child_by_field_name("body") if node.parent else None
    script.opaque |= len(targets) > 1 and not (body and body.type == "command")
    if not targets or (operator in (">&", "<&") and re.fullmatch(r"\d+|-", _text(targets[0]))):
        return
    script.opaque |= bool(EXPANDS.search(_text(targets[0])))
    if (target := _word(targets[0])) not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        (script.reads if operator == "<" else script.writes).append(target)
