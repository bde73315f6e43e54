"""Looking up an agent, a profile, evidence sources or the judge by name.

Settings come from turnproof.yaml and from the store, and the file wins where both have a name. Before a
profile's tokens go to an address from the store, the profile must allow that address.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from turnproof.agents.base import AGENT_KINDS, Agent
from turnproof.model.advice import advise, joined, reworded
from turnproof.model.base import Model
from turnproof.model.errors import Forbidden, NotFound, TurnproofError, suggest
from turnproof.net.secrets import Secrets
from turnproof.workspace.access import Action
from turnproof.workspace.config import FILE_NAME, Entry
from turnproof.workspace.stored_settings import LEND_TO, SHARED, StoredEntry, address_refusal, owns, serves
from turnproof.workspace.workspace import Workspace

if TYPE_CHECKING:
    from turnproof.evidence.sources import EvidenceSources, Otlp
    from turnproof.identity.profiles import Profile
    from turnproof.judges.settings import BuiltInSettings, JudgeSettings

Tokens = Callable[[str | None], Awaitable[str]]


@dataclass(frozen=True, slots=True)
class NamedAgent:
    """An agent, ready to connect."""

    name: str
    agent: Agent
    public: dict[str, Any]
    """Its settings, less secrets."""
    secrets: Secrets
    otlp: Otlp | None = None
    """Where its spans are received, if they are."""


def entries(workspace: Workspace, section: str) -> dict[str, Entry]:
    """The entries of `agents`, `profiles`, `judge` or `rubrics`, by name, from the file and the browser.

    Profiles are those that serve the actor. The others are all there are, whoever may use them.
    """
    found = every_entry(workspace, section)
    if section != "profiles":
        return found
    return {name: entry for name, entry in found.items() if serves(entry, workspace.actor)}


def every_entry(workspace: Workspace, section: str) -> dict[str, Entry]:
    """Every entry of a section. Where the file and the store have the same name, the file's entry wins."""
    in_file = workspace.config.entries(section)
    kept = workspace.store.connections.of(section)
    return in_file | {each.name: StoredEntry.of(each) for each in kept if each.name not in in_file}


def agent_names(workspace: Workspace) -> list[str]:
    """The agents that the actor may see."""
    return [name for name in entries(workspace, "agents") if workspace.access.may(Action.VIEW, name)]


NO_AGENT = joined(
    "No agent is set up.",
    advise(
        "Connect one.", command=f"run `turnproof init`, then describe yours in {FILE_NAME}", page="connect"
    ),
)


def choose_agent(workspace: Workspace, name: str | None) -> str:
    """The name of the agent that is meant. It may be left out where there is only one."""
    names = agent_names(workspace)
    if name in names or (name is None and len(names) == 1):
        return name or names[0]
    if not names:
        raise NotFound(NO_AGENT)
    if name is None:
        advice = advise("Choose one", command="--agent")
        raise TurnproofError(reworded(f"There are several agents. {advice}: {', '.join(names)}.", advice))
    raise NotFound(f'There is no agent "{name}". {suggest(name, names)}')


def named_agent(workspace: Workspace, name: str) -> NamedAgent:
    """An agent with its settings resolved. The caller has checked that the actor may use it."""
    entry = entries(workspace, "agents").get(name)
    if entry is None:
        raise NotFound(f'The agent "{name}" is no longer set up. {suggest(name, agent_names(workspace))}')
    try:
        if "kind" not in entry.written:
            raise ValueError(f'"kind" is missing. Choose from: {", ".join(AGENT_KINDS.names())}.')
        kind = AGENT_KINDS[str(entry.written["kind"])]
    except ValueError as error:
        entry.refuse([(("kind",), str(error))])
        raise
    secrets = Secrets()
    agent = entry.read(kind, secrets, without=("kind", "evidence"))
    return NamedAgent(name, agent, entry.public, secrets, _otlp_of(entry, secrets))


