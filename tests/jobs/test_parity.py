"""The command line, Python and a worker do the same with the same run."""

import warnings
from dataclasses import dataclass, field

import pytest

import turnproof
from tests.jobs.cluster import until
from tests.serving import serving
from turnproof.agents.http import HttpSession
from turnproof.checks.registry import CHECKS
from turnproof.model.conversation import CallError, Cause
from turnproof.model.errors import TurnproofError
from turnproof.store.runs import RunFilter
from turnproof.workspace.results.runs import summary_of
from turnproof.workspace.running import pacing


@dataclass
class Told:
    """What a front end told its user."""

    refusal: str | None = None
    notices: list[str] = field(default_factory=list)


def on_the_command_line(project, options):
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    outcome = project("run", "set.yaml", *arguments)
    said = " ".join(outcome.err.split())
    return Told(said if outcome.code == 2 else None, [said])


def in_python(_project, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            turnproof.run("set.yaml", **options)
        except TurnproofError as error:
            return Told(str(error))
    return Told(None, [str(warning.message) for warning in caught])


def on_a_worker(project, options):
    project("import", "set.yaml")
    with serving(project.folder, jobs=True) as served:
        set_id = served.workspace.store.sets.current()[0].id
        answer = served.api.post("/runs", json={"set_id": set_id, **options})
        if answer.is_error:
            return Told(answer.text)
        told, address = Told(None, answer.json()["notices"]), f"/runs/{answer.json()['id']}"

        def has_ended():
            run = served.api.get(address).json()
            if run["notice"] and run["notice"] in served.client.get(address).text:
                told.notices.append(run["notice"])
            told.refusal = run["message"]
            return run["status"] != "running"

        until(has_ended)
        return told


@pytest.fixture(params=[on_the_command_line, in_python, on_a_worker])
def run(request, project, endpoint):
    """Runs some cases. Gives what the user was told, the stored run if there is one, and its summary."""

    def run_cases(cases, **options):
        asks = [{"ask": f"q{n}", "checks": [{"contains": "q"}]} for n in range(cases)]
        project.write("set.yaml", {"name": "Set", "cases": asks})
        told = request.param(project, options)
        with project.workspace() as workspace:
            stored = next(iter(workspace.store.runs.newest(RunFilter())), None)
            return told, stored, stored and summary_of(workspace, stored)

    return run_cases


def test_a_plain_run(run, endpoint):
    told, stored, summary = run(3)
    assert (told.refusal, stored.status, stored.name, summary.passed) == (None, "completed", "Set", 3)
    assert sorted(endpoint.asks) == ["q0", "q1", "q2"]


@pytest.mark.parametrize(("cases", "answered", "sent"), [(60, 0, 5), (2, 0, 2), (60, 1, 26)])
def test_an_agent_that_answers_403_is_sent_few_messages(run, endpoint, cases, answered, sent):
    endpoint.answer = lambda call: call.ask if len(endpoint.calls) <= answered else (403, "No.", {})
    _, stored, summary = run(cases, concurrency=1)
    assert (stored.status, len(endpoint.calls), summary.total) == ("aborted", sent, cases)
    assert "refuses our credentials" in stored.message


def test_a_check_that_cannot_be_prepared_leaves_no_run(run, endpoint, monkeypatch):
    async def prepare(*_):
        raise TurnproofError("The glossary is missing.")

    monkeypatch.setattr(CHECKS["contains"], "prepare", prepare)
    told, stored, _ = run(3)
    assert "The glossary is missing." in told.refusal
    assert (stored, endpoint.calls) == (None, [])


def test_throttling_is_announced_while_it_lasts(run, endpoint, monkeypatch):
    send, attempts = HttpSession.send, iter(range(100))

    async def throttled_at_first(session, turn):
        if next(attempts) < 5:
            raise CallError(Cause.QUOTA, "Throttled.")
        return await send(session, turn)

    monkeypatch.setattr(HttpSession, "send", throttled_at_first)
    monkeypatch.setattr(pacing, "_NOTICE_AFTER", 0)
    told, stored, summary = run(1)
    assert any("The platform is throttling the agent" in notice for notice in told.notices)
    assert (stored.status, stored.notice, summary.passed) == ("completed", None, 1)


def test_repeats_are_bounded_only_by_the_size_of_a_run(run, project):
    project.write("echo.py", "async def reply(ask):\n    return ask\n")
    project.agent(kind="python", function="echo.py:reply", concurrency=100)
    told, stored, summary = run(1, repeat=1001)
    assert (told.refusal, stored.status, summary.total) == (None, "completed", 1001)


def test_a_long_name_is_shortened(run):
    told, stored, _ = run(1, name="n" * 500)
    assert (stored.status, stored.name) == ("completed", "n" * 199 + "…")
    assert any("name was shortened to 200 characters" in notice for notice in told.notices)


def test_options_that_are_out_of_range_are_refused(run):
    told, stored, _ = run(1, repeat=0, concurrency=1001)
    assert "The number of repeats must be a whole number from 1" in told.refusal
    assert "The concurrency must be from 1 to 1,000, not 1001." in told.refusal
    assert stored is None
