"""The demo's model. Its words are fixed, but it acts only through the real tools, and reports what they return."""

import re
from collections.abc import Generator
from typing import Any

from tmuxteam.base.terms import LEAD
from tmuxteam.demo.server import ApiRequest, ScriptedReply, call, reply

GOAL = "The shop's tests fail. Fix them with a team. (This is a demo: the model is scripted.)"
TEST_COMMAND = "python -m unittest"
AFTERWARDS = "I am a scripted model, and my script has ended. Type /exit in the lead's pane to leave the demo."
Part = Generator[ScriptedReply, ApiRequest, Any]  # one member's script, which is sent each request in turn


def _lead() -> Part:
    yield reply("First I will see what fails.", call("Bash", command=TEST_COMMAND))
    yield reply(
        "Two failures, in two separate files, so two teammates can work **side by side**. A third checks the result.",
        call("Agent", name="prices", prompt="Fix the discount in prices.py. That file is yours alone."),
        call("Agent", name="stock", prompt="Fix the stock check in stock.py. That file is yours alone."),
        call("Agent", name="checker", prompt="When both fixes are in, run the tests and report."),
        call("TaskCreate", subject="Fix the discount", owner="prices"),
        call("TaskCreate", subject="Fix the stock check", owner="stock"),
        call("TaskCreate", subject="Run all the tests", blockedBy=["1", "2"], owner="checker"),
    )
    request = yield reply("The team is at work. I will wait for its reports.")
    while not (verdict := re.search(r"The tests (pass|fail)\b.*", request.news)):
        request = yield reply("Noted. Waiting for the rest.")
    yield reply(
        "## Result\n\n"
        "- `prices.py` returned the discount instead of the price after it.\n"
        "- `stock.py` refused to sell the last item.\n\n"
        f"**{verdict[0]}**"
    )


def _await_task(request: ApiRequest, number: int) -> Part:
    while f"claimed task #{number}" not in request.history:
        request = yield reply()


def _fixer(request: ApiRequest, number: int, file: str, old: str, new: str, finding: str) -> Part:
    yield from _await_task(request, number)
    yield reply(call("Read", file_path=file))
    yield reply(finding, call("Edit", file_path=file, old_string=old, new_string=new))
    yield reply(
        call("SendMessage", to="checker", message=f"{file} is fixed: {new}"),
        call("TaskUpdate", taskId=str(number), status="completed"),
    )
    yield reply(f"Fixed {file}, line 3.")


def _checker(request: ApiRequest) -> Part:
    yield from _await_task(request, 3)
    request = yield reply("Both fixes are in.", call("Bash", command=TEST_COMMAND))
    ran = re.search(r"Ran (\d+) tests", request.news)
    outcome = "pass" if re.search("^OK$", request.news, re.MULTILINE) else "fail"
    verdict = f"The tests {outcome}: {ran[1] if ran else 'none'} ran."
    yield reply(call("TaskUpdate", taskId="3", status="completed"))
    yield reply(verdict)


class DemoScript:
    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._parts: dict[str, Part] = {}

    def __call__(self, request: ApiRequest) -> ScriptedReply:
        try:
            if request.member in self._parts:
                answer = self._parts[request.member].send(request)
            else:
                self._parts[request.member] = self._part_for(request)
                answer = next(self._parts[request.member])
        except StopIteration:
            # Only the user gets an answer now. An answer to mail would keep the members talking.
            answer = reply() if "<message" in request.news else reply(AFTERWARDS)
        answer.pace = self._pace
        return answer

    def _part_for(self, request: ApiRequest) -> Part:
        if request.member == LEAD:
            return _lead()
        if request.member == "prices":
            return _fixer(
                request,
                number=1,
                file="prices.py",
                old="cents * percent",
                new="cents * (100 - percent)",
                finding="It returns the *discount*, not the price.",
            )
        if request.member == "stock":
            return _fixer(
                request,
                number=2,
                file="stock.py",
                old="wanted < in_stock",
                new="wanted <= in_stock",
                finding="Off by one: `<` leaves the last item unsold.",
            )
        return _checker(request)
