import pytest

from scripts.check_runtime_names import offending_lines


@pytest.mark.parametrize(
    "source",
    [
        'member.runtime == "api"',
        'runtime in ("command", "other")',
        "member.runtime != PROGRAM_RUNTIME",
        'member.runtime.startswith("cl")',
        'SECONDS = {"claude": 1}',
        "match member.runtime:\n  case _: pass",
    ],
)
def test_the_lint_check_finds_a_test_of_a_runtimes_name(source):
    assert offending_lines(source) == [1]


def test_the_lint_check_allows_traits_and_other_uses_of_command():
    assert offending_lines('member.traits.is_agent and hook.type == "command" and runtime in RUNTIMES') == []
