"""Runs each test of this folder on every runtime in the table, and through every interface that the runtime has."""

import shutil
from pathlib import Path

import pytest

import tmuxteam
from tests.contract.crew import Crew
from tmuxteam.base.traits import RUNTIMES, Traits

TOY = Traits("tmuxteam.runtimes.toy", metered=True)
TOY_LINE = '    "toy": Traits("tmuxteam.runtimes.toy", metered=True),\n'
TABLE = RUNTIMES | {"toy": TOY}
# A runtime that drives another program names here what puts that program in the box. `make interop` runs its tests.
INSTALLERS = {"claude": "with_claude"}


def pytest_generate_tests(metafunc):
    cases = []
    for runtime, traits in TABLE.items():
        marks = [pytest.mark.interop] if runtime in INSTALLERS else []
        if "interface" in metafunc.fixturenames:
            interfaces = ["tool", "mcp", "cli"] if traits.is_agent else ["mcp", "cli"]
            cases += [pytest.param(runtime, interface, marks=marks) for interface in interfaces]
        else:
            cases.append(pytest.param(runtime, marks=marks))
    metafunc.parametrize("runtime,interface" if "interface" in metafunc.fixturenames else "runtime", cases)


@pytest.fixture(scope="session")
def with_toy(tmp_path_factory):
    """A copy of the package that has one more file, and one more line in the table."""
    folder = tmp_path_factory.mktemp("toy")
    package = shutil.copytree(Path(tmuxteam.__file__).parent, folder / "tmuxteam")
    shutil.copy(Path(__file__).with_name("toy.py"), package / "runtimes")
    table = package / "base/traits.py"
    table.write_text(table.read_text().replace('    "command": ', TOY_LINE + '    "command": '))
    return folder


@pytest.fixture
def crew(api, runtime, request, monkeypatch):
    if runtime == "toy":
        api.env["PYTHONPATH"] = str(request.getfixturevalue("with_toy"))
        monkeypatch.setitem(RUNTIMES, "toy", TOY)
    if runtime in INSTALLERS:
        getattr(api, INSTALLERS[runtime])()
    crew = Crew(api, runtime, request.node.callspec.params.get("interface", "cli"))
    yield crew
    crew.hang_ends.set()
