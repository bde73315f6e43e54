"""A project whose agent and evidence sources are the emulator."""

from turnproof.store.runs import RunFilter

TOKEN = "reader-token-123"


def set_up(project, emulator, *, dataverse=None, app_insights=None, **agent):
    """Each source is off, or the settings that differ from quick ones."""
    quick = {"profile": "reader", "url": emulator.url, "interval": 0.05, "deadline": 60}
    evidence = {}
    if dataverse is not None:
        evidence["dataverse"] = quick | dataverse
    if app_insights is not None:
        evidence["app_insights"] = quick | {"app_id": emulator.settings.app_id, "settle": 0} | app_insights
    channel = (
        agent
        if "kind" in agent
        else {"kind": "copilot-studio", "url": emulator.engine_url, "token": "agent-token"} | agent
    )
    agents = {"bot": channel | {"rate": "none", "evidence": evidence}}
    project.write(
        "turnproof.yaml", {"agents": agents, "profiles": {"reader": {"kind": "token", "token": TOKEN}}}
    )


def ask(question, *checks, **more):
    return {"ask": question, "checks": list(checks), **more}


def stored(project):
    """The last run and its results."""
    workspace = project.workspace()
    [run] = workspace.store.runs.newest(RunFilter(), 1)
    return run, list(workspace.store.results.every(run.id))


def stages(project):
    return {name: stage.status for name, stage in stored(project)[0].stages.items()}


def reasons(outcome):
    return [grade["reason"] for result in outcome.json["results"] for grade in result["grades"]]
