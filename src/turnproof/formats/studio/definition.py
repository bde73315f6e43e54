"""What an agent is and can do, gathered from the YAML of its components."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from turnproof.evidence.shapes import at, mapping, objects, text
from turnproof.formats.tables.columns import normal
from turnproof.model.errors import Problem

# Schema names, which are the same in every language and survive a renaming.
_STOCK = frozenset(
    ("greeting", "goodbye", "thankyou", "startover", "escalate", "lesson1", "lesson2", "lesson3")
)
_QUOTED = r"""(?:'(?:[^'\n]|(?<=\w)'(?=\w))++'|"[^"\n]++"|“[^”\n]++”|‘[^’\n]++’)"""
_EXAMPLES = re.compile(
    rf"(?:^|[.!?\n] ?)(?:examples?|example \w+|ejemplos|exemplos|esempi|exemples|beispiele): *"
    rf"((?:{_QUOTED},? *(?:or )?)++)",
    re.I,
)
_MOST_PROMPTS = 12


@dataclass(frozen=True, slots=True)
class AgentPart:
    """A topic, tool or knowledge source."""

    name: str
    key: str
    """Its schema name without the agent and the kind, which is how a trace reports it."""
    description: str = ""
    phrases: list[str] = field(default_factory=list)
    """A topic's trigger phrases."""
    examples: list[str] = field(default_factory=list)
    """The phrases that a topic's description quotes as examples."""
    asks_for: list[str] = field(default_factory=list)
    """What a topic asks the user, or the inputs of a tool."""
    is_offered: bool = True
    """Whether a user's words can start it, and its maker wrote it."""
    is_traced: bool = True
    """Whether a trace is sure to give its name or key. For an MCP server, it names the server's tools."""


@dataclass(slots=True)
class Definition:
    """One agent."""

    name: str = ""
    description: str = ""
    instructions: str = ""
    starters: list[str] = field(default_factory=list)
    capabilities: list[str] = field(default_factory=list)
    topics: list[AgentPart] = field(default_factory=list)
    tools: list[AgentPart] = field(default_factory=list)
    knowledge: list[AgentPart] = field(default_factory=list)
    orchestrates: bool = True
    """Whether a model chooses among its tools. Otherwise only its topics call them."""
    folders: list[str] = field(default_factory=list)
    """Where the documents that were uploaded to it lie."""
    notes: list[Problem] = field(default_factory=list)

    def add(self, data: dict[str, Any], name: str, key: str, description: str) -> None:
        """Takes in one component, by its kind."""
        kind = text(data.get("kind"))
        if kind == "GptComponentMetadata":
            self.name = text(data.get("displayName")) or self.name or name
            self.description = description
            self.instructions = text(data.get("instructions"))
            starters = (text(each.get("text")).strip() for each in objects(data.get("conversationStarters")))
            self.starters = [starter for starter in starters if starter]
        elif kind == "AdaptiveDialog":
            self.topics.append(_topic(data, name, key, description))
        elif kind in ("TaskDialog", "AgentDialog", "InlineAgentSkill") or kind.endswith("Tool"):
            self.tools.append(_tool(data, name, key, description))
        elif kind == "KnowledgeSourceConfiguration" or kind.endswith("SearchSource"):
            self.knowledge.append(AgentPart(name, key, description))

    def add_settings(self, configuration: dict[str, Any]) -> None:
        """Takes in the agent's configuration, where the Copilot harness keeps the instructions."""
        segments = objects(at(configuration, "agentSettings", "instructions", "segments"))
        self.instructions = self.instructions or "".join(text(each.get("value")) for each in segments)
        generative = at(configuration, "settings", "GenerativeActionsEnabled")
        self.orchestrates = "agentSettings" in configuration or str(generative).lower() == "true"


def _is_off(condition: Any) -> bool:
    return str(condition).lower().lstrip("= ") == "false"


def _topic(data: dict[str, Any], name: str, key: str, description: str) -> AgentPart:
    trigger = mapping(data.get("beginDialog"))
    queries = at(trigger, "intent", "triggerQueries")
    description = text(data.get("modelDescription")) or description
    quoted = (each for found in _EXAMPLES.findall(description) for each in re.findall(_QUOTED, found))
    is_stock = normal(key.removesuffix(".topic")) in _STOCK
    is_on = trigger.get("kind") == "OnRecognizedIntent" and not _is_off(trigger.get("condition"))
    phrases = [text(each).strip() for each in queries] if isinstance(queries, list) else []
    return AgentPart(
        name,
        key,
        description,
        phrases=[phrase for phrase in phrases if phrase],
        examples=[each[1:-1].strip() for each in quoted],
        asks_for=list(_prompts(trigger.get("actions")))[:_MOST_PROMPTS],
        is_offered=is_on and not is_stock and bool(any(phrases) or data.get("modelDescription")),
    )


def _prompts(node: Any) -> Iterator[str]:
    for step in objects(node):
        if step.get("kind") == "Question" and (prompt := text(step.get("prompt"))):
            yield prompt
        for branch in ("conditions", "actions", "elseActions"):
            yield from _prompts(step.get(branch))


def _tool(data: dict[str, Any], name: str, key: str, description: str) -> AgentPart:
    inputs = [each for each in objects(data.get("inputs")) if each.get("kind") != "ManualTaskInput"]
    described = data.get("modelDescription") or at(data, "beginDialog", "description")
    is_mcp = at(data, "action", "kind") == "InvokeExternalAgentTaskAction"
    return AgentPart(
        name,
        key,
        text(described) or description,
        asks_for=[text(each.get("description")) or text(each.get("propertyName")) for each in inputs],
        is_offered=not _is_off(data.get("triggerCondition")),
        is_traced=data["kind"] == "TaskDialog" and not is_mcp,
    )
