"""Fetching a random sample of an agent's real conversations from Dataverse, without those of tests."""

import random
import re
from collections import Counter
from datetime import datetime, timedelta
from itertools import batched

from turnproof.evidence.dataverse_sessions import DataverseSessions, ListedSession, is_from_test_pane
from turnproof.evidence.sources import Dataverse
from turnproof.evidence.transcripts import Transcript
from turnproof.formats.recordings import recording_of
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_TURNS
from turnproof.model.conversation import CallError
from turnproof.model.errors import TurnproofError
from turnproof.model.sampling import Sampling
from turnproof.net.secrets import Secrets
from turnproof.store.runs import RunFilter
from turnproof.workspace.connections import (
    entries,
    evidence_sources,
    named_agent,
    profile_tokens,
)
from turnproof.workspace.running.production_cases import (
    EMPTY,
    FROM_TESTS,
    UNREADABLE,
    NoConversations,
    RealConversation,
    digest_of,
    to_grade,
)
from turnproof.workspace.team.hosts import http_for
from turnproof.workspace.workspace import Workspace

_SCHEMA_NAME_IN_ADDRESS = re.compile(r"/bots(?:byschema)?/([\w.-]+)")


def has_dataverse(workspace: Workspace, agent: str) -> bool:
    """Whether the agent's settings say where its transcripts are."""
    entry = entries(workspace, "agents").get(agent)
    evidence = entry.written.get("evidence") if entry else None
    return isinstance(evidence, dict) and bool(evidence.get("dataverse"))


def dataverse_of(workspace: Workspace, agent: str, secrets: Secrets) -> tuple[Dataverse, str]:
    """Where an agent's transcripts are, and its schema name, which tells them from other agents'."""
    sources = evidence_sources(workspace, agent, secrets)
    if not (sources and sources.dataverse):
        advice = advise("Give it `evidence`, with the `url` and `profile` of `dataverse`.", page="agent")
        raise TurnproofError(joined(f"{agent} has no Dataverse to read its conversations from.", advice))
    name = sources.dataverse.schema_name or _schema_name_of(workspace, agent)
    if not name:
        message = f"An environment holds the conversations of many agents, and {agent} does not say its own."
        advice = advise(
            "Give `dataverse` its `schema_name`, from Settings > Advanced > Metadata.", page="agent"
        )
        raise TurnproofError(joined(message, advice))
    return sources.dataverse, name


def _schema_name_of(workspace: Workspace, agent: str) -> str | None:
    settings = dict(named_agent(workspace, agent).agent)
    addresses = " ".join(str(settings.get(key)) for key in ("connection_string", "url", "token_endpoint"))
    found = _SCHEMA_NAME_IN_ADDRESS.search(addresses)
    return settings.get("schema_name") or (found[1] if found else None)


async def fetch_sample(
    workspace: Workspace, agent: str, sampling: Sampling, left_out: Counter[str]
) -> tuple[list[RealConversation], int]:
    """The sample, and how many sessions it was drawn from."""
    secrets, start = Secrets(), sampling.start()
    source, schema_name = dataverse_of(workspace, agent, secrets)
    tokens = profile_tokens(workspace, source.profile, secrets)
    chosen: list[RealConversation] = []
    async with await http_for(workspace, agent) as http:
        dataverse = DataverseSessions(source, http, lambda _profile, scope: tokens(scope))
        try:
            sessions = await dataverse.written_since(start, schema_name)
            if not sessions:
                why = (
                    await dataverse.why_empty()
                    or "A transcript is written 30 minutes after its last message."
                )
                message = f"Dataverse has no conversation of {schema_name} in the last {sampling.since}."
                raise NoConversations(joined(message, why))
            ours = set() if sampling.include_tests else _held_by_runs(workspace, start)
            others = [session for session in sessions if session.conversation_id not in ours]
            left_out[FROM_TESTS] = len(sessions) - len(others)
            random.shuffle(others)
            for batch in batched(others, min(dataverse.batch, sampling.sample), strict=False):
                for session, transcript in zip(batch, await dataverse.transcripts_of(batch), strict=True):
                    found = _from_transcript(session, transcript, sampling)
                    if isinstance(found, str):
                        left_out[found] += 1
                        continue
                    chosen.append(found._replace(record=secrets.scrub(found.record)))
                    if len(chosen) == sampling.sample:
                        return chosen, len(sessions)
        except CallError as error:
            raise TurnproofError(joined("Dataverse:", secrets.scrub(error.fault.explanation))) from None
    return chosen, len(sessions)


def _held_by_runs(workspace: Workspace, start: datetime) -> set[str | None]:
    """The conversations that this workspace's own runs have had lately. Dataverse keeps those too."""
    store = workspace.store
    runs = store.runs.newest(RunFilter(since=start - timedelta(days=1), production=False))
    asked = [run for run in runs if not run.settings.regrades]
    return {result.conversation.id for run in asked for result in store.results.every(run.id)}


def _from_transcript(
    session: ListedSession, transcript: Transcript | None, sampling: Sampling
) -> RealConversation | str:
    """The conversation, or why it is left out."""
    if transcript is None:
        return UNREADABLE
    if is_from_test_pane(transcript) and not sampling.include_tests:
        return FROM_TESTS
    try:
        turns, record = recording_of(transcript.activities, transcript.conversation_id)
    except ValueError:
        return UNREADABLE
    if len(turns) > MAX_TURNS:
        return f"of more than {MAX_TURNS} turns"
    return to_grade(digest_of(*session), turns, record) or EMPTY
