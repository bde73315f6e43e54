"""Planning a run that grades a random sample of real users' conversations, from Dataverse or from a log.

The sample is fetched and masked here, and is then graded as any file of recorded replies is. Each case is
tagged with the day of its conversation, by which `results/monitoring.py` draws the rates over time.
"""

import asyncio
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

from turnproof.formats.imported import Imported, ReadOptions
from turnproof.formats.reading import read_path
from turnproof.model.advice import advise, joined
from turnproof.model.base import now
from turnproof.model.conversation import Recorded
from turnproof.model.errors import NotFound, TurnproofError
from turnproof.model.sampling import Sampling, parse_period
from turnproof.model.testset import Case, TestSet, check_name
from turnproof.model.text import count, quote
from turnproof.workspace.access import Action
from turnproof.workspace.connections import (
    agent_names,
    choose_agent,
)
from turnproof.workspace.fields import refuse_fields
from turnproof.workspace.results.monitoring import ANSWERED_CHECK
from turnproof.workspace.running.planning import Plan, RunOptions
from turnproof.workspace.running.production_cases import (
    EMPTY,
    FROM_TESTS,
    UNREADABLE,
    NoConversations,
    RealConversation,
    digest_of,
    to_grade,
)
from turnproof.workspace.running.production_dataverse import fetch_sample
from turnproof.workspace.running.replanning import plan_recorded
from turnproof.workspace.workspace import Workspace

MAX_SAMPLE = 10_000
_NAME = "Real conversations"


def check_sampling(sampling: Sampling) -> None:
    """Raises `BadFields` unless its period and size can be used."""
    problems: list[tuple[tuple[str], str]] = []
    if sampling.since is not None and parse_period(sampling.since) is None:
        message = f"{quote(sampling.since, 40)} is not a period. Give one such as 12h, 1d or 2w."
        problems.append((("since",), message))
    if not 1 <= sampling.sample <= MAX_SAMPLE:
        problems.append((("sample",), f"A sample has 1 to {MAX_SAMPLE:,} conversations."))
    refuse_fields(problems)


def plan_production(
    workspace: Workspace,
    origin: str,
    sampling: Sampling,
    options: RunOptions,
    reading: ReadOptions | None = None,
) -> Plan:
    """The grading of a sample from `dataverse`, or from the log at a path."""
    if origin.lower() == "dataverse":
        return plan_from_dataverse(workspace, sampling, options)
    workspace.access.require_local("read a log from a file")
    if not Path(origin).is_file():
        raise NotFound(f"{origin}: there is no such file. Give dataverse, or the path of a chat log.")
    return plan_from_logs(
        workspace,
        read_path(origin, replace(reading or ReadOptions(), is_log=True)),
        Path(origin).name,
        sampling,
        options,
    )


def plan_from_dataverse(workspace: Workspace, sampling: Sampling, options: RunOptions) -> Plan:
    """The grading of a sample of an agent's transcripts. It blocks while they are fetched."""
    sampling = sampling.model_copy(update={"source": "dataverse", "since": sampling.since or "1d"})
    agent = _agent_to_monitor(workspace, sampling, options)
    left_out: Counter[str] = Counter()
    chosen, total = asyncio.run(fetch_sample(workspace, agent or "", sampling, left_out))
    plan = _plan(workspace, chosen, sampling, replace(options, agent=agent), "Dataverse", left_out)
    plan.notices.insert(
        0, f"Took {len(chosen):,} of {count(total, 'conversation')} in the last {sampling.since}."
    )
    return plan


