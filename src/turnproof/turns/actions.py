"""What a user can do in a turn: ask, attach files, press, submit, or send an event.

A `Turn` spells its action in optional fields, as a file does. `action_of` makes them one member of the closed
union `Action`. Code that sends an action matches on it and ends in `assert_never`, so mypy names every place
that a new kind is missing from. Each kind also declares the feature that it needs of an agent, its title in
the editor and its columns in a table. The refusal before a run, the editor, the JSON Schema and the table
reader and writer are all built from those.

To add a kind:

1. In `model/testset.py`, give `Turn` its field. Name it in `ACTION_FIELDS`, the validator and `said`.
2. Here, add its class to `Action`, its case to `action_of`, and its name to `Feature`.
3. Run mypy, and handle it in each agent kind that is named. Those that can send it list it in `features`.
4. Give it a sample in `tests/turns/test_every_field.py`, which tries every agent kind and file format.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, get_args

from turnproof.model.attachments import Attachment
from turnproof.model.testset import Turn

Feature = Literal["greet", "variables", "submit", "event", "attach", "profile"]
"""What an agent may be able to honour beyond a question."""


class ActionColumn(NamedTuple):
    """A column of a set's table that holds a part of an action."""

    role: str
    """The name by which the table reader knows it."""
    title: str
    field: str
    """The field of `Turn` that it fills."""
    hint: str = ""
    part: str | None = None
    """The key within that field, where the field has several columns."""
    holds: Literal["text", "data", "pairs", "checks", "number"] = "text"
    """What its cells hold. Data is JSON."""

    def value_in(self, turn: Turn) -> Any:
        """What a turn has for this column, or None."""
        value = getattr(turn, self.field)
        return getattr(value, self.part) if self.part and value is not None else value


class ActionKind:
    """What every kind of action declares."""

    title: ClassVar[str]
    """Completes "The user", in the editor."""
    fields: ClassVar[tuple[str, ...]]
    """The fields of `Turn` that spell it. The first is required, and names the kind."""
    feature: ClassVar[Feature | None]
    """What an agent must declare to be sent it. None if every agent can be."""
    columns: ClassVar[tuple[ActionColumn, ...]]


@dataclass
class Ask(ActionKind):
    """Types a message."""

    text: str

    title = "Asks"
    fields = ("ask",)
    feature = None
    columns = (ActionColumn("question", "Question", "ask"),)


@dataclass
class Attach(ActionKind):
    """Sends files, with a message or alone."""

    files: list[Attachment]
    text: str | None

    title = "Sends files"
    fields = ("attach", "ask")
    feature = "attach"
    columns = (
        ActionColumn(
            "attach",
            "Attach",
            "attach",
            "Files to send, one a line. Attach a file once in the editor, export, and copy its cell. "
            "On the command line, a path from this file's folder will do.",
        ),
    )


@dataclass
class Press(ActionKind):
    """Presses a button. `agents/buttons.py` turns it into an ask or a submit before it is sent."""

    button: str
    which: str | None
    inputs: dict[str, Any] | None

    title = "Presses a button"
    fields = ("press", "which", "submit")
    feature = None
    columns = (
        ActionColumn("press", "Press", "press", "The title of a button to press, in place of a question."),
        ActionColumn(
            "which",
            "Which button",
            "which",
            "If several have that title: a text shown with it, or its place from 1.",
        ),
    )


@dataclass
class Submit(ActionKind):
    """Submits a card's data."""

    data: dict[str, Any]

    title = "Submits a card"
    fields = ("submit",)
    feature = "submit"
    columns = (
        ActionColumn(
            "submit",
            "Submit",
            "submit",
            'The data that a card submits, such as {"action": "Allow"}.',
            holds="data",
        ),
    )


@dataclass
class SendEvent(ActionKind):
    """Sends an event, as a host page does."""

    name: str
    value: Any

    title = "Sends an event"
    fields = ("event",)
    feature = "event"
    columns = (
        ActionColumn(
            "event", "Event", "event", "The name of an event to send, in place of a question.", part="name"
        ),
        ActionColumn("event_value", "Event value", "event", part="value", holds="data"),
    )


class Simulate(ActionKind):
    """A simulated user, who does several of the above. No agent is sent this, so it is no `Action`."""

    title = "Is simulated"
    fields = ("simulate",)
    feature = None
    columns = (
        ActionColumn(
            "simulated_facts",
            "Simulated facts",
            "simulate",
            "In place of a question: what a simulated user knows. One a line, such as:\nfirst day: 1 March",
            "facts",
            "pairs",
        ),
        ActionColumn(
            "simulate_until",
            "Simulate until",
            "simulate",
            "The checks that end the simulated turn, such as:\ntools: BookLeave",
            "until",
            "checks",
        ),
        ActionColumn(
            "simulated_goal", "Simulated goal", "simulate", "What that user wants. Needs a judge.", "goal"
        ),
        ActionColumn(
            "simulated_persona",
            "Simulated persona",
            "simulate",
            "How that user writes. Needs a judge.",
            "persona",
        ),
        ActionColumn(
            "max_turns",
            "Max turns",
            "simulate",
            "How many messages that user may send.",
            "max_turns",
            "number",
        ),
    )


Action = Ask | Attach | Press | Submit | SendEvent

ACTION_KINDS: dict[str, type[ActionKind]] = {kind.fields[0]: kind for kind in (*get_args(Action), Simulate)}
ACTION_COLUMNS = tuple(column for kind in ACTION_KINDS.values() for column in kind.columns)


def action_of(turn: Turn) -> Action:
    """What the user does in a turn."""
    if turn.attach:
        return Attach(turn.attach, turn.ask)
    if turn.ask is not None:
        return Ask(turn.ask)
    if turn.press is not None:
        return Press(turn.press, turn.which, turn.submit)
    if turn.submit is not None:
        return Submit(turn.submit)
    if turn.event is not None:
        return SendEvent(turn.event.name, turn.event.value)
    raise NotImplementedError(f"No kind of action is spelled {turn.action_fields()}.")


def features_needed(turn: Turn) -> list[Feature]:
    """What an agent must be able to honour for all of a turn to reach it."""
    needed: list[Feature] = []
    if turn.greet:
        needed.append("greet")
    if turn.variables:
        needed.append("variables")
    if turn.simulate:  # it uses only what the agent offers
        return needed
    action = action_of(turn)
    if action.feature:
        needed.append(action.feature)
    if isinstance(action, Press) and action.inputs is not None:
        needed.append("submit")
    return needed
