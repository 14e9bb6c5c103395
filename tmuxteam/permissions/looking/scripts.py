"""Programs whose first operand is a script: sed, awk and jq."""

import re

from tmuxteam.permissions.looking.look import Look
from tmuxteam.permissions.looking.readings import reading, readings
from tmuxteam.permissions.looking.table import PROGRAMS


def _sed_regex(delimiter: str) -> str:
    """Versions of sed disagree on whether a delimiter in brackets ends the expression, so none may be there."""
    brackets = rf"\[\^?+\]?+(?:\[:[a-z]+:\]|[^\]\[\n{delimiter}])*+\]"
    return rf"(?:\\.|{brackets}|[^\\\[\n{delimiter}])*+"


def _sed_substitution(delimiter: str) -> str:
    replacement = rf"(?:\\.|[^\\\n{delimiter}])*+"
    return rf"s[{delimiter}]{_sed_regex(delimiter)}[{delimiter}]{replacement}[{delimiter}][gpiI0-9]*+"


# These are the commands that only print, which leaves out `w`, `e` and `r`, and `s` with the flags `w` and `e`.
_SED_ADDRESS = rf"(?:[0-9]++(?:~[0-9]++)?|\$|/{_sed_regex('/')}/I?)"
_SED_RANGE = rf"(?:{_SED_ADDRESS}(?: *+, *+(?:{_SED_ADDRESS}|\+[0-9]++))?)?+ *+!?+ *+"
_SED_ACTION = "|".join([r"[dDgGhHlnNpPqQx=}]", *map(_sed_substitution, "/|#,@")])
_SED_SCRIPT = re.compile(rf"(?:[\s;]*+{_SED_RANGE}(?:\{{|(?:{_SED_ACTION}) *+(?=[;\n}}]|\Z)))*+[\s;]*+")

# These let awk run a program, open a file of its own choice or show the environment.
_AWK_ESCAPES = re.compile(r"system|getline|extension|ENVIRON|ARG[CV]|SYMTAB|PROCINFO|@|\\\s*\n")
# These let jq load a file or show the environment. A field such as `.env` is harmless.
_JQ_ESCAPES = re.compile(r"(?<![\w.])(?:env|ENV|import|include|modulemeta)\b")


def sed(look: Look, name: str, words: list[str]) -> None:
    for arguments in readings(look, name, words):
        files = arguments.operands
        scripts = arguments.values(["-e", "--expression"])
        if not scripts:
            scripts = files[:1]
            files = files[1:]
        look.takes_as_text(scripts)
        if not scripts or not all(_SED_SCRIPT.fullmatch(script) for script in scripts):
            look.object("the script of `sed` is not known to only print")
        for file in files:
            look.reads(file)


def awk(look: Look, name: str, words: list[str]) -> None:
    for arguments in readings(look, name, words):
        script = "".join(arguments.operands[:1])
        files = arguments.operands[1:]
        look.takes_as_text([script])
        assignments = arguments.values(["-v"]) + [file for file in files if "=" in file]
        could_redirect = re.search("[>|]", script.partition("print")[2])
        if could_redirect or any(_AWK_ESCAPES.search(text) for text in [script, *assignments]):
            look.object("the script of `awk` is not known to only print")
        for file in files:
            look.reads(file)


def jq(look: Look, name: str, words: list[str]) -> None:
    arguments = reading(look, name, PROGRAMS[name].options, words)
    script = "".join(arguments.operands[:1])
    look.takes_as_text([script])
    if _JQ_ESCAPES.search(script):
        look.object("the filter of `jq` could load a file or show the environment")
    for file in arguments.operands[1:]:
        look.reads(file)