def _otlp_of(entry: Entry, secrets: Secrets) -> Otlp | None:
    evidence = entry.written.get("evidence")
    if not (isinstance(evidence, dict) and "otlp" in evidence):
        return None
    from turnproof.evidence.sources import EvidenceSources

    return entry.part("evidence").read(EvidenceSources, secrets).otlp


def evidence_sources(workspace: Workspace, agent: str | None, secrets: Secrets) -> EvidenceSources | None:
    """Where an agent's late evidence comes from, if anywhere."""
    entry = entries(workspace, "agents").get(agent or "")
    if not (entry and entry.written.get("evidence")):
        return None
    from turnproof.evidence.sources import EvidenceSources

    sources = entry.part("evidence").read(EvidenceSources, secrets)
    for source in sources.configured().values():
        _require_profile_allows(workspace, source.profile, entry, source)
    return sources


def judge_settings(workspace: Workspace, secrets: Secrets) -> JudgeSettings | BuiltInSettings | None:
    """The judge, if one is set up."""
    if not (entry := entries(workspace, "judge").get("judge")):
        return None
    from turnproof.judges.settings import BUILT_IN, BuiltInSettings, JudgeSettings

    if entry.written == BUILT_IN:
        return BuiltInSettings(model="local")
    judge = entry.read(JudgeSettings, secrets)
    if judge.profile:
        _require_profile_allows(workspace, judge.profile, entry, judge)
    return judge


def _require_profile_allows(workspace: Workspace, name: str, entry: Entry, settings: Model) -> None:
    if refusal := address_refusal(name, every_entry(workspace, "profiles").get(name), entry, settings):
        raise Forbidden(refusal)


def named_profile(workspace: Workspace, name: str, secrets: Secrets) -> Profile:
    """A profile that serves the actor, with its settings resolved."""
    return _profile_among(workspace, entries(workspace, "profiles"), name, secrets)


def _profile_among(workspace: Workspace, profiles: dict[str, Entry], name: str, secrets: Secrets) -> Profile:
    from turnproof.identity.profiles import Profile

    if name not in profiles:
        missing = (
            f'There is no profile "{name}"{"" if workspace.actor.local else " that is shared with you"}.'
        )
        raise NotFound(f"{missing} {suggest(name, entries(workspace, 'profiles'))}")
    return profiles[name].read(Profile, secrets, without=(LEND_TO, SHARED))


def cache_owner(workspace: Workspace) -> str:
    """Whose sign-ins a profile uses."""
    return "" if workspace.actor.local else workspace.actor.id


def profile_tokens(workspace: Workspace, name: str, secrets: Secrets) -> Tokens:
    """The unverified tokens of the profile that the judge or an evidence source names."""
    from turnproof.identity.tokens import token_source

    profile = _profile_among(workspace, every_entry(workspace, "profiles"), name, secrets)
    return token_source(name, profile, secrets, cache_owner(workspace))


async def agent_tokens(workspace: Workspace, named: NamedAgent, profile_name: str | None) -> Tokens | None:
    """The verified tokens to test with: the chosen profile's, else those of the agent's own sign-in."""
    if not (profile_name or named.agent.own_profile()):
        return None
    from turnproof.identity.tokens import token_source, verify

    profile = await asyncio.to_thread(_profile_to_test_as, workspace, named, profile_name)
    tokens = token_source(profile_name or named.name, profile, named.secrets, cache_owner(workspace))
    await verify(profile, tokens)
    return tokens


def _profile_to_test_as(workspace: Workspace, named: NamedAgent, name: str | None) -> Profile:
    from turnproof.identity.profiles import Profile

    if not name:
        return Profile.model_validate(named.agent.own_profile())
    profile = named_profile(workspace, name, named.secrets)
    agent_entry = entries(workspace, "agents").get(named.name)
    if agent_entry and not owns(entries(workspace, "profiles")[name], workspace.actor.id):
        _require_profile_allows(workspace, name, agent_entry, named.agent)
    return profile
