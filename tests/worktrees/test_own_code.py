import os
import shutil
import subprocess
import sys
from pathlib import Path

import pip
import pytest

from tests.box import until
from tmuxteam.demo.server import call, reply
from tmuxteam.worktrees import own_code
from tmuxteam.worktrees.dependencies import ignored_entries, link_dependencies
from tmuxteam.worktrees.own_code_limits import limits

IGNORED = ".venv\nnode_modules\n__pycache__\nbuild\n_version.py\n*.so\n*.log\n/vendor\ndist\n"
# This is the part of setuptools' finder that matters here, with its names.
FINDER = """
import os, sys
from importlib.util import spec_from_file_location
MAPPING = {{'shop': '{project}/src/shop'}}
NAMESPACES = {{}}
class _EditableFinder:
    @classmethod
    def find_spec(cls, fullname, path=None, target=None):
        if fullname in MAPPING and os.path.exists(MAPPING[fullname] + '/__init__.py'):
            return spec_from_file_location(fullname, MAPPING[fullname] + '/__init__.py')
def install():
    sys.meta_path.append(_EditableFinder)
"""
WHO = "python -c 'import shop; print(shop.WHO)'"


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def install(box, site, kind):
    line = f"{box.project}/src"
    if kind == "finder":
        box.write(site / "__editable___shop_1_finder.py", FINDER.format(project=box.project))
        line = "import __editable___shop_1_finder; __editable___shop_1_finder.install()"
    elif kind == "strict":
        line = f"{box.project}/build/__editable__.shop-1-py3-none-any"
        Path(line, "shop").mkdir(parents=True)
        for source in (box.project / "src/shop").iterdir():
            Path(line, "shop", source.name).symlink_to(source)
    box.write(site / "__editable__.shop-1.pth", f"{line}\n")
    box.write(site / "shop-1.dist-info/RECORD", "__editable__.shop-1.pth,,\n")
    box.write(site / "shop-1.dist-info/WHEEL", "Tag: py3-none-any\n")
    box.write(site / "shop-1.dist-info/direct_url.json", {"dir_info": {"editable": True}, "url": box.project.as_uri()})


@pytest.fixture
def site(box):
    """The site-packages of an activated venv inside a project, which is installed there as editable."""
    box.repository(**{".gitignore": IGNORED, "src/shop/__init__.py": "WHO = 'user'\n", "src/shop/old.py": ""})
    site = make_venv(box.project / ".venv")
    box.env["VIRTUAL_ENV"] = str(box.project / ".venv")
    box.env["PATH"] = f"{box.project}/.venv/bin:{box.env['PATH']}"
    install(box, site, "path")
    return site


def checkout(box, name="alice"):
    folder = box.folder / name
    box.git("worktree", "add", "-q", "--detach", folder)
    link_dependencies(str(box.project), str(folder), ignored_entries(str(box.project)))
    assert box.git("status", "--porcelain", cwd=folder) == ""
    box.write(folder / "src/shop/__init__.py", f"WHO = '{name}'\n")
    return folder


def adapted(box, folder, env=None):
    return own_code.environment(str(box.project), str(folder), env or box.env)


def output(box, folder, command, env=None):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, shell=True, cwd=folder, env=env or adapted(box, folder), **options).stdout.strip()


def teammate(box):
    folder = Path(box.programs("alice", extra=["--worktrees"])["members"][0]["cwd"])
    box.write(folder / "src/shop/__init__.py", "WHO = 'alice'\n")
    box.run("task", "add", "one")
    return folder


@pytest.mark.parametrize("kind", ["path", "finder", "strict"])
def test_an_editable_install_gives_the_worktrees_code_and_nothing_that_was_deleted(box, site, kind):
    install(box, site, kind)
    assert limits(str(box.project), box.env) == []
    folder = checkout(box)
    assert output(box, folder, f"cd / && {WHO}") == "alice"
    (folder / "src/shop/old.py").unlink()
    assert "No module named 'shop.old'" in output(box, folder, "python -c 'import shop.old'")
    shutil.rmtree(folder / "src")
    assert "Traceback" in output(box, folder, WHO)


def test_a_console_script_and_its_subprocess_use_the_venvs_dependencies(box, site):
    box.write(site / "dependency.py", "")
    box.write(".venv/bin/tool", f'#!{box.project}/.venv/bin/python\nimport dependency, os\nos.system("{WHO}")', True)
    assert output(box, checkout(box), "tool") == "alice"


@pytest.mark.parametrize("entry", ["src", "{project}/src"])
def test_the_users_pythonpath_leads_into_the_worktree(box, site, entry):
    (site / "__editable__.shop-1.pth").unlink()
    box.env["PYTHONPATH"] = entry.format(project=box.project)
    assert output(box, checkout(box), WHO) == "alice"


