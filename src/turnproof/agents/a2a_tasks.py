"""Builds up an A2A task from its events, in version 1.0 or 0.3.

An answer can come as a message, as artifacts, or as the message of the task's last status. Notes of progress
are kept apart from these, so that a task that only said it was working does not count as answered.
"""

from typing import Any

from turnproof.model.conversation import Message

Item = dict[str, Any]

_KINDS = {
    "task": "task",
    "message": "message",
    "status-update": "statusUpdate",
    "artifact-update": "artifactUpdate",
}
_ENDS = ("completed", "input-required", "auth-required", "rejected", "failed", "canceled")


def _plain(name: str) -> str:
    return name.lower().removeprefix("task_state_").removeprefix("role_").replace("_", "-")


def _attachment(part: Item) -> Item:
    kind = part.get("mediaType") or (part.get("metadata") or {}).get("mimeType")
    if "data" in part:
        return {"contentType": kind or "application/json", "content": part["data"]}
    file = part.get("file") or {}
    attachment = {
        "contentType": kind or file.get("mimeType") or "application/octet-stream",
        "contentUrl": part.get("url") or file.get("uri"),
        "name": part.get("filename") or file.get("name"),
    }
    return {key: value for key, value in attachment.items() if value}


def _message(parts: list[Item], between: str) -> Message:
    return Message(
        text=between.join(part["text"] for part in parts if "text" in part),
        attachments=[_attachment(part) for part in parts if "text" not in part],
    )


class A2ATask:
    """One task, which spans several turns where the agent asks for input."""

    def __init__(self, context_id: str | None = None) -> None:
        self.id: str | None = None
        self.context_id = context_id
        self.state = "submitted"
        self._artifacts: dict[str, list[Item]] = {}
        self._earlier_artifacts: dict[str, list[Item]] = {}
        self._said: dict[str, Item] = {}
        self._earlier_said: set[str] = set()
        self._closing: Item | None = None

    @property
    def ended(self) -> bool:
        """Whether it is the user's turn."""
        return self.state in _ENDS

    def next_turn(self) -> A2ATask:
        """The task that the user's next message belongs to."""
        task = A2ATask(self.context_id)
        if self.state != "input-required":
            return task
        task.id = self.id
        task._artifacts = {name: list(parts) for name, parts in self._artifacts.items()}
        task._earlier_artifacts = self._artifacts
        task._earlier_said = self._earlier_said | set(self._said)
        return task

    def apply(self, result: Item) -> str:
        """Updates the task from a call's result or a stream's event, and returns which kind that was."""
        if "kind" in result:
            kind, event = _KINDS[result["kind"]], result
        elif "status" in result:
            kind, event = "task", result
        else:
            [kind] = result.keys() & _KINDS.values()
            event = result[kind]
        self.context_id = event.get("contextId") or self.context_id
        self.id = event.get("taskId") or event.get("id") or self.id
        if kind == "message":
            self._set_status({"state": "completed", "message": event})
        elif kind == "artifactUpdate":
            self._add_artifact(event["artifact"], append=bool(event.get("append")))
        else:
            for artifact in event.get("artifacts") or []:
                self._add_artifact(artifact, append=False)
            for message in event.get("history") or []:
                self._hear(message)
            self._set_status(event["status"])
        return kind

    def _add_artifact(self, artifact: Item, *, append: bool) -> None:
        parts = self._artifacts.setdefault(artifact.get("artifactId") or "", [])
        if not append:
            parts.clear()
        parts += artifact.get("parts") or []

    def _hear(self, message: Item) -> bool:
        identity = message.get("messageId") or repr(message)
        new = _plain(message.get("role") or "agent") == "agent" and identity not in self._earlier_said
        if new:
            self._said[identity] = message
        return new

    def _set_status(self, status: Item) -> None:
        self.state = _plain(status["state"])
        message = status.get("message")
        self._closing = message if message and self._hear(message) else None

    def messages(self) -> list[Message]:
        """This turn's artifacts and closing message, or failing those its notes of progress."""
        said = [_message(message.get("parts") or [], "\n") for message in self._said.values()]
        answer = self._answer()
        if not answer:
            return said
        # The user was sent the notes too, so a check that forbids a text must search them.
        answer[-1].withdrawn = "\n".join(note.text for note in said if note not in answer)
        return answer

    def has_only_notes(self) -> bool:
        """Whether the agent sent notes of progress in this turn, and then no answer."""
        return bool(self._said) and not self._answer()

    def _answer(self) -> list[Message]:
        messages = []
        for name, parts in self._artifacts.items():
            earlier = self._earlier_artifacts.get(name, [])
            if new := parts[len(earlier) :] if parts[: len(earlier)] == earlier else parts:
                messages.append(_message(new, ""))  # a streamed artifact has a part for each few letters
        if self._closing and (closing := _message(self._closing.get("parts") or [], "\n")) not in messages:
            messages.append(closing)
        return messages
