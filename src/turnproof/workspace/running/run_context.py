"""Setting up all that a run needs, and finding what is wrong with it before the agent is called.

Connections cannot be stored. So each process that works on a run opens a context of its own, from the
workspace's settings as they are then.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from turnproof.agents.base import Context
from turnproof.checks.base import Check, Grading
from turnproof.checks.registry import CHECKS, build_check, effective_checks
from turnproof.judges.judges import Judges
from turnproof.model.advice import joined
from turnproof.model.attachments import Attachment
from turnproof.model.conversation import CallError
from turnproof.model.errors import TurnproofError
from turnproof.model.rate import parse_limit
from turnproof.model.run import Run, RunSettings
from turnproof.model.testset import Case, CheckSpec, TestSet, Turn, check_name
from turnproof.model.text import count, quote
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets
from turnproof.turns.actions import Feature, features_needed
from turnproof.workspace.connections import (
    NamedAgent,
    agent_tokens,
    evidence_sources,
    judge_settings,
    named_profile,
    profile_tokens,
)
from turnproof.workspace.running.case_runner import AgentConnection
from turnproof.workspace.running.pacing import Pacer
from turnproof.workspace.team.hosts import http_for
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.evidence.sources import EvidenceSources


@dataclass(frozen=True, slots=True)
class RunContext:
    """A run's connections."""

    http: Http
    secrets: Secrets
    grading: Grading
    sources: EvidenceSources | None
    connection: AgentConnection | None


@asynccontextmanager
async def open_run_context(
    workspace: Workspace, run: Run, test_set: TestSet, agent: NamedAgent | None
) -> AsyncIterator[RunContext]:
    """Connects the agent, the judge and the evidence sources. No message is sent."""
    secrets = agent.secrets if agent else Secrets()
    # Late evidence would fetch real users' transcripts again, and store them unmasked.
    of_agent = None if run.production else run.agent
    sources = await asyncio.to_thread(evidence_sources, workspace, of_agent, secrets)
    async with (
        await http_for(workspace, run.agent) as http,
        await asyncio.to_thread(judges_for, workspace, secrets) as judges,
    ):
        connection = await _connect_for_run(workspace, agent, run.settings, http) if agent else None
        if agent and connection:
            connection = await with_its_spans(workspace, agent, connection, http)
        for profile in sources.profiles() if sources else ():
            await asyncio.to_thread(named_profile, workspace, profile, secrets)
        if agent:
            _refuse_unsupported(agent, test_set.cases)
        awaited = sources.awaited() if sources else frozenset()
        grading = Grading(judges, test_set.rubrics, awaited, file_text_reader(workspace))
        yield RunContext(http, secrets, grading, sources, connection)


def judges_for(workspace: Workspace, secrets: Secrets) -> Judges:
    """The workspace's judge, if it has one, and the local models. The caller enters it."""
    judge = judge_settings(workspace, secrets)
    tokens = profile_tokens(workspace, judge.profile, secrets) if judge and judge.profile else None
    return Judges(judge, workspace.store.judgements, tokens, secrets=secrets)


def file_text_reader(workspace: Workspace) -> Callable[[Attachment], str | None]:
    """See `Grading.text_of_file`. A file is read only when a check asks, and the latest few are kept."""

    @lru_cache(maxsize=8)
    def text_of(name: str, digest: str | None) -> str | None:
        from turnproof.formats.knowledge.reading import whole_text

        try:
            file = Attachment.model_validate({"name": name, "sha256": digest})
            return whole_text(name, workspace.store.files.read(file))
        except TurnproofError, ValueError:
            return None

    return lambda file: text_of(file.name, file.sha256)


async def connect_agent(
    workspace: Workspace, named: NamedAgent, profile: str | None, http: Http
) -> AgentConnection:
    """Connects an agent, as a profile if one is named."""
    agent = named.agent
    try:
        tokens = await agent_tokens(workspace, named, profile)
        opener = await agent.connect(Context(named.name, http, named.secrets, workspace.folder, tokens))
    except CallError as error:
        raise CallError(
            error.fault.cause, joined(f"{named.name}:", named.secrets.scrub(str(error)))
        ) from None
    if profile and "profile" not in agent.features():
        raise TurnproofError(
            f'{named.name}: this agent cannot be tested as a profile. Leave out "{profile}".'
        )
    return AgentConnection(
        agent,
        opener,
        Pacer(named.name, list(map(parse_limit, agent.rate)), workspace.store.sends),
        workspace.store.files,
    )


async def with_its_spans(
    workspace: Workspace, named: NamedAgent, connection: AgentConnection, http: Http
) -> AgentConnection:
    """The connection, which from now on receives the agent's spans if its settings ask for that."""
    if named.otlp is None:
        return connection
    from turnproof.workspace.running.tracing import with_spans

    return await with_spans(connection, named.otlp, workspace.store, http)


async def _connect_for_run(
    workspace: Workspace, named: NamedAgent, settings: RunSettings, http: Http
) -> AgentConnection:
    """Connects once for each identity. They share one pacer, because the rate is the agent's."""
    own = {name: await connect_agent(workspace, named, name, http) for name in settings.case_profiles}
    if settings.every_case_has_profile and not settings.profile:
        usual = own[settings.case_profiles[0]]
    else:
        usual = own.get(settings.profile or "") or await connect_agent(
            workspace, named, settings.profile, http
        )
    return replace(usual, open_as={name: connection.open for name, connection in own.items()})


def _refuse_unsupported(named: NamedAgent, cases: Sequence[Case]) -> None:
    needing: defaultdict[Feature, list[Case]] = defaultdict(list)
    for case in cases:
        for feature in {feature for turn in case.script() for feature in features_needed(turn)}:
            needing[feature].append(case)
    problems = []
    for feature in sorted(needing.keys() - named.agent.features()):
        using = needing[feature]
        problems.append(
            f"{named.name}: this agent cannot honour `{feature}`, which {count(len(using), 'case')} "
            f"would need, first {quote(using[0].title, 60)}. Remove it, or use an agent that supports it."
        )
    if problems:
        raise TurnproofError("\n".join(problems))


async def prepare_checks(test_set: TestSet, grading: Grading) -> None:
    """Lets each distinct check fetch or verify what it needs."""
    turns_read: defaultdict[str, list[Turn]] = defaultdict(list)
    specs: dict[str, CheckSpec] = {}
    try:
        for case in (case for case in test_set.cases if not case.skip):
            readers = [(spec, case.turns) for spec in effective_checks(case, test_set)]
            readers += [(spec, [turn]) for turn in case.turns for spec in turn.all_checks]
            for spec, turns in readers:
                if CHECKS[check_name(spec)].prepare is not Check.prepare:
                    specs[repr(spec)] = spec
                    turns_read[repr(spec)] += turns
        checks = {key: build_check(spec) for key, spec in specs.items()}
    except ValueError as error:
        raise TurnproofError(
            f'The test set "{test_set.name}" has a check that cannot be used: {error}'
        ) from None
    for key, check in checks.items():
        await check.prepare(grading, turns_read[key])
    if any(turn.simulate and turn.simulate.needs_judge for case in test_set.cases for turn in case.turns):
        await grading.judges.prepare()