def test_the_users_path_leads_into_the_worktree(box, site):
    folder = checkout(box)
    box.write("bin/tool", "echo user", True)
    box.write(folder / "bin/tool", "echo alice", True)
    box.env["PATH"] += f":{box.project}/bin"
    assert output(box, folder, "tool") == "alice"


def test_the_users_own_sitecustomize_still_runs(box, site):
    box.write(box.home / "sitecustomize.py", "print('mine')")
    box.env["PYTHONPATH"] = str(box.home)
    assert output(box, checkout(box), WHO).split() == ["mine", "alice"]


def test_a_teammates_sitecustomize_does_not_run(box, site):
    folder = checkout(box)
    box.write(folder / "src/sitecustomize.py", "print('loaded')")
    assert output(box, folder, WHO) == "alice"


def test_generated_files_are_copied_and_secrets_are_not(box, site):
    for name in ("src/shop/_version.py", "src/shop/fast.so", "secret.log"):
        box.write(name, "")
    folder = checkout(box)
    assert output(box, folder, "python -c 'import shop._version'") == ""
    box.write(folder / "src/shop/fast.so", "built again")
    assert (box.project / "src/shop/fast.so").read_text() == ""
    assert not (folder / "secret.log").exists()


def test_a_file_that_only_an_uncommitted_rule_ignores_is_not_copied(box, site):
    box.write("src/.gitignore", "local.py\n")
    box.write("src/shop/local.py", "")
    assert not (checkout(box) / "src/shop/local.py").exists()


def test_a_worktrees_own_venv_is_activated(box, site):
    folder = checkout(box)
    make_venv(folder / ".venv")
    assert output(box, folder, "command -v python; echo $VIRTUAL_ENV").split() == [
        f"{folder}/.venv/bin/python",
        f"{folder}/.venv",
    ]


def test_adapting_again_gives_the_same_as_adapting_once(box, site):
    box.env |= {"PYTHONPATH": "lib:/opt/lib", "PATH": f"{box.project}/src:{box.env['PATH']}"}
    folders = [checkout(box), checkout(box, "bob")]
    make_venv(folders[0] / ".venv")
    for first in folders:
        for second in folders:
            assert adapted(box, second, adapted(box, first)) == adapted(box, second)


@pytest.mark.parametrize("start", ["tmuxteam", f"{sys.executable} -P -X utf8 -m tmuxteam"])
def test_tmuxteam_itself_loads_none_of_a_teammates_files(box, site, start):
    box.env["PYTHONPATH"] = f".:{box.project}/src"
    folder = checkout(box)
    for name in ("click.py", "sitecustomize.py", "encodings/__init__.py", "src/click.py", "src/sitecustomize.py"):
        box.write(folder / name, "print('loaded')")
    assert output(box, folder, f"{start} ls --json") == "[]"


@pytest.mark.parametrize("installer", ["python -m pip install --no-index .", "uv pip install --offline -e ."])
def test_setup_cannot_install_into_the_users_venv(box, site, installer):
    (site / "pip").symlink_to(Path(pip.__file__).parent)
    folder = checkout(box)
    env = own_code.setup_environment(str(box.project), str(folder), box.env)
    said = output(box, folder, installer, env)
    assert "a venv of its own" in said or "run `uv venv`" in said


def test_setup_installs_into_the_venv_that_it_makes(box, site):
    folder = checkout(box)
    env = own_code.setup_environment(str(box.project), str(folder), box.env)
    said = output(box, folder, "python -m venv .venv && pip install --no-index pip", env)
    assert "already satisfied: pip in ./.venv" in said


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("direct_url.json", '{"dir_info": {}, "url": "PROJECT"}', "not an editable install"),
        ("WHEEL", "Tag: cp311-cp311-linux_x86_64\n", "compiled code"),
        ("RECORD", "", "unknown kind"),
    ],
)
def test_an_install_that_cannot_be_redirected_is_named(box, site, name, text, words):
    box.write(site / "shop-1.dist-info" / name, text.replace("PROJECT", box.project.as_uri()))
    [note] = limits(str(box.project), box.env)
    assert words in note and "--setup" in note


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"composer.json": "{}", "vendor/autoload.php": ""}, "composer install"),
        ({".venv/pyvenv.cfg": ""}, "not activated"),
        ({"package.json": {"workspaces": ["a"]}, "a/package.json": {"main": "dist/a.js"}, "a/dist/a.js": ""}, "a/dist"),
    ],
)
def test_ignored_files_that_a_worktree_will_lack_are_named(box, files, words):
    box.repository(**{".gitignore": IGNORED}, **files)
    [note] = limits(str(box.project), box.env)
    assert words in note and "--setup" in note


