"""Streamed messages: whether each one was finished, and what it showed on the way.

An agent streams a message as `typing` activities, the chunks, and then sends the whole text in a final
message. A chunk holds either all the text so far or only what is new. Checks read the final message, but the
user saw the chunks too. So a stream with no final message is a fault, and text that the final message leaves
out is kept for the checks that forbid something. Nothing here depends on the order in which activities came.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from turnproof.evidence.shapes import Activity, at, number, objects, text
from turnproof.model.conversation import Cause, Fault
from turnproof.model.text import quote

UNFINISHED_STREAM = "UnfinishedStream"


def stream_info(activity: Activity, name: str) -> Any:
    """A field of an activity's stream data, such as `streamType`, from either place that may hold it."""
    places = (activity.get("channelData"), *objects(activity.get("entities")))
    return next(filter(None, (at(place, name) for place in places)), None)


def is_only_a_chunk(activity: Activity) -> bool:
    """Whether it holds a part of a message's text, and no evidence."""
    if activity.get("type") != "typing" or stream_info(activity, "streamType") != "streaming":
        return False
    return all(
        str(entity.get("type")).lower() == "streaminfo" for entity in objects(activity.get("entities"))
    )


def result_fault(activity: Activity) -> Fault | None:
    """The fault of a final activity which says that its stream did not succeed."""
    result = stream_info(activity, "streamResult")
    if result is None or str(result).lower() == "success":
        return None
    cause = Cause.TIMEOUT if str(result).lower() == "timeout" else Cause.AGENT
    message = f"The agent's reply was cut short: its stream ended with the result {quote(str(result), 40)}."
    return Fault(cause=cause, message=message)


@dataclass(slots=True)
class _Stream:
    chunks: dict[float, str] = field(default_factory=dict)
    """By their sequence numbers."""
    only_new_text: bool = False

    def add(self, chunk: Activity) -> int:
        """Takes in a chunk, and gives the number of characters by which the stream grew."""
        said = text(chunk.get("text"))
        sequence = number(stream_info(chunk, "streamSequence")) or max(self.chunks, default=0) + 1
        self.only_new_text |= stream_info(chunk, "chunkType") == "delta"
        self.chunks[sequence] = said
        # Keeping every chunk that repeats the text so far would take memory by the square of its length.
        if not self.only_new_text and said.startswith(self.chunks.get(sequence - 1, "")):
            return len(said) - len(self.chunks.pop(sequence - 1, ""))
        return len(said)

    def text(self) -> str:
        """All that it showed."""
        whole = ""
        for _, said in sorted(self.chunks.items()):
            repeats = not self.only_new_text and said.startswith(whole)
            whole = said if repeats else whole + said
        return whole.strip()


class Streams:
    """The streams of one turn."""

    def __init__(self, activities: Iterable[Activity] = ()) -> None:
        self.size = 0
        """How many characters of chunks it holds."""
        self._streams: dict[str, _Stream] = {}
        self._latest = ""
        self._ended: set[str] = set()
        self._messages: list[str] = []
        for activity in activities:
            self.hear(activity)

    def hear(self, activity: Activity) -> None:
        """Takes in any activity of the turn."""
        kind, said = stream_info(activity, "streamType"), text(activity.get("text"))
        if activity.get("type") == "message":
            self._messages.append(said)
        if kind == "final":
            self._ended.add(text(stream_info(activity, "streamId")) or self._latest)
        elif kind == "streaming":
            self._latest = self._id_of(activity)
            if said:
                self.size += self._streams.setdefault(self._latest, _Stream()).add(activity)

    def _id_of(self, chunk: Activity) -> str:
        if named := text(stream_info(chunk, "streamId")):
            return named
        # The first chunk names no stream. Its own id becomes the stream's.
        is_first = (number(stream_info(chunk, "streamSequence")) or 1) <= 1
        return text(chunk.get("id")) if is_first else self._latest

    def has_ended(self, activity: Activity) -> bool:
        """Whether an activity belongs to a stream whose end has already come."""
        return (text(stream_info(activity, "streamId")) or text(activity.get("id"))) in self._ended

    def withdrawn(self) -> list[str]:
        """The streamed texts that no message repeats."""
        return self._not_repeated(list(self._streams.values()))

    def unfinished(self) -> list[str]:
        """The streamed texts that no message repeats, and whose stream has not ended."""
        # Chunks that carry no id at all are ended by any final activity.
        ended = self._ended | {""} if self._ended else self._ended
        return self._not_repeated([stream for key, stream in self._streams.items() if key not in ended])

    def fault(self) -> Fault | None:
        """The fault of a turn that ends while a stream is unfinished."""
        if unfinished := self.unfinished():
            said = unfinished[0]
            message = f"The agent's reply was cut short: it streamed {quote(said, 80)} and no final message."
            return Fault(cause=Cause.AGENT, message=message, code=UNFINISHED_STREAM)
        return None

    def _not_repeated(self, streams: Sequence[_Stream]) -> list[str]:
        texts = filter(None, (stream.text() for stream in streams))
        return [said for said in texts if not any(said in message for message in self._messages)]
