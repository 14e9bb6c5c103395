import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import settings

from tests.box import Box
from tmuxteam.base.environment import environment
from tmuxteam.base.specs import TeamConfig
from tmuxteam.base.terms import LEAD, State
from tmuxteam.launch import create_team
from tmuxteam.store.roster import Member

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def box(monkeypatch):
    """Every test runs in one, also in this process."""
    with Box() as box, environment(box.env | {"PYTEST_CURRENT_TEST": ""}):
        monkeypatch.chdir(box.project)
        yield box
        logs = [path.read_text() for path in box.root.glob("tmuxteam/*/supervisor.log")]
    assert "Traceback" not in "".join(logs), logs
    assert not box.model or not box.model.refused


@pytest.fixture
def api(box):
    """A box whose teams talk to the scripted model."""
    return box.with_model()


@pytest.fixture
def in_background():
    """Runs a function on a thread, and returns its future."""
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture
def found(box):
    """Makes a team's files, with this process as its supervisor and no member running."""

    def make(name="t", members=(LEAD, "alice", "bob"), **options):
        team, launch = (
            box.team(name),
            TeamConfig(str(box.project), str(box.project), has_lead=LEAD in members, **options),
        )
        create_team.create_team(team, launch, create_team.new_run(team, launch))
        with team.edit_roster() as roster:
            roster.members = [
                Member(each, str(box.project), "api", state=State.IDLE, since=time.time()) for each in members
            ]
        return team

    return make
