"""Running cases against the emulator's channels as a user would: from files, through a workspace."""

import json
import tempfile
from pathlib import Path

from turnproof.workspace.results.runs import report_of
from turnproof.workspace.running.driver import carry_out
from turnproof.workspace.running.planning import RunOptions, plan_run
from turnproof.workspace.workspace import Workspace


def directline(emulator, **settings):
    quick = {"rate": "none", "patience": 0.6, "pause": 0.1, "timeout": 20}
    return {"kind": "directline", "token_endpoint": emulator.token_endpoint} | quick | settings


def engine(emulator, **settings):
    quick = {"rate": "none", "timeout": 20}
    return (
        {"kind": "copilot-studio", "url": emulator.engine_url, "token": "an-access-token"} | quick | settings
    )


CHANNELS = [directline, engine]


def ask(question, *checks, **more):
    """A turn, or a case of one turn."""
    return {"ask": question, "checks": list(checks), **more}


def write_files(folder, agent, cases, profiles=None):
    """Writes turnproof.yaml and set.json."""
    given = {name: value for name, value in agent.items() if value is not None}
    settings = {"agents": {"helpdesk": given}, "profiles": profiles}
    (folder / "turnproof.yaml").write_text(json.dumps(settings), encoding="utf-8")
    (folder / "set.json").write_text(json.dumps({"name": "Set", "cases": list(cases)}), encoding="utf-8")


async def run_in(folder, agent, *cases, profiles=None, profile=None):
    """The run and its results."""
    write_files(folder, agent, cases, profiles)
    with Workspace.open(folder) as workspace:
        held = await carry_out(
            workspace, plan_run(workspace, folder / "set.json", RunOptions(profile=profile))
        )
        return held, list(report_of(workspace, held).results())


async def run(agent, *cases):
    with tempfile.TemporaryDirectory() as folder:
        _, results = await run_in(Path(folder), agent, *cases)
    return results


async def one(agent, case):
    [result] = await run(agent, case)
    return result
