"""From traces to steps: the orchestrator's plans, the new runtime's tool calls, and classic topics."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

from turnproof.evidence.shapes import Activity, at, mapping, number, objects, text, texts, trace_name
from turnproof.model.conversation import CallError
from turnproof.model.evidence import Step, StepKind, Topic
from turnproof.net.http import parse_json

_SEARCH_TOOLS = ("P:UniversalSearchTool", "KnowledgeSearch")
_CONNECTED_AGENT = "InvokeConnectedAgentTaskAction"
_KINDS: dict[str, StepKind] = {"topic": "topic", "agent": "agent", _CONNECTED_AGENT: "agent"}
_CALL_KINDS: dict[str, StepKind] = {"search": "knowledge", "agent": "agent"}
_UNNAMED_CALLS = ("InvokeFlowAction", "InvokeConnectorAction", "InvokeAIBuilderModelAction")
_DURATION = re.compile(r"(\d\d):(\d\d):(\d\d(?:\.\d{1,9})?)")


def short_name(schema_name: str) -> str:
    """A schema name without its agent and kind: `bot.topic.Leave` gives `Leave`."""
    return schema_name.removeprefix("MCP:").split(".", 2)[-1] or schema_name


def _kind_of(schema_name: str) -> StepKind:
    if schema_name in _SEARCH_TOOLS:
        return "knowledge"
    parts = schema_name.split(".", 2)
    # The name of an MCP tool holds ".topic." too.
    return _KINDS.get(parts[1], "tool") if len(parts) == 3 and not schema_name.startswith("MCP:") else "tool"


def _decoded(value: Any) -> Any:
    """The new runtime puts JSON inside strings."""
    try:
        return parse_json(value, "") if isinstance(value, str) else value
    except CallError:
        return value


def _topic(match: Any) -> Topic | None:
    scoring = at(match, "intentScore")
    title = text(at(match, "intentTitle") or at(scoring, "properties", "Title") or at(scoring, "Title"))
    identity = text(at(match, "intentId"))
    if not (title or identity):
        return None
    score = number(at(scoring, "score"))
    return Topic(name=title or identity, display_name=title or None, id=identity or None, score=score)


class Trail:
    """The steps that a turn's traces show, and which kinds of trace there were."""

    def __init__(self, activities: Sequence[Activity]) -> None:
        self.seen: set[str] = set()
        self.candidates: list[Topic] = []
        self.connected_agents: dict[str, None] = {}
        self.error_codes: list[str] = []
        self.has_unnamed_calls = False
        self._steps: dict[int, Step] = {}
        self._begun: dict[str, Step] = {}
        self._planned: defaultdict[str, deque[Step]] = defaultdict(deque)
        self._display_names: dict[str, str] = {}
        self._topics: set[str] = set()
        self._thought: str | None = None
        for activity in activities:
            self._read(activity)

    @property
    def steps(self) -> list[Step]:
        """In the order in which they began. One that never began stands where it was planned."""
        return list(self._steps.values())

    def _read(self, activity: Activity) -> None:
        name, _, status = trace_name(activity).partition(":")
        value = mapping(activity.get("value"))
        self.seen.add(name)
        if name == "ToolCallTrace":
            self._tool_call(value, status.lower())
        elif reader := _READERS.get(name):
            reader(self, value)
        for entity in objects(activity.get("entities")):
            if entity.get("type") == "toolCall":
                self.seen.add("ToolCallTrace")
                self._tool_call(entity, text(entity.get("status")).lower())
            elif entity.get("type") == "thought":
                self._thought = text(entity.get("text")) or None

    def _add(self, step: Step) -> Step:
        self._steps.pop(id(step), None)
        self._steps[id(step)] = step
        return step

    def _new_step(self, schema_name: str, plan: Any) -> Step:
        return Step(
            kind=_kind_of(schema_name),
            name=short_name(schema_name),
            display_name=self._display_names.get(schema_name),
            schema_name=schema_name,
            plan=text(plan),
            outcome="planned",
        )

    def _plan(self, value: dict[str, Any]) -> None:
        for tool in objects(value.get("toolDefinitions")):
            schema_name, shown = text(tool.get("schemaName")), text(tool.get("displayName"))
            if shown and tool.get("$kind") == "DynamicServerToolDefinition":
                schema_name = f"MCP:{schema_name}:{text(tool.get('identifier')) or shown}"
            if shown:
                self._display_names[schema_name] = shown
        listed: Counter[str] = Counter()
        for schema_name in texts(value.get("steps")):
            listed[schema_name] += 1
            # A revised plan lists again the steps that are still to come.
            if listed[schema_name] > len(self._planned[schema_name]):
                step = self._new_step(schema_name, value.get("planIdentifier"))
                self._planned[schema_name].append(self._add(step))

    def _step_of(self, value: dict[str, Any], *, triggered: bool = False) -> Step | None:
        """The step that an event is about, which has now begun."""
        schema_name = text(value.get("taskDialogId"))
        key = text(value.get("stepId")) or schema_name
        if key in self._begun and not (triggered and key == schema_name):
            return self._begun[key]
        if not schema_name:
            return None
        waiting = self._planned[schema_name]
        from_earlier_turn = not (triggered or waiting)
        step = waiting.popleft() if waiting else self._new_step(schema_name, value.get("planIdentifier"))
        if from_earlier_turn and step.kind == "topic":
            step.kind = "subtopic"
        step.outcome = "started"
        self._topics.add(schema_name)
        self._begun[key] = self._add(step)
        return step

    def _triggered(self, value: dict[str, Any]) -> None:
        if step := self._step_of(value, triggered=True):
            step.thought = text(value.get("thought")) or None
            if value.get("type") == "KnowledgeSource":
                step.kind = "knowledge"
            elif value.get("type") == "CustomTopic" and step.kind == "tool":
                step.kind = "tool" if text(step.schema_name).startswith("MCP:") else "topic"
            if f".{_CONNECTED_AGENT}." in text(step.schema_name):
                self._connected({"botSchemaName": step.name})

    def _bound(self, value: dict[str, Any]) -> None:
        if step := self._step_of(value):
            step.arguments = (step.arguments or {}) | mapping(value.get("arguments"))

    def _finished(self, value: dict[str, Any]) -> None:
        if not (step := self._step_of(value)):
            return
        error = value.get("error") or value.get("messageBlockedError")
        step.outcome = "failed" if error or value.get("state") == "failed" else "completed"
        step.result = value.get("observation")
        step.error = text(at(error, "message")) or None
        if code := text(at(error, "userErrorCode") or at(error, "code")):
            self.error_codes.append(code)
        if found := _DURATION.fullmatch(text(value.get("executionTime"))):
            hours, minutes, seconds = map(float, found.groups())
            step.duration_ms = round((hours * 3600 + minutes * 60 + seconds) * 1000, 1)

    def _connected(self, value: dict[str, Any]) -> None:
        name = text(value.get("botSchemaName") or value.get("connectedAgentBotSchemaName"))
        if step := self._begun.get(text(value.get("planStepId"))):
            step.kind, step.id, name = "agent", name or None, step.name
        if name:
            self.connected_agents[name] = None

    def _tool_call(self, call: dict[str, Any], status: str) -> None:
        name = text(call.get("toolName"))
        key = text(call.get("toolCallId")) or name
        step = self._begun.get(key)
        if step is None or (key == name and status == "started"):
            if not name:
                return
            kind = _CALL_KINDS.get(
                text(call.get("toolKind")), "knowledge" if name in _SEARCH_TOOLS else "tool"
            )
            step = Step(kind=kind, name=name, outcome="started", thought=self._thought)
            self._begun[key], self._thought = self._add(step), None
        step.display_name = text(call.get("toolDisplayName")) or step.display_name
        if isinstance(parameters := call.get("filledParameters"), dict):
            step.arguments = (step.arguments or {}) | {
                key: _decoded(each) for key, each in parameters.items()
            }
        if status in ("completed", "failed"):
            step.result = _decoded(call.get("result"))
            # A call that failed on an MCP server is still reported as completed.
            refused = at(step.result, "isError") is True or "Error executing tool" in text(call.get("result"))
            step.outcome = "failed" if status == "failed" or refused else "completed"
            step.error = text(call.get("errorMessage")) or None
            step.duration_ms = number(call.get("durationMs"))

    def _thinking(self, value: dict[str, Any]) -> None:
        self._thought = text(value.get("thinkingText")) or None

    def _recognised(self, value: dict[str, Any]) -> None:
        if topic := _topic(value):
            # A topic that runs after every answer is logged in the same way, but no words triggered it.
            unprompted = "triggerUtterance" in value and not value["triggerUtterance"]
            self._add(Step(kind="subtopic" if unprompted else "topic", **topic.model_dump()))

    def _hesitated(self, value: dict[str, Any]) -> None:
        self.candidates = list(filter(None, map(_topic, objects(value.get("intentCandidates")))))

    def _redirected(self, value: dict[str, Any]) -> None:
        if target := text(value.get("targetDialogId")):
            self._add(Step(kind="subtopic", name=target, id=target))

    def _traced(self, value: dict[str, Any]) -> None:
        self.seen.add("DialogTracingInfo")
        for action in objects(value.get("actions")):
            self.has_unnamed_calls |= action.get("actionType") in _UNNAMED_CALLS
            if (schema_name := text(action.get("topicId"))) and schema_name not in self._topics:
                self._topics.add(schema_name)
                self._add(Step(kind="subtopic", name=short_name(schema_name), schema_name=schema_name))


_READERS: dict[str, Callable[[Trail, dict[str, Any]], None]] = {
    "DynamicPlanReceived": Trail._plan,
    "DynamicPlanStepTriggered": Trail._triggered,
    "DynamicPlanStepBindUpdate": Trail._bound,
    "DynamicPlanStepFinished": Trail._finished,
    "DynamicPlanStepBlocked": Trail._finished,
    "ConnectedAgentInitializeTraceData": Trail._connected,
    "ThinkingTrace": Trail._thinking,
    "IntentRecognition": Trail._recognised,
    "IntentCandidates": Trail._hesitated,
    "DialogRedirect": Trail._redirected,
    "DialogTracing": Trail._traced,
    "DialogTracingInfo": Trail._traced,
}
