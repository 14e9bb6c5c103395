"""Fail if code outside `runtimes/` and the table tests a runtime's name. It must ask the interface or the traits."""

import ast
import sys
from pathlib import Path

from tmuxteam.base.traits import AGENT_RUNTIMES, RUNTIMES

PACKAGE = Path(__file__).parents[1] / "tmuxteam"
EXEMPT = (PACKAGE / "runtimes", PACKAGE / "base/traits.py")


def words_in(node):
    """The identifiers and the string constants under a node."""
    names = set()
    strings = set()
    for child in ast.walk(node):
        if isinstance(child, ast.Name):
            names.add(child.id)
        elif isinstance(child, ast.Attribute):
            names.add(child.attr)
        elif isinstance(child, ast.Constant) and isinstance(child.value, str):
            strings.add(child.value)
    return names, strings


def names_a_runtime(node):
    # An agent runtime's name has no other use. The word "command" has many, so it counts only beside `runtime`.
    if isinstance(node, ast.Constant):
        return node.value in AGENT_RUNTIMES
    if isinstance(node, ast.Compare):
        names, strings = words_in(node)
        return "PROGRAM_RUNTIME" in names or ("runtime" in names and bool(strings & RUNTIMES.keys()))
    if isinstance(node, ast.Match):
        return "runtime" in words_in(node.subject)[0]
    if isinstance(node, ast.Attribute):  # such as member.runtime.startswith(...)
        return isinstance(node.value, ast.Attribute) and node.value.attr == "runtime"
    return False


def offending_lines(source):
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if names_a_runtime(node)})


if __name__ == "__main__":
    files = [path for path in sorted(PACKAGE.rglob("*.py")) if not any(map(path.is_relative_to, EXEMPT))]
    problems = [f"{path}:{line}: names a runtime" for path in files for line in offending_lines(path.read_text())]
    if problems:
        sys.exit("\n".join([*problems, "Ask `member.traits` or the Runtime interface instead."]))
    print(f"None of {len(files)} files outside runtimes/ names a runtime.")
