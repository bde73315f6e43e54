"""Trying each thing that a workspace depends on, and naming the fix for each failure.

Each dependency is tried as a run would use it, and gives a `Diagnosis`. A failure of one does not stop the
others. The command line and the web app's connection tests both use these functions.
"""

import asyncio
import tempfile
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.identity.tokens import expiry_of, token_source, verify
from turnproof.judges.builtin import download
from turnproof.judges.judges import Judges
from turnproof.judges.local.downloads import EMBEDDING, ENTAILMENT, is_downloaded, named_folder
from turnproof.judges.settings import BuiltInSettings
from turnproof.model.advice import Advice, Advised, advice_in, advise, joined
from turnproof.model.base import Model, now
from turnproof.model.conversation import CallError, Cause, Fault
from turnproof.model.errors import TurnproofError
from turnproof.model.figures import duration
from turnproof.model.testset import Rubric, Turn
from turnproof.model.text import count, quote, shorten
from turnproof.net.received import RECEIVED
from turnproof.net.secrets import Secrets
from turnproof.store.database import StoreError
from turnproof.workspace import connections
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.config import load_plugins
from turnproof.workspace.operations.doctor_report import shapes_of
from turnproof.workspace.operations.doctor_studio import Health, try_connections, try_evaluations
from turnproof.workspace.setup.profiles import identity_names, identity_of, list_profiles
from turnproof.workspace.setup.setups import Section, as_if_saved, visible_entry
from turnproof.workspace.team.hosts import http_for
from turnproof.workspace.workspace import Workspace

GREETING = "Hello"
"""All that an agent is ever told."""

_FIXES = {
    Cause.UNREACHABLE: "Check its address, that it is running, and any proxy (HTTPS_PROXY).",
    Cause.UNAVAILABLE: "Check its address, and that it is published and running.",
    Cause.UNAUTHORIZED: "Check its secret, key or token, or the rights of the profile.",
    Cause.THROTTLED: "Try again in a minute, and lower its `rate`.",
    Cause.QUOTA: "Try again later, and lower its `rate`.",
    Cause.TIMEOUT: "Check that it answers in its own test pane or client, within its `timeout`.",
    Cause.MALFORMED: "Check its address and its `kind`.",
    Cause.CHANNEL: "Try again, and check any proxy or firewall on the way.",
    Cause.AGENT: "Check its address and settings, then look in its own logs.",
}
_STORE_FIX = "Check TURNPROOF_DATABASE_URL, or that the folder .turnproof can be written."

Trial = Callable[[Secrets], Awaitable[tuple[Health, str]]]


class Diagnosis(Model):
    """How one dependency stands. Unless it is ok, the message ends with what to do."""

    subject: str
    status: Health
    message: str
    advice: tuple[Advice, ...] = ()
    """The ways out that the message gives."""
    shapes: list[Any] = Field([], exclude=True)
    """Of what the service sent, without text, names or secrets."""

    @property
    def explanation(self) -> Advised:
        """The message with its advice."""
        return Advised(self.message, self.advice)


class _Answer(Model):
    word: str


async def examine_folder(
    agent: str | None = None, profile: str | None = None, start: Path | None = None
) -> list[Diagnosis]:
    """Examines a workspace that may not even open."""
    try:
        load_plugins(start)
    except TurnproofError as error:
        return [Diagnosis(subject="settings", status="failed", message=str(error))]
    with ExitStack() as stack:
        try:
            workspace, store = stack.enter_context(Workspace.open(start)), None
        except TurnproofError as error:
            # The rest can still be tried, with a store that is thrown away.
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scratch.db")
            workspace = stack.enter_context(Workspace.open(start, database_url=f"sqlite:///{scratch}"))
            store = Diagnosis(subject="store", status="failed", message=f"{error} {_STORE_FIX}")
        findings = await examine(workspace, agent, profile)
    return [store if store and finding.subject == "store" else finding for finding in findings]


async def examine(
    workspace: Workspace, agent: str | None = None, profile: str | None = None
) -> list[Diagnosis]:
    """Examines all of a workspace; or, given an agent, only what a run of that agent needs."""
    workspace.access.require_administrator()
    agents, profiles = await asyncio.to_thread(_subjects, workspace, agent, profile)
    findings = [
        await _try("settings", partial(_settings, workspace)),
        await _try("store", partial(_store, workspace)),
    ]
    findings += await asyncio.gather(*(examine_profile(workspace, name) for name in profiles))
    for found in await asyncio.gather(*(examine_agent(workspace, name, profile) for name in agents)):
        findings += found
    # Last and alone, because loading the models would stall the agents' answers.
    return [*findings, await examine_judge(workspace), await _try("local models", _local_models)]


