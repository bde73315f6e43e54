"""The answer of an `http` agent that streams: server-sent events, or a JSON document on each line.

The agent's paths are applied to each event. Pieces of text are joined, and lists such as tool calls are added
up. The hard part is to know that the answer is whole, since a stream that is cut short looks like a shorter
answer. It is whole if it ends with a marker. Without one, it is whole only if HTTP marked its end, its last
event is complete, its text does not stop in the middle of a sentence, and neither its format nor the agent's
other answers have a marker.
"""

import math
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, Literal

import aiohttp

from turnproof.agents.replies import build_reply
from turnproof.model.advice import advise, joined
from turnproof.model.base import MAX_REPLY_BYTES, listed
from turnproof.model.conversation import CallError, Cause, Fault, Reply
from turnproof.model.figures import FIRST_WORD, INPUT_TOKENS, OUTPUT_TOKENS
from turnproof.model.usage import usage_figures
from turnproof.net.http import parse_json, too_large
from turnproof.net.loose_json import ended_naturally, finish_reason_in, is_error
from turnproof.net.sse import CUT_SHORT, read_events, read_lines

_DONE = "[DONE]"
# The types of event of OpenAI's responses, Anthropic's messages, AG-UI, Vercel's SDK, Dify and LangServe.
_BEGINNINGS = ("response.created", "message_start", "RUN_STARTED", "start")
_ENDS = ("response.completed", "message_stop", "RUN_FINISHED", "finish", "message_end", "end", "done")
_FAILURES = ("response.failed", "response.incomplete", "RUN_ERROR", "abort", "error")
_MAY_BE_UNMARKED = advise(
    "If its streams have no last event, set `marks_end` under `stream` to never.", page="agent"
)
_MOST_EVENTS_KEPT = 200
_SET_DONE = advise("End it with [DONE], or set `done` under `stream` to find its last event.", page="agent")


