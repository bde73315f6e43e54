import sys
import threading

import pytest
from sqlalchemy import event

from tests.agents.channels import directline
from tests.judges.scripted import says, scripted_judge
from turnproof.emulator import Emulator
from turnproof.model.errors import Forbidden, NotFound
from turnproof.workspace.access import Actor
from turnproof.workspace.operations import doctor

TOKEN = {"reader": {"kind": "token", "token": "a-token"}}


@pytest.fixture(autouse=True)
def no_models(monkeypatch, tmp_path):
    monkeypatch.setenv("TURNPROOF_MODELS", str(tmp_path))


async def examined(*arguments):
    return {finding.subject: finding for finding in await doctor.examine_folder(*arguments)}


async def test_settings_that_cannot_be_read_are_a_finding(project):
    assert "turnproof init" in (await examined())["settings"].message
    project.write("turnproof.yaml", "agnts: {}")
    [finding] = (await examined()).values()
    assert (finding.status, finding.subject) == ("failed", "settings")
    assert 'turnproof.yaml:1: unknown section "agnts"' in finding.message


async def test_the_store_is_never_read_on_the_event_loop(project):
    async with Emulator() as emulator:
        project.write("turnproof.yaml", {"agents": {"bot": directline(emulator)}, "profiles": TOKEN})
        with project.workspace() as workspace:
            threads = set()
            event.listen(
                workspace.store.database.engine, "checkout", lambda *_: threads.add(threading.get_ident())
            )
            findings = await doctor.examine(workspace, None, "reader")
    assert "agent bot" in [finding.subject for finding in findings]
    assert threads and threading.get_ident() not in threads


async def test_a_broken_store_hides_nothing_else(project, monkeypatch):
    monkeypatch.setenv("TURNPROOF_DATABASE_URL", "mysql://root:hunter2@db/x")
    async with Emulator() as emulator:
        project.agent(**directline(emulator))
        findings = await examined()
    assert (findings["store"].status, findings["agent bot"].status) == ("failed", "ok")
    assert "hunter2" not in findings["store"].message


@pytest.mark.parametrize(("transcripts", "status"), [(True, "ok"), (False, "warning")])
async def test_an_environment_without_transcripts_gets_a_warning(project, transcripts, status):
    async with Emulator(transcripts=transcripts) as emulator:
        source = {"url": emulator.url, "profile": "reader"}
        evidence = {"dataverse": source, "app_insights": source | {"app_id": "emulator-app"}}
        agents = {"bot": directline(emulator, evidence=evidence), "other": directline(emulator)}
        project.write("turnproof.yaml", {"agents": agents, "profiles": TOKEN})
        await examined("bot")
        findings = await examined("bot")
    assert (findings["agent bot, dataverse"].status, findings["agent bot, app_insights"].status) == (
        status,
        "ok",
    )
    assert emulator.messages == ["Hello"] * 2


async def test_a_request_to_sign_in_is_settled_by_a_profile(project):
    async def script(turn):
        if turn.require_sign_in():
            turn.say("Welcome.")

    async with Emulator(script) as emulator:
        project.agent(**directline(emulator))
        assert (await examined())["agent bot"].status == "failed"
        project.write("turnproof.yaml", {"agents": {"bot": directline(emulator)}, "profiles": TOKEN})
        assert (await examined())["agent bot"].status == "warning"
        assert "Welcome." in (await examined("bot", "reader"))["agent bot"].message


@pytest.mark.parametrize(("answer", "status"), [('{"word": "ready"}', "ok"), ("Sure! Ready.", "failed")])
async def test_the_judge_must_answer_in_the_form_that_is_asked(project, answer, status):
    async with scripted_judge() as judge:
        judge.will(says(answer))
        project.write("turnproof.yaml", {"judge": {"base_url": f"{judge.url}/v1", "model": "m"}})
        assert (await examined())["judge"].status == status


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment does not move the cache")
async def test_models_are_never_downloaded_to_be_examined(project, monkeypatch, tmp_path):
    monkeypatch.delenv("TURNPROOF_MODELS")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert (await examined())["local models"].status == "warning"
    assert not (tmp_path / "cache").exists()


async def test_only_those_who_may_run_an_agent_can_greet_it(project):
    async with Emulator() as emulator:
        project.agent(**directline(emulator))
        with project.workspace() as workspace:
            stranger = workspace.acting_as(Actor("user:1", "Stranger"))
            with pytest.raises(NotFound):
                await doctor.examine_agent(stranger, "bot")
            with pytest.raises(Forbidden):
                await doctor.examine_judge(stranger)
    assert not emulator.calls
