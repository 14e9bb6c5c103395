import pytest

from tmuxteam.base.errors import TeamError
from tmuxteam.config.context import Context
from tmuxteam.config.settings import load_settings
from tmuxteam.model.catalog import has_credentials


@pytest.mark.parametrize("folder", ["~olduser/x", "a\0b", "~\0", "\ud800"], ids=ascii)
def test_a_bad_additional_directory_is_an_error_with_its_line(box, folder):
    box.settings(permissions={"additionalDirectories": ["fine", folder]})
    line = "[35]" if folder == "\ud800" else "5"
    with pytest.raises(TeamError, match=rf"settings.json:{line}: "):
        load_settings()


def test_a_loop_of_links_is_no_crash(box):
    (box.project / "loop").symlink_to("loop")
    box.settings(permissions={"additionalDirectories": [str(box.project / "loop")]})
    assert load_settings().policy.folders == [str(box.project / "loop")]


@pytest.mark.parametrize("env", [{"A": "x\0"}, {"A=B": "x"}, {"": "x"}])
def test_a_variable_that_cannot_be_set_is_an_error_with_its_line(box, env):
    box.settings(env=env)
    assert "settings.json:3: " in box.error("spawn", "--no-lead", "--command", "true", "-t", "a")


@pytest.mark.parametrize("variable", ["TMUXTEAM_HOME", "CLAUDE_CONFIG_DIR"])
def test_a_bad_folder_in_the_environment_names_the_variable(box, variable):
    assert f"{variable}: The home folder '~olduser'" in box.error("ls", env={variable: "~olduser/x"})


def test_a_bad_profile_folder_names_the_variable():
    with pytest.raises(TeamError, match="ANTHROPIC_CONFIG_DIR"):
        has_credentials({"ANTHROPIC_CONFIG_DIR": "~olduser/x"})


def test_an_import_that_is_no_path_is_prose(box):
    box.write("CLAUDE.md", "Ask @~olduser/x or @~a\0b or @c\0d, then read @more.md")
    box.write("more.md", "imported")
    assert "imported" in Context(box.project, trusted=True).instructions()
