"""How an agent's reasoning shows on the wire: topics, plans, tool calls and searches."""

import json
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from turnproof.emulator.conversation import (
    Activity,
    Dependency,
    EmulatedConversation,
    EmulatorSettings,
    new_id,
)
from turnproof.emulator.messages import Source, streamed

SEARCH_TOOL = "P:UniversalSearchTool"
SEARCH_OUTCOMES = {
    "answered": "Answered",
    "not_answered": "Answer not Found in Search Results",
    "no_search_results": "No Search Results",
    "moderated": "Filtered by High Content Moderation",
}


class Traces(ABC):
    """The part of a turn that tells how the agent reached its answer."""

    def __init__(self, conversation: EmulatedConversation, settings: EmulatorSettings, text: str) -> None:
        self.conversation = conversation
        self.settings = settings
        self.text = text
        self.topics: list[str] = []
        self.tools: list[dict[str, Any]] = []
        self._plan_id: str | None = None
        self._trace_id, self._began = uuid.uuid4().hex, time.time()

    @abstractmethod
    def send(self, activity: Activity, *, live: bool = True) -> None: ...

    def end_span(self) -> None:
        """Export the turn's own span, which follows those of its calls."""
        asked = [{"role": "user", "parts": [{"type": "text", "content": self.text}]}] if self.text else []
        dimensions = {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": json.dumps(asked)}
        span_id = self._trace_id[:16]
        span = Dependency(
            self._began, "InvokeAgent", self._trace_id, span_id, self._trace_id, True, dimensions
        )
        self.conversation.dependencies.append(span)

    def _tool_span(
        self, name: str, kind: str, arguments: dict[str, Any], result: Any, error: str = ""
    ) -> None:
        dimensions = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": kind,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps(error or result),
        }
        span_id, parent_id = uuid.uuid4().hex[:16], self._trace_id[:16]
        span = Dependency(
            time.time(), "ExecuteTool", self._trace_id, span_id, parent_id, not error, dimensions
        )
        self.conversation.dependencies.append(span)

    def trace(self, value_type: str, value: Any) -> None:
        """Log a trace, which only the transcript shows."""
        self.send({"type": "trace", "valueType": value_type, "value": value}, live=False)

    def topic(self, name: str) -> None:
        """Enter a topic that generative orchestration chose: a plan step, seen live."""
        with self._step(self._enter_topic(name), name, "CustomTopic", {}):
            pass

    def intent(self, name: str, score: float = 1) -> None:
        """Enter a topic that a trigger phrase chose: only the transcript and telemetry tell."""
        self._enter_topic(name)
        self.trace("IntentRecognition", {"intentTitle": name, "intentType": 1} | self._match(name, score))

    def intent_candidates(self, scores: dict[str, float]) -> None:
        """Hesitate between topics."""
        candidates = [self._match(name, score) for name, score in scores.items()]
        self.trace("IntentCandidates", {"triggerUtterance": self.text, "intentCandidates": candidates})

    def unknown_intent(self) -> None:
        """Match no topic."""
        self.trace("UnknownIntent", {"userQuery": self.text})

    def plan(self, *tools: str) -> None:
        """Plan tools without calling them."""
        self._announce({self._schema_name("action", tool): tool for tool in tools})

    def finish_plan(self) -> None:
        """Close the open plan, if there is one. The end of the turn does this too."""
        if self._plan_id:
            self._plan_event("DynamicPlanFinished", {"planId": self._plan_id, "wasCancelled": False})
            self._plan_id = None

    def tool(
        self, name: str, arguments: dict[str, Any] | None = None, result: Any = None, *, error: str = ""
    ) -> None:
        """Call a tool that returns at once."""
        with self.calling(name, arguments, result, error=error):
            pass

    @contextmanager
    def calling(
        self, name: str, arguments: dict[str, Any] | None = None, result: Any = None, *, error: str = ""
    ) -> Iterator[None]:
        """Call a tool whose step stays open until the block ends."""
        arguments = arguments or {}
        self.tools.append({"name": name, "arguments": arguments})
        self._tool_span(name, "Action", arguments, result, error)
        call: AbstractContextManager[object]
        if self.settings.runtime == "new":
            call = self._tool_call(name, arguments, result, error)
        else:
            call = self._step(self._schema_name("action", name), name, "Action", arguments, result, error)
        with call:
            yield

    def search(self, sources: Sequence[Source] = (), *, outcome: str | None = None) -> None:
        """Search knowledge. The outcome is `answered` where there are sources, else `no_search_results`."""
        state = SEARCH_OUTCOMES[outcome or ("answered" if sources else "no_search_results")]
        names = [self._schema_name("knowledge", source.title) for source in sources]
        found = [{"Name": source.title, "Url": source.url, "Text": source.text} for source in sources]
        observation = {"search_result": {"search_errors": [], "search_results": found}}
        with self._step(SEARCH_TOOL, None, "KnowledgeSource", {"search_query": self.text}, observation):
            searched = {"toolId": SEARCH_TOOL, "knowledgeSources": names, "outputKnowledgeSources": names}
            self._plan_event("UniversalSearchToolTraceData", searched)
        self._tool_span("Search", "Knowledge", {"search_query": self.text}, found)
        self.trace("GPTAnswer", {"gptAnswerState": state})
        knowledge = {"completionState": _joined(state), "isKnowledgeSearched": True}
        self.trace("KnowledgeTraceData", knowledge | {"citedKnowledgeSources": names})
        self.conversation.track("GenerativeAnswers", Message=self.text, Result=state)

    @contextmanager
    def _handing_over(self, name: str) -> Iterator[str]:
        """The parent's side of a connected agent's work; gives that agent's schema name."""
        child = f"tp_{_joined(name)}"
        self._tool_span(name, "Agent", {}, None)
        with self._step(
            self._schema_name("InvokeConnectedAgentTaskAction", name), name, "Action", {}
        ) as step:
            link = {"botSchemaName": child, "parentBotSchemaName": self._owner, "planStepId": step}
            self._plan_event("ConnectedAgentInitializeTraceData", link)
            yield child
            self._plan_event("ConnectedAgentCompletedTraceData", link)

    @property
    def _owner(self) -> str:
        return self.conversation.schema_name or self.settings.schema_name

    def _schema_name(self, kind: str, name: str) -> str:
        return (
            name if name.startswith(("MCP:", f"{self._owner}.")) else f"{self._owner}.{kind}.{_joined(name)}"
        )

    def _enter_topic(self, name: str) -> str:
        schema_name = self._schema_name("topic", name)
        self.topics.append(name)
        self.conversation.track("TopicStart", TopicName=name, TopicId=schema_name)
        return schema_name

    def _match(self, name: str, score: float) -> dict[str, Any]:
        return {
            "triggerUtterance": self.text,
            "normalizedTriggerUtterance": self.text,
            "intentId": str(uuid.uuid5(uuid.NAMESPACE_OID, name)),
            "intentScore": {"score": score, "properties": {"Type": 1, "Title": name}},
        }

    def _plan_event(self, name: str, value: dict[str, Any]) -> None:
        event = {"type": "event", "name": name, "valueType": name, "value": value}
        self.send(event, live=self.settings.live_traces)

    def _announce(self, steps: dict[str, str | None]) -> None:
        self._plan_id = self._plan_id or new_id()
        definitions = [{"displayName": name, "schemaName": step} for step, name in steps.items() if name]
        plan = {"steps": list(steps), "isFinalPlan": False, "planIdentifier": self._plan_id}
        self._plan_event("DynamicPlanReceived", plan | {"toolDefinitions": definitions})

    @contextmanager
    def _step(
        self,
        schema_name: str,
        name: str | None,
        kind: str,
        arguments: dict[str, Any],
        result: Any = None,
        error: str = "",
    ) -> Iterator[str]:
        self._announce({schema_name: name})
        step_id = new_id()
        step = {"planIdentifier": self._plan_id, "stepId": step_id, "taskDialogId": schema_name}
        self._plan_event("DynamicPlanStepTriggered", step | {"state": "inProgress", "type": kind})
        self._plan_event("DynamicPlanStepBindUpdate", step | {"arguments": arguments})
        yield step_id
        failure = {"state": "failed", "error": {"userErrorCode": 0, "message": error}}
        outcome = failure if error else {"state": "completed", "observation": result}
        self._plan_event("DynamicPlanStepFinished", {**step, **outcome})

    @contextmanager
    def _tool_call(self, name: str, arguments: dict[str, Any], result: Any, error: str) -> Iterator[None]:
        """The new runtime reports a call inside typing activities, with JSON inside strings."""
        call = {
            "toolCallId": new_id(),
            "toolName": name,
            "toolDisplayName": name,
            "filledParameters": {key: json.dumps(value) for key, value in arguments.items()},
        }
        self._report_call(call | {"status": "started"})
        yield
        failure = {"status": "failed", "errorMessage": error}
        self._report_call(
            call | (failure if error else {"status": "completed", "result": json.dumps(result)})
        )

    def _report_call(self, call: dict[str, Any]) -> None:
        self.trace(f"ToolCallTrace:{call['status'].title()}", call | {"toolKind": "tool"})
        typing = {"type": "typing", "text": f"Calling {call['toolName']}..."}
        informative = streamed(
            typing | {"entities": [{"type": "toolCall", **call}]}, streamType="informative"
        )
        self.send(informative, live=self.settings.live_traces)


def _joined(name: str) -> str:
    """A display name as the platform spells it in a schema name."""
    return "".join(word[:1].upper() + word[1:] for word in name.split()) if " " in name else name