class Stream:
    """One streamed answer. `find` gives what the paths find in an event, `text` and `done` among them."""

    def __init__(self, find: Callable[[Any], dict[str, Any]], sent_at: float, *, has_text_path: bool) -> None:
        self._find, self._has_text_path = find, has_text_path
        self._pieces: list[str] = []
        self._parts: dict[str, Any] = {}
        self._usage: list[Any] = []
        """One entry for each call of a model."""
        self.has_ended = self._marker_is_due = False
        self._sent_at = sent_at
        self.first_word_ms: float | None = None
        self.finish_reason: str | None = None
        self.fault: Fault | None = None
        self.other_events: list[Any] = []
        """Those without text. A secret that is spread over pieces of text could not be masked in them."""

    @property
    def parts(self) -> dict[str, Any]:
        """What has arrived, named as the parts of a whole answer are."""
        return self._parts | {"reply": "".join(self._pieces) or None, "usage": self._usage or None}

    def reply(self, raw: list[Any], timing: dict[str, Any]) -> Reply:
        """The reply. One that was cut short keeps what arrived, beside its fault."""
        parts = self.parts
        if not any(map(parts.get, ("reply", "attachments", "suggested_actions", "tools", "error"))):
            if self.fault:
                raise CallError(self.fault.cause, self.fault.explanation, raw=raw)
            if ended_naturally(self.finish_reason or "stop"):
                advice = advise("Check `text` under `stream`.", page="agent")
                raise CallError(Cause.MALFORMED, joined("No event of the stream has text.", advice), raw=raw)
        reply = build_reply(parts, raw, timing, self.finish_reason)
        reply.fault = reply.fault or self.fault
        if self.first_word_ms is not None:
            reply.figures[FIRST_WORD.name] = self.first_word_ms
        return reply

    async def read(self, answer: aiohttp.ClientResponse, *, as_events: bool) -> None:
        """Reads to the end. If it breaks off, `fault` says why."""
        try:
            async for name, data in _events(answer, as_events):
                if answer.content.total_bytes > MAX_REPLY_BYTES:
                    raise too_large()
                if self._add(name, data):
                    return
        except TimeoutError:
            self._cut("it had not ended at the time-out.", Cause.TIMEOUT)
        except aiohttp.ClientError:
            self._cut("the connection broke.")
        except CallError as error:
            self.fault = error.fault

    def check_the_end(
        self, answer: aiohttp.ClientResponse, marks_end: Literal["always", "never"] | None
    ) -> None:
        """Sets `fault` if the answer may not be whole. `marks_end` is what is known of this agent."""
        if self.has_ended or self.fault or self._parts.get("error"):
            return
        if self._marker_is_due:
            self._cut("it ended before its last event.")
        elif not ("Content-Length" in answer.headers or "Transfer-Encoding" in answer.headers):
            message = "The connection closed, and nothing shows that the stream was whole."
            self.fault = Fault(cause=Cause.CHANNEL, message=joined(message, _SET_DONE))
        elif marks_end == "always" or (marks_end is None and _stops_mid_sentence("".join(self._pieces))):
            why = "before its last event" if marks_end else "in the middle of a sentence, with no last event"
            message = joined(f"The stream was cut short: it ended {why}.", _SET_DONE, _MAY_BE_UNMARKED)
            self.fault = Fault(cause=Cause.CHANNEL, message=message)

    def _cut(self, why: str, cause: Cause = Cause.CHANNEL) -> None:
        self.fault = Fault(cause=cause, message=f"The stream was cut short: {why}")

    def _add(self, name: str, data: str) -> bool:
        """Takes in one event, and returns whether it is certainly the last."""
        if data.strip() == _DONE:
            if "done" in self._find({}):
                self._cut("`done` found no last event before [DONE].")
            self.has_ended = True
            return True
        is_data = data.lstrip().startswith("{")
        if name == CUT_SHORT and not (is_data and data.rstrip().endswith("}")):
            self._cut("it ended in the middle of an event.")
            return True
        event = parse_json(data, "The stream") if is_data else {"data": data}
        if name not in ("message", CUT_SHORT):
            event.setdefault("event", name)
        found = self._find(event)
        text = found.pop("text")
        if not (is_data or self._has_text_path) and name == "message":
            text = data
        if not self._add_text(text) and len(self.other_events) < _MOST_EVENTS_KEPT:
            self.other_events.append(event)
        self._note_progress(event)
        if has_own_marker := "done" in found:
            self._marker_is_due, self.has_ended = True, bool(found.pop("done"))
        self._add_usage(found.pop("usage", None), is_running_total=event.get("type") == "message_delta")
        self._add_parts(found)
        if name == CUT_SHORT and not self.has_ended:
            self._cut("it ended in the middle of an event.")
        return has_own_marker and self.has_ended

    def _add_text(self, found: Any) -> bool:
        if found is None or found is False:  # what a condition gives for the events that it leaves out
            return False
        pieces = listed(found)
        if not all(isinstance(piece, str) for piece in pieces):
            message = joined("An event's text is not a text.", advise("Check `stream`.", page="agent"))
            raise CallError(Cause.MALFORMED, message)
        if text := "".join(pieces):
            self._pieces.append(text)
            self.has_ended = False  # what looked like the end was that of one step
        if self.first_word_ms is None and text.strip():
            self.first_word_ms = round((time.perf_counter() - self._sent_at) * 1000, 1)
        return bool(text)

    def _note_progress(self, event: dict[str, Any]) -> None:
        """Notes the markers of well-known formats."""
        kinds = (event.get("type"), event.get("event"))
        if any(kind in _FAILURES for kind in kinds):
            self._parts.setdefault("error", event.get("error") or event)
        if "choices" in event or event.get("done") is False or any(kind in _BEGINNINGS for kind in kinds):
            self._marker_is_due = True
        reason = finish_reason_in(event) or finish_reason_in(event.get("delta"))
        self.finish_reason = reason or self.finish_reason
        if reason or event.get("done") is True or any(kind in _ENDS for kind in kinds):
            self.has_ended = self._marker_is_due = True

    def _add_usage(self, usage: Any, *, is_running_total: bool) -> None:
        """An event may update the counts of the call under way, begin another call, or give the total."""
        if not isinstance(usage, dict):
            self._usage += listed(usage or [])
            return
        counts = {name: number for name, number in usage.items() if number is not None}
        latest = self._usage[-1] if self._usage else None
        if len(self._usage) > 1 and usage_figures(counts) == usage_figures(self._usage):
            return
        if isinstance(latest, dict) and (is_running_total or not _is_another_call(latest, counts)):
            self._usage[-1] = latest | counts
        elif counts:
            self._usage.append(counts)

    def _add_parts(self, found: dict[str, Any]) -> None:
        for part, value in found.items():
            if value is None or value is False:
                continue
            if part == "error":
                if is_error(value):
                    self._parts.setdefault(part, value)
            elif part == "conversation_id":
                self._parts[part] = value
            else:
                self._parts.setdefault(part, []).extend(listed(value))


def _stops_mid_sentence(text: str) -> bool:
    last = text.rstrip()[-1:]
    return last.isalnum() or last in tuple(",;:(-、，")


def _is_another_call(earlier: dict[str, Any], later: dict[str, Any]) -> bool:
    """Within one call of a model the input stays the same, and the output only grows."""
    before, now = usage_figures(earlier), usage_figures(later)
    inputs = before.get(INPUT_TOKENS.name), now.get(INPUT_TOKENS.name)
    has_less_output = now.get(OUTPUT_TOKENS.name, math.inf) < before.get(OUTPUT_TOKENS.name, 0)
    return has_less_output or (all(inputs) and inputs[0] != inputs[1])


async def _events(answer: aiohttp.ClientResponse, as_events: bool) -> AsyncIterator[tuple[str, str]]:
    """Each event's name and data."""
    if as_events:
        async for event in read_events(answer, with_unfinished=True):
            yield event
        return
    async for line in read_lines(answer, with_unfinished=True):
        # JSON text sequences begin each document with a record separator.
        data = line.decode(errors="replace").strip("\ufeff\x1e \t")
        if data and not data.startswith(("{", _DONE)):
            advice = advise("Check `format` under `stream`.", page="agent")
            raise CallError(Cause.MALFORMED, joined("A line of the stream is not a JSON object.", advice))
        if data:
            yield "message", data
