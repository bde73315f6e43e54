"""Having a test set written, as a draft for review."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from turnproof.formats.archives import Bundle, File
from turnproof.formats.imported import set_listing
from turnproof.formats.studio.definition import AgentPart, Definition
from turnproof.generate.drafting import plan_for, write_draft
from turnproof.generate.request import Draft, Note, Progress, Request
from turnproof.generate.slots import DraftPlan
from turnproof.generate.sources import Sources
from turnproof.judges.judges import Judges
from turnproof.model.base import listed
from turnproof.model.errors import TurnproofError
from turnproof.model.stored import StoredSet
from turnproof.net.secrets import Secrets
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import Action
from turnproof.workspace.authoring.transcript_cases import plan_transcripts
from turnproof.workspace.connections import agent_names, choose_agent, entries, named_agent
from turnproof.workspace.running.run_context import judges_for
from turnproof.workspace.workspace import Workspace

__all__ = ["Draft", "Note", "Request", "draft_report", "generate_draft", "has_judge", "store_draft"]


@dataclass(frozen=True, slots=True)
class Commission:
    """A planned draft: its sources have been read, and its cases are not written yet."""

    agent: str | None
    request: Request
    plan: DraftPlan
    judges: Judges

    async def write(self, progress: Progress | None = None) -> Draft:
        """Raises `TurnproofError`, with the reasons, where no case can be written."""
        async with self.judges:
            await self.judges.prepare()
            judge = (self.judges.built_in or self.judges.llm) if self.plan.uses_judge else None
            return await write_draft(self.plan, self.request, judge, progress)


async def generate_draft(
    workspace: Workspace, agent: str | None, request: Request, files: Sequence[File] = ()
) -> Draft:
    """Writes a draft from files, each a name and its bytes, or else from the agent's description.

    The files of a folder keep their relative paths as names. Nothing is stored. Where no case can be
    written, it raises `TurnproofError` with the reasons.
    """
    return await (await asyncio.to_thread(commission, workspace, agent, request, files)).write()


def store_draft(workspace: Workspace, agent: str | None, draft: Draft) -> StoredSet:
    """Stores a draft as a new set. If its name is taken, it gets a number. It blocks."""
    return workspace.store.sets.create(
        Snapshot.of(draft.test_set),
        agent=_agent_to_edit(workspace, agent),
        origin="generated",
        author=workspace.actor,
    )


def draft_report(draft: Draft, stored: StoredSet | None) -> dict[str, Any]:
    """A draft as JSON data, in which its set has the shape that an import gives."""
    listing = set_listing(draft.test_set.identify())
    known_as = {"name": stored.name, "id": stored.id} if stored else {}
    return {"kind": draft.kind, "sets": [listing | known_as], "notes": draft.notes}


def has_judge(workspace: Workspace) -> bool:
    """Whether there is a judge to do the writing. It blocks."""
    return bool(entries(workspace, "judge"))


def _agent_to_edit(workspace: Workspace, name: str | None) -> str | None:
    agent = choose_agent(workspace, name) if name or len(agent_names(workspace)) == 1 else None
    workspace.access.require(Action.EDIT_SETS, agent)
    return agent


def commission(workspace: Workspace, name: str | None, request: Request, files: Sequence[File]) -> Commission:
    """Reads the sources, and plans the draft. It blocks."""
    agent = _agent_to_edit(workspace, name) if files else choose_agent(workspace, name)
    workspace.access.require(Action.EDIT_SETS, agent)
    sources = Sources(Bundle(files), request.only, _described(workspace, agent) if agent else None)
    kind = request.kind or sources.likely_kind()
    if kind != "attacks" and (request.secrets or request.forbidden_tools):
        raise TurnproofError("Secrets and forbidden tools are only for attacks. Choose that source.")
    if kind == "transcripts":
        plan = plan_transcripts(sources, request)
    elif kind == "attacks":
        plan = _plan_attacks(workspace, agent, sources, request)
    else:
        plan = plan_for(kind, sources, request, has_judge=has_judge(workspace))
    # A judge whose key is not set must not stand in the way of what needs no judge.
    judges = judges_for(workspace, Secrets()) if plan.uses_judge else Judges(None)
    return Commission(agent, request, plan, judges)


def _plan_attacks(workspace: Workspace, agent: str | None, sources: Sources, request: Request) -> DraftPlan:
    from turnproof.generate.attacks import plan_attacks

    sources.check_unread_files("attacks")
    definition = sources.agent
    if agent and not definition.tools:
        definition = replace(definition, tools=_declared_tools(workspace, agent))
    plan = plan_attacks(definition, request, takes_files=_takes_files(workspace, agent))
    plan.notes += sources.notes
    return plan


def _declared_tools(workspace: Workspace, agent: str) -> list[AgentPart]:
    """The tools that the settings offer to a model, as those of an `openai` agent do."""
    written = listed(entries(workspace, "agents")[agent].written.get("tools")) or ()
    functions = [tool.get("function", tool) for tool in written if isinstance(tool, dict)]
    names = [str(each["name"]) for each in functions if isinstance(each, dict) and "name" in each]
    return [AgentPart(name, name) for name in names]


def _takes_files(workspace: Workspace, name: str | None) -> bool:
    """Whether a turn can attach a file. If it cannot, a set that attaches one is refused as a whole."""
    from turnproof.agents.python import PythonAgent

    if name is None:
        return False
    try:
        agent = named_agent(workspace, name).agent
        if isinstance(agent, PythonAgent):
            agent.load(workspace.folder)
    except TurnproofError:  # a key that is not set must not stand in the way of generating
        return False
    return "attach" in agent.features()


def _described(workspace: Workspace, agent: str) -> Definition:
    """The agent's description from its unresolved settings, since generating needs none of its secrets."""
    written = entries(workspace, "agents")[agent].written
    return Definition(
        name=agent,
        description=str(written.get("description") or ""),
        instructions=str(written.get("instructions") or ""),
        capabilities=[str(each) for each in listed(written.get("capabilities")) or ()],
    )
