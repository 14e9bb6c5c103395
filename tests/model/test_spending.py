import msgspec
import pytest

from tests.box import until
from tmuxteam.demo.server import reply
from tmuxteam.model.spending import Spending
from tmuxteam.store.usage import Usage


def test_known_dollars_count_after_a_member_on_an_unpriced_model_has_stopped(api):
    api.script(lead=[reply("hello", usage={"output_tokens": 9000})])
    api.spawn("go")
    api.run("add", "alice", "work", "--model", "home-made")
    until(lambda: len(api.team().ledger().members) == 2)
    api.run("stop", "alice")
    api.run("resume", "--budget", "0.001")
    api.run("send", "team-lead", "more")
    assert "budget of $0.001 is spent" in api.reaches("team-lead", "waiting").detail


@pytest.mark.parametrize("costs", [(0.5, None, 0.5), (None, 0.5, 0.5), (0.5, 0.5, None)])
def test_the_priced_calls_of_one_member_count_also_in_the_next_run(found, costs):
    team = found(budget=1)
    spending = Spending(team)
    for dollars in costs:
        spending.add("alice", Usage(calls=1, dollars=dollars))
    spending.close()
    assert "is spent" in Spending(team).exceeded()
    assert team.ledger().total.show_cost() == "$1.00 + unknown"


def test_usage_that_was_stored_without_partial_dollars_opens():
    usage = msgspec.json.decode('{"calls": 2, "dollars": null}', type=Usage)
    assert (usage.known_dollars, usage.show_cost()) == (0, "unknown")


def test_a_ledger_that_cannot_be_saved_is_logged_and_still_holds(found, caplog):
    team = found(budget=1)
    spending = Spending(team)
    (team.folder / "usage.json").mkdir()
    spending.add("alice", Usage(calls=1, dollars=2))
    spending.close()
    assert "was not saved" in caplog.text and spending.exceeded()