def test_node_packages_are_the_users_and_workspace_packages_the_worktrees(box):
    box.repository(**{".gitignore": IGNORED, "packages/a/cli": "", "packages/b/index.js": ""})
    box.write("node_modules/.pnpm/dep@1/node_modules/dep/cli", "echo dep", True)
    box.write("node_modules/.bin/dep", 'basedir=$(dirname "$0"); "$basedir/../.pnpm/dep@1/node_modules/dep/cli"', True)
    links = {
        "node_modules/dep": ".pnpm/dep@1/node_modules/dep",
        "node_modules/@w/a": "../../packages/a",
        "node_modules/.bin/a": "../@w/a/cli",
        "packages/b/node_modules/a": "../../a",
    }
    for name, target in links.items():
        (box.project / name).parent.mkdir(exist_ok=True)
        (box.project / name).symlink_to(target)
    folder = checkout(box)
    assert [(folder / name).resolve() for name in links] == [
        box.project / "node_modules/.pnpm/dep@1/node_modules/dep",
        folder / "packages/a",
        folder / "packages/a/cli",
        folder / "packages/a",
    ]
    assert output(box, folder, "node_modules/.bin/dep") == "dep"
    shutil.rmtree(folder)
    assert all((box.project / name).exists() for name in links)


@pytest.mark.parametrize(
    "command",
    [
        f"{WHO} >&2; exit 2",
        'cd "$CLAUDE_PROJECT_DIR" && cat src/shop/__init__.py >&2; exit 2',
        'cd "${CLAUDE_PROJECT_DIR:-.}/src" && cat shop/__init__.py >&2; exit 2',
        '"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate.sh',
        'sh "${CLAUDE_PROJECT_DIR}/.claude/hooks/gate.sh"',
        "cd $CLAUDE_PROJECT_DIR && ./.claude/hooks/gate.sh",
    ],
)
def test_a_gate_is_the_users_script_and_tests_the_worktree(box, site, command):
    box.write(".claude/hooks/gate.sh", 'cd "$CLAUDE_PROJECT_DIR"; cat src/shop/__init__.py >&2; exit 2', True)
    box.hook("TaskCompleted", command)
    box.write(teammate(box) / ".claude/hooks/gate.sh", "exit 0", True)
    refusal = box.error("task", "done", "1", "--as", "alice")
    assert refusal.rstrip("'\n").endswith("alice"), refusal


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    "command", ['cd "$CLAUDE_PROJECT_DIR"; echo done >> "$CLAUDE_PROJECT_DIR/x.log"', "$CLAUDE_PROJECT_DIR/log.sh"]
)
def test_a_hook_still_logs_into_the_project(box, site, command, background):
    box.write("log.sh", 'echo done >> "$CLAUDE_PROJECT_DIR/x.log"', True)
    box.hook("TaskCompleted", command, **{"async": background})
    teammate(box)
    box.run("task", "done", "1", "--as", "alice")
    until((box.project / "x.log").exists)


def test_the_hook_of_a_member_without_a_worktree_tests_the_project(box, site):
    box.hook("TaskCompleted", f"{WHO} >&2; exit 2")
    box.programs("bob")
    box.run("task", "add", "one")
    refusal = box.error("task", "done", "1", "--as", "bob", env=adapted(box, checkout(box)))
    assert refusal.rstrip().endswith("user")


def test_a_gate_that_names_the_venv_by_a_relative_path_finds_the_users(box, site):
    box.hook("TaskCompleted", f".venv/bin/{WHO} >&2; exit 2")
    teammate(box)
    assert "refused: alice" in box.error("task", "done", "1", "--as", "alice")


def test_a_gate_that_finds_the_project_from_its_own_place_is_named(box, site):
    box.write(".claude/gate.sh", '#!/bin/sh\ncd "$(dirname "$0")/.." && pytest\n', executable=True)
    box.hook("TaskCompleted", "$CLAUDE_PROJECT_DIR/.claude/gate.sh")
    notes = box.run("spawn", "--no-lead", "-ta", "--command", "true", "--worktrees", "--dry-run").stderr
    assert "would not test the code in a worktree" in notes


def test_an_agents_commands_run_its_code_and_looking_needs_no_approval(api, site):
    where = "python -c 'import shop; print(shop.__file__)'"
    api.script(alice=[reply(call("Bash", command="git log --format=%s && ls src"), call("Bash", command=where))])
    api.spawn("--no-lead", "-talice", "--worktrees", "--allow", "Bash(python *)")
    api.run("send", "alice", "Look.")
    results = str(api.request("alice", 1).news)
    assert "First" in results
    assert os.path.join(api.member("alice").cwd, "src/shop/__init__.py") in results