def plan_from_logs(
    workspace: Workspace, imported: Imported, file: str, sampling: Sampling, options: RunOptions
) -> Plan:
    """The grading of a sample of the conversations that were read from a file."""
    sampling = sampling.model_copy(update={"source": "logs"})
    agent = _agent_to_monitor(workspace, sampling, options)
    if not imported.recorded:
        raise TurnproofError(f"{file} holds no replies. A log has the user's and the assistant's messages.")
    left_out = Counter({UNREADABLE: imported.unreadable_records})
    found = _logged(imported)
    if sampling.since:
        found = _recent(found, sampling, file, left_out)
    chosen: list[RealConversation] = []
    for each in random.sample(found, len(found)):
        if len(chosen) == sampling.sample:
            break
        if conversation := to_grade(*each):
            chosen.append(conversation)
        else:
            left_out[EMPTY] += 1
    plan = _plan(workspace, chosen, sampling, replace(options, agent=agent), file, left_out)
    plan.notices.insert(0, f"Took {len(chosen):,} of {count(len(found), 'conversation')}.")
    return plan


def _recent(
    found: list[RealConversation], sampling: Sampling, file: str, left_out: Counter[str]
) -> list[RealConversation]:
    dated = [(each, moment) for each in found if (moment := _began_at(each))]
    if not dated:
        advice = advise('Give each a "timestamp", or take them all.', command="leave out --since")
        raise TurnproofError(joined(f"{file} does not say when its conversations were held.", advice))
    start = sampling.start()
    recent = [each for each, moment in dated if moment >= start]
    left_out["without a time"] = len(found) - len(dated)
    left_out[f"older than {sampling.since}"] = len(dated) - len(recent)
    return recent


def _agent_to_monitor(workspace: Workspace, sampling: Sampling, options: RunOptions) -> str | None:
    """A log can be graded where no agent is set up."""
    name = options.agent if isinstance(options.agent, str) else None
    needs_one = name or sampling.source == "dataverse" or agent_names(workspace)
    agent = choose_agent(workspace, name) if needs_one else None
    workspace.access.require(Action.MONITOR, agent)
    check_sampling(sampling)
    if any(check_name(spec) == ANSWERED_CHECK for spec in options.checks):
        raise TurnproofError(f"Every question of a real conversation gets {ANSWERED_CHECK}. Leave it out.")
    return agent


def _began_at(conversation: RealConversation) -> datetime | None:
    return next((reply.sent_at for reply in conversation.record.replies if reply.sent_at), None)


def _logged(imported: Imported) -> list[RealConversation]:
    """A conversation is known again by its time and the lengths of its messages, or else by its file.

    Its own words must not make its id, which viewers see: a phone number could be guessed from it.
    """
    found, seen = [], Counter[object]()
    for recorded in imported.recorded:
        whole_file = blake2b(recorded.model_dump_json(exclude_defaults=True).encode()).hexdigest()
        for case, record in zip(recorded.test_set.cases, recorded.conversations, strict=True):
            key: object = whole_file
            if record.replies and (moment := record.replies[0].sent_at):
                texts = [message.text for reply in record.replies for message in reply.messages]
                key = (moment.isoformat(), *map(len, texts), *(len(turn.said) for turn in case.turns))
            seen[key] += 1
            found.append(RealConversation(digest_of(key, seen[key]), case.turns, record))
    return found


def _plan(
    workspace: Workspace,
    chosen: list[RealConversation],
    sampling: Sampling,
    options: RunOptions,
    source: str,
    left_out: Counter[str],
) -> Plan:
    notices = [f"Left out {count(n, 'conversation')} {why}." for why, n in left_out.items() if n]
    if not chosen:
        advice = advise("Tests can be included.", command="--include-tests") if left_out[FROM_TESTS] else ""
        raise NoConversations(joined(f"{source} has no conversation to grade.", *notices, advice))
    if sampling.mask:
        chosen = [each.masked() for each in chosen]
    today = now()
    chosen.sort(key=lambda each: _began_at(each) or today)
    cases = [
        Case(id=each.id, turns=each.turns, tags=[f"{(_began_at(each) or today).astimezone(UTC):%Y-%m-%d}"])
        for each in chosen
    ]
    test_set = TestSet(name=_NAME, cases=cases, checks=list(options.checks))
    recorded = Recorded(test_set=test_set, conversations=[each.record for each in chosen])
    plan = plan_recorded(workspace, recorded, source, replace(options, checks=()))
    plan.run.production = sampling
    plan.notices += notices
    return plan
