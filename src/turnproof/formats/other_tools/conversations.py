"""Records that hold a list of messages: OpenAI's style, and the conversations of Foundry, DeepEval and Ragas.

They differ only in their names. Each message of the user starts a turn, and all that follows it is the reply.
The list may be a whole conversation, or the history before a last question whose reply has its own column.
"""

from datetime import datetime
from typing import Any

from turnproof.checks.registry import canonical_check
from turnproof.evidence.turns import moment_of
from turnproof.formats.other_tools.building import DraftTurn, SetBuilder, mapping_of, text_of
from turnproof.formats.recordings import recorded_reply
from turnproof.formats.tables import expectations
from turnproof.formats.tables.cells import read_list, read_whole_number
from turnproof.formats.tables.columns import DATA_SETS, MESSAGE_LISTS, QUESTIONS, vocabulary
from turnproof.formats.tables.expectations import items_of, passages_in, structured, tool_call
from turnproof.formats.tables.methods import Method, keyword_check
from turnproof.formats.tables.roles import ask_about_unused_expectations, take_reference_as_expected
from turnproof.formats.tables.table import Cells, Table
from turnproof.model.base import MAX_TURNS
from turnproof.model.conversation import Reply
from turnproof.model.simulation import Simulation
from turnproof.model.testset import Case, CheckSpec
from turnproof.model.text import quote

_SHARED_ROLES = ("question", "expected", "response", "answer", "name", "tags", "tools", "keywords", "topic")
_COLUMNS = {
    "messages": MESSAGE_LISTS,
    **{role: QUESTIONS[role] for role in _SHARED_ROLES},
    **DATA_SETS,
    **vocabulary(outcome="expected outcome", scenario="scenario, test case description"),
    **vocabulary(persona="user description", length="desired num turns"),
    **vocabulary(timestamp="created, created at, started at, start time, time, date"),
}
_BARE = {"messages", "question", "name", "tags", "timestamp"}
_USER = frozenset(("user", "human"))
_AGENT = frozenset(("assistant", "ai", "agent", "bot", "gpt", "model", "function_call"))
_NOT_SHOWN = frozenset(("tool", "function", "function_call_output", "reasoning"))
_INSTRUCTIONS = frozenset(("system", "developer"))
_LATEST_SECOND = 1e11
_CALL_PARTS = ("tool_call", "tool_use", "function_call")
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_CONTENT_KEYS = ("content", "value", "text", "refusal")


def read_conversations(table: Table) -> None:
    """Reads a case for each record, and its replies if it has them."""
    table.use(_COLUMNS)
    take_reference_as_expected(table)
    if "answer" in table.roles:
        role = "response" if "expected" in table.roles else "expected"
        table.roles.setdefault(role, table.roles.pop("answer"))
    builder = SetBuilder(table)
    for line, cells in table.cells():
        try:
            _add_case(builder, line, cells)
        except ValueError as error:
            if table.options.is_log:
                table.imported.unreadable_records += 1
            else:
                table.problem(line, str(error))
    ask_about_unused_expectations(table)
    is_bare = table.roles.keys() <= _BARE and "turns" not in table.keys
    builder.finish("messages", replies_may_be_expected=is_bare)


def _add_case(builder: SetBuilder, line: int, cells: Cells) -> None:
    reader = _MessageReader(builder.table, line)
    reader.read(cells.get("messages", ""), "user")
    if "question" in cells and not (reader.turns and reader.turns[-1].action["ask"] == cells["question"]):
        reader.read(cells["question"], "user")
    if not reader.turns:
        _add_scenario(builder, line, cells)
        return
    reader.read(cells.get("response", ""), "assistant")
    turns = reader.finished_turns()
    last = turns[-1]
    if turns[0].reply and "timestamp" in cells:
        turns[0].reply.sent_at = _moment_in(cells["timestamp"])
    values = builder.table.parsed(line, cells, expectations.CHECK_READERS | expectations.EVIDENCE_READERS)
    if last.reply:
        evidence = expectations.evidence_in(values)
        last.reply.evidence.passages += evidence.passages
        if evidence.tools is not None and not last.reply.evidence.tools:
            last.reply.evidence.tools = evidence.tools
    checks = _stated_checks(cells, values)
    outcome = cells.get("outcome")
    if "expected" in cells and reader.is_ragas:
        outcome = cells["expected"]  # For a conversation, Ragas's reference is its goal.
    elif "expected" in cells:
        last.expected, last.checks = cells["expected"], ["meaning"]
    if outcome:
        checks.append(_outcome_check(outcome))
    if any(turn.reply and turn.reply.evidence.passages for turn in turns):
        checks.append("quality")  # the check that holds a reply to what was retrieved
    name = cells.get("name") or cells.get("scenario")
    builder.add(line, turns, checks, name=name, tags=read_list(cells.get("tags", "")))


def _add_scenario(builder: SetBuilder, line: int, cells: Cells) -> None:
    """A scenario is a simulated user's goal, and its expected outcome ends the conversation."""
    if "scenario" not in cells:
        raise ValueError("the record has no message from the user. Add one, or remove the record.")
    simulate: dict[str, Any] = {"goal": cells["scenario"], "persona": cells.get("persona")}
    if outcome := cells.get("outcome") or cells.get("expected"):
        simulate["until"] = [canonical_check(_outcome_check(outcome))]
    if "length" in cells:  # a wish, not a limit, so it can only raise ours
        wished = min(read_whole_number(cells["length"]), MAX_TURNS)
        simulate["max_turns"] = max(wished, Simulation.model_fields["max_turns"].default)
    checks = _stated_checks(cells, builder.table.parsed(line, cells, expectations.CHECK_READERS))
    name, tags = cells.get("name") or cells["scenario"], read_list(cells.get("tags", ""))
    builder.add(line, [DraftTurn({"simulate": simulate})], checks, name=name, tags=tags)