def _subjects(workspace: Workspace, agent: str | None, profile: str | None) -> tuple[list[str], list[str]]:
    agents = [connections.choose_agent(workspace, agent)] if agent else connections.agent_names(workspace)
    if profile:
        return agents, [profile]
    if agent:
        return agents, []
    return agents, list(connections.entries(workspace, "profiles"))


async def examine_agent(workspace: Workspace, name: str, profile: str | None = None) -> list[Diagnosis]:
    """Greets the agent, then queries each of its evidence sources."""
    await asyncio.to_thread(workspace.access.require, Action.RUN, name)
    trials: dict[str, Trial] = {f"agent {name}": partial(_agent, workspace, name, profile)}
    trials.update(await asyncio.to_thread(list, _evidence_trials(workspace, name)))
    findings = await asyncio.gather(*(_try(subject, trial) for subject, trial in trials.items()))
    return findings + await _examine_studio(workspace, name, profile, findings[0])


async def _examine_studio(
    workspace: Workspace, name: str, profile: str | None, greeting: Diagnosis
) -> list[Diagnosis]:
    """Tries the way to the agent's draft, and the connections of whoever is tested as."""
    try:
        agent = (await asyncio.to_thread(connections.named_agent, workspace, name)).agent
    except TurnproofError:  # the greeting has reported it
        return []
    if not isinstance(agent, CopilotStudioSettings):
        return []
    findings = []
    if agent.agent_id:
        trial = _try(f"agent {name}, evaluations", lambda _: try_evaluations(workspace, name, profile))
        findings.append(await trial)
    # Where nothing could be reached, another failure would only repeat the cause.
    if agent.environment and any(each.status != "failed" for each in (greeting, *findings)):
        trial = _try(f"agent {name}, connections", lambda _: try_connections(workspace, name, profile))
        findings.append(await trial)
    return findings


async def examine_profile(workspace: Workspace, name: str) -> Diagnosis:
    """Gets a token as the actor would in a run."""
    return await _try(f"profile {name}", partial(_profile, workspace, name))


async def examine_judge(workspace: Workspace) -> Diagnosis:
    """Has the judge fill in a one-word form."""
    workspace.access.require_administrator()
    return await _try("judge", partial(_judge, workspace))


async def _try(subject: str, trial: Trial) -> Diagnosis:
    secrets, received = Secrets(), list[tuple[int | None, Any]]()
    try:
        with RECEIVED.set(received):
            status, message = await trial(secrets)
    except CallError as error:
        status, message = "failed", _with_fix(error.fault)
    except TurnproofError as error:
        status, message = "failed", str(error)
    except Exception as error:  # one broken dependency must not hide the findings on the others
        status, message = "failed", f"{type(error).__name__}: {shorten(str(error))}. Please report this."
    name = subject.partition(" ")[2]
    words = message.removeprefix(f"{name}: ").removeprefix(f'Profile "{name}": ')
    return Diagnosis(
        subject=subject,
        status=status,
        message=secrets.scrub(words),
        advice=advice_in(message),
        shapes=shapes_of(received),
    )


def _with_fix(fault: Fault) -> str:
    if fault.advice or fault.cause not in _FIXES:
        return fault.explanation
    return joined(f"{fault.message.rstrip('.')}.", advise(_FIXES[fault.cause], page="agent"))


async def _settings(workspace: Workspace, secrets: Secrets) -> tuple[Health, str]:
    for entry in (await asyncio.to_thread(connections.entries, workspace, "rubrics")).values():
        entry.read(Rubric, secrets)
    if agents := await asyncio.to_thread(connections.agent_names, workspace):
        return "ok", f"{count(len(agents), 'agent')} in {workspace.config.path or workspace.folder}."
    return "failed", connections.NO_AGENT


async def _store(workspace: Workspace, _: Secrets) -> tuple[Health, str]:
    try:
        await asyncio.to_thread(workspace.store.check_writable)
    except StoreError as error:
        return "failed", f"{error} {_STORE_FIX}"
    return "ok", f"{workspace.store.description}."


async def _profile(workspace: Workspace, name: str, secrets: Secrets) -> tuple[Health, str]:
    profile = await asyncio.to_thread(identity_of, workspace, name, secrets)
    owner = connections.cache_owner(workspace)
    await verify(profile, token_source(name, profile, secrets, owner))
    if profile.kind == "token":
        expiry = expiry_of(profile.token or "")
        return "ok", f"Its token lasts until {expiry:%Y-%m-%d %H:%M} UTC." if expiry else "It has a token."
    accounts = {each.name: each.account for each in await asyncio.to_thread(list_profiles, workspace)}
    return "ok", f"Signed in as {accounts[name]}." if profile.kind == "user" else "Its secret is accepted."