def _stated_checks(cells: Cells, values: dict[str, Any]) -> list[CheckSpec]:
    """The checks that a record's columns state, as they would in a table of questions."""
    checks = list(expectations.checks_in(values))
    if "tools" in cells:
        checks += expectations.tools_checks(expectations.read_tool_calls(cells["tools"]))
    if "keywords" in cells:
        checks.append(keyword_check(Method.ANY_KEYWORD, cells["keywords"], at_spaces=False))
    if "topic" in cells:
        checks.append({"topic": cells["topic"]})
    return checks


def _moment_in(cell: str) -> datetime | None:
    """ISO 8601, or the seconds or milliseconds since 1970."""
    try:
        number = float(cell)
    except ValueError:
        return moment_of({"timestamp": cell})
    return moment_of({"timestampMs" if number > _LATEST_SECOND else "timestamp": number})


def _outcome_check(outcome: str) -> CheckSpec:
    instructions = f"The conversation reaches this outcome: {outcome}"
    return {"judge": {"name": "Expected outcome", "instructions": instructions, "on": "conversation"}}


class _MessageReader:
    """Cuts the messages of one record into turns."""

    def __init__(self, table: Table, line: int) -> None:
        self._table, self._line = table, line
        self.turns: list[DraftTurn] = []
        self.is_ragas = False
        self._passages: list[str] = []
        """Foundry's context for a whole conversation."""

    def read(self, cell: str, speaker: str) -> None:
        """Reads a cell of messages. Any other text is one message of `speaker`."""
        data = structured(cell)
        messages = [mapping_of(each) for each in items_of(mapping_of(data).get("messages", data))]
        if any("role" in each or _role(each) in _USER | _AGENT for each in messages):
            for message in messages:
                self._read_message(message)
            self._passages += passages_in(mapping_of(data).get("context"))
        elif speaker == "user" and cell.startswith(("[{", '{"messages"')):
            raise ValueError(f'{quote(cell, 60)} is not a list of messages with "role" and "content".')
        elif cell and data != []:
            self._read_message({"role": speaker, "content": cell})

    def finished_turns(self) -> list[DraftTurn]:
        """The turns. Ragas records every tool call, and so does a record that shows one."""
        if self._table.options.is_log:  # the builder would refuse the whole file for one invalid turn
            Case.model_validate({"turns": [turn.action for turn in self.turns]})
        replies = [turn.reply for turn in self.turns if turn.reply]
        shows_calls = self.is_ragas or any(reply.evidence.tools for reply in replies)
        for reply in replies:
            reply.evidence.passages += self._passages
            if shows_calls:
                reply.evidence.tools = reply.evidence.tools or []
            if not reply.messages:
                reply.fault = recorded_reply(None).fault
        return self.turns

    def _read_message(self, message: dict[str, Any]) -> None:
        role = _role(message)
        parts = _parts(message)
        text = "\n".join(filter(None, map(_text_of_part, parts))).strip()
        kinds = [text_of(part.get("type", "text")) for part in parts]
        if role in _NOT_SHOWN or set(kinds) == {"tool_result"}:
            return
        if role in _INSTRUCTIONS:
            self._table.remark(self._line, "A system message is left out: the agent has its own.")
        elif role in _USER:
            if other := next((kind for kind in kinds if kind not in (*_TEXT_PARTS, "tool_result")), None):
                raise ValueError(f"a message holds {quote(other)}, and only text is read. Remove that part.")
            self.is_ragas = role == "human" and "userinput" in self._table.keys
            self.turns.append(DraftTurn({"ask": text}))
        elif role not in _AGENT:
            raise ValueError(f'a message has the role {quote(role, 40)}. Write "user" or "assistant".')
        elif not self.turns:
            self._table.remark(self._line, "A greeting before the user's first message is left out.")
        else:
            calls = [part for part, kind in zip(parts, kinds, strict=True) if kind in _CALL_PARTS]
            self._add_to_reply(message, text, [message] if role == "function_call" else calls)

    def _add_to_reply(self, message: dict[str, Any], text: str, calls: list[Any]) -> None:
        turn = self.turns[-1]
        reply = turn.reply = turn.reply or Reply()
        if text:
            said = recorded_reply(text)
            reply.messages += said.messages
            reply.fault = reply.fault or said.fault
        for key in ("tool_calls", "tools_called", "toolsCalled", "function_call"):
            calls += items_of(message.get(key))
        if calls:
            reply.evidence.tools = reply.evidence.tools or []
            reply.evidence.tools += map(tool_call, calls)
        for key in ("context", "retrieval_context", "retrievalContext"):
            reply.evidence.passages += passages_in(message.get(key))


def _role(message: dict[str, Any]) -> str:
    return text_of(message.get("role") or message.get("from") or message.get("type")).strip().lower()


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    """A message's content, as the list of typed parts that is its long form."""
    content = next((message[key] for key in _CONTENT_KEYS if message.get(key)), None)
    return [part if isinstance(part, dict) else {"text": part} for part in items_of(content)]


def _text_of_part(part: dict[str, Any]) -> str:
    if part.get("type", "text") not in _TEXT_PARTS:
        return ""
    text = part.get("text") or part.get("refusal")
    return text_of(mapping_of(text).get("value", text))