async def _agent(workspace: Workspace, name: str, profile: str | None, _: Secrets) -> tuple[Health, str]:
    async with await Chat.open(workspace, name, profile) as chat:
        reply = (await chat.send(Turn(ask=GREETING))).reply
    if reply.fault:
        # Its test sets may well name a profile.
        asks = reply.fault.cause == Cause.SIGN_IN and not profile
        expected = asks and bool(await asyncio.to_thread(identity_names, workspace))
        return "warning" if expected else "failed", _with_fix(reply.fault)
    said = quote(reply.text, 60) if reply.text else "no text"
    answered = f'It answered "{GREETING}" in {duration(reply.latency_ms or 0)} with {said}.'
    if reply.evidence.trace_id and (gap := reply.evidence.why_unavailable("tools")):
        return "warning", joined(answered, gap)
    return "ok", answered


def _evidence_trials(workspace: Workspace, agent: str) -> Iterator[tuple[str, Trial]]:
    written = connections.entries(workspace, "agents")[agent].written.get("evidence")
    if not written:
        return
    # Spans are tried with the agent's own greeting.
    names = [name for name in written if name != "otlp"] if isinstance(written, dict) else ["evidence"]
    for name in names:
        yield f"agent {agent}, {name}", partial(_evidence, workspace, agent, name)


async def _evidence(workspace: Workspace, agent: str, name: str, secrets: Secrets) -> tuple[Health, str]:
    from turnproof.workspace.running.late_evidence import FINDERS

    sources = await asyncio.to_thread(connections.evidence_sources, workspace, agent, secrets)
    source = sources.configured().get(name) if sources else None
    if source is None:
        return "warning", "It has no settings, so it is not used. Fill them in, or remove the line."
    # As for a run, the profile must serve the actor.
    await asyncio.to_thread(connections.named_profile, workspace, source.profile, secrets)
    tokens = await asyncio.to_thread(connections.profile_tokens, workspace, source.profile, secrets)
    async with await http_for(workspace, agent) as http:
        finder = FINDERS[name](source, http, lambda _profile, scope: tokens(scope))
        await finder.fetch([str(uuid.uuid4())], now())
        if warning := await finder.why_empty():
            return "warning", warning
    return "ok", f'The profile "{source.profile}" can query {source.title}.'


async def _judge(workspace: Workspace, secrets: Secrets) -> tuple[Health, str]:
    settings = await asyncio.to_thread(connections.judge_settings, workspace, secrets)
    if settings is None:
        return "ok", "None is set up, so the local models grade. Judge, rubric and safety checks need one."
    if isinstance(settings, BuiltInSettings):
        return await _built_in_judge(settings)
    tokens = None
    if settings.profile:
        tokens = await asyncio.to_thread(connections.profile_tokens, workspace, settings.profile, secrets)
    async with Judges(settings, token=tokens) as judges:
        judgement = await judges.llm.ask("Repeat the word.", {"word": "ready"}, _Answer)
    return "ok", f"{judgement.model} answered in the form that grading needs."


async def _built_in_judge(settings: BuiltInSettings) -> tuple[Health, str]:
    if not (named_folder() or download.has_judge_model(None)):
        await asyncio.to_thread(download.require_room_to_download)
        advice = advise("It can be downloaded now.", command="turnproof models --judge", page="judge")
        size = f"{download.JUDGE.megabytes:,} MB"
        return "warning", joined(f"The built-in judge is downloaded at first use ({size}).", advice)
    async with Judges(settings) as judges:
        await judges.prepare()
    return "ok", "The built-in judge loads."


async def _local_models(_: Secrets) -> tuple[Health, str]:
    missing = [model for model in (EMBEDDING, ENTAILMENT) if not is_downloaded(model)]
    if missing and not named_folder():
        size = sum(model.megabytes for model in missing)
        advice = advise("They can be downloaded now.", command="turnproof models")
        return "warning", joined(f"They are downloaded at first use ({size:,} MB).", advice)
    async with Judges(None) as judges:
        problem = await judges.local.load("meaning")
    return ("failed", problem) if problem else ("ok", "They load.")


def live_workers(workspace: Workspace) -> int:
    """How many processes carry out runs. It raises if the store cannot be read."""
    return len(workspace.store.workers.live())


async def try_settings(
    workspace: Workspace,
    section: Section,
    name: str,
    settings: dict[str, Any] | None = None,
    profile: str | None = None,
) -> list[Diagnosis]:
    """Tests a connection with unsaved settings, or else with the saved ones. Raises `BadFields`."""
    if settings is None:
        await asyncio.to_thread(visible_entry, workspace, section, name)
    else:
        name = name or "new"
        workspace = await asyncio.to_thread(as_if_saved, workspace, section, name, settings)
    if section == "agents":
        return await examine_agent(workspace, name, profile)
    if section == "profiles":
        return [await examine_profile(workspace, name)]
    if section == "judge":
        return [await examine_judge(workspace)]
    raise TurnproofError("A rubric has no connection to test.")
