"""Test sets: what to say to an agent, and what to check."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from turnproof.model.advice import advise
from turnproof.model.attachments import Attachment, Attachments
from turnproof.model.base import (
    MAX_CASES,
    MAX_MESSAGE_CHARACTERS,
    MAX_TURNS,
    Json,
    JsonObject,
    Model,
    Texts,
    listed,
)
from turnproof.model.gate_settings import GateSettings
from turnproof.model.simulation import Simulation
from turnproof.model.templates import Capture, Rows, Variant, Vary, refuse_early_use
from turnproof.model.text import shorten

CheckSpec = str | dict[str, Any]
"""A check as a file spells it: a bare name, or one name with its main value or its options."""

MessageText = Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS)]


def _as_reason(value: Any) -> Any:
    """People also write yes or no where a reason is due, and `skip: false` must not skip."""
    if not isinstance(value, str | bool):
        return value
    word = str(value).strip().lower()
    if word in ("", "no", "n", "false", "off", "0"):
        return None
    return "No reason given" if word in ("yes", "true") else value


Reason = Annotated[str | None, BeforeValidator(_as_reason)]


def check_name(spec: CheckSpec) -> str:
    """The name in a check's spelling."""
    return spec if isinstance(spec, str) else next(iter(spec))


class Event(Model):
    """An event activity to send."""

    name: str
    value: Json = None


ACTION_FIELDS = ("ask", "attach", "press", "which", "submit", "event", "simulate")
"""The fields of a turn that say what the user does. `turns/actions.py` gives them their meaning."""


class Turn(Model):
    """One thing that the user does, and the checks on the reply.

    Args:
        ask: A message to send. Or else give `press`, `submit`, `event` or `simulate`.
        attach: A file to send with it, or a list: a path, or a mapping with `name` and `data`.
        expected: The expected response, for the checks that compare with one.
        checks: The checks on this turn's reply.

    Example:
        >>> turn = turnproof.Turn(ask="How much leave do I get?", checks=[{"contains": "25 days"}])
    """

    name: str | None = None
    ask: MessageText | None = None
    attach: Attachments | None = Field(None, description="Files that the user sends.")
    press: str | None = Field(None, description="The title of a button or suggested action to press.")
    which: str | None = Field(
        None,
        min_length=1,
        description="Among buttons of the same title: a text that is shown with it, or its place from 1.",
    )
    submit: JsonObject | None = Field(None, description="The data that a card submits.")
    event: Event | None = None
    simulate: Simulation | None = None
    expected: MessageText | None = None
    checks: list[CheckSpec] = Field(default_factory=list)
    critical: bool = Field(True, description="Whether this turn's grades decide the case.")
    greet: bool = Field(False, description="Send startConversation first, and await the greeting.")
    variables: JsonObject = Field(default_factory=dict, description="Variables to set first.")
    wait: float | None = Field(None, gt=0, description="Seconds to wait for this reply, if it is a slow one.")

    capture: Capture = Field(
        default_factory=dict,
        description="A name and a regular expression. What it finds in the reply is {{name}} from then on.",
    )
    wordings: Annotated[list[MessageText], BeforeValidator(listed)] = Field(
        default_factory=list, description="Other ways to ask it. Each is run with the same checks."
    )
    vary: Vary | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.attach == []:
            self.attach = None
        is_message = self.ask is not None or self.attach is not None
        given = is_message + (self.press is not None) + (self.event is not None) + (self.simulate is not None)
        # A press may come with the values of the card's inputs.
        if self.attach and (given > 1 or self.submit is not None):
            raise ValueError(advise("`attach` goes with `ask` or alone. Give the files a turn of their own"))
        if self.simulate and is_message:
            raise ValueError(advise("`simulate` is a turn of its own. Put `ask` in the turn before it"))
        if given + (self.submit is not None and self.press is None) != 1:
            raise ValueError(
                advise("a turn needs exactly one of `ask`, `press`, `submit`, `event` and `simulate`")
            )
        if self.which is not None and self.press is None:
            raise ValueError(advise("`which` chooses among buttons of one title. Give that title as `press`"))
        if self.ask is not None and not self.ask.strip():
            raise ValueError("the question is empty. Write what the user says")
        if (self.wordings or self.vary) and self.ask is None:
            raise ValueError(advise("`wordings` and `vary` reword a question. Give the turn an `ask`"))
        if self.wordings and not all(map(str.strip, self.wordings)):
            raise ValueError("a wording is empty. Write what the user says, or remove it")
        return self

    @property
    def all_checks(self) -> list[CheckSpec]:
        """Its checks, after those that end it if it is simulated."""
        return [*self.simulate.end_checks, *self.checks] if self.simulate else self.checks

    @property
    def paraphrases(self) -> list[str]:
        """Those of its `vary` that have been written, and for the question as it is now."""
        if self.vary is None or self.vary.written_for not in (None, self.ask):
            return []
        return self.vary.written[: self.vary.paraphrases]

    @property
    def lacks_paraphrases(self) -> bool:
        """Whether a judge has yet to write some."""
        return self.vary is not None and len(self.paraphrases) < self.vary.paraphrases

    def action_fields(self) -> dict[str, Any]:
        """What the user does, spelled as in a set's file, such as `{"ask": "Hello"}`."""
        if self.ask is not None and self.attach is None:  # most turns, and far quicker
            return {"ask": self.ask}
        return self.model_dump(include=set(ACTION_FIELDS), exclude_defaults=True)

    def with_action(self, action_fields: dict[str, Any]) -> Self:
        """The same turn, in which the user does what these fields say."""
        if action_fields == self.action_fields():
            return self
        return self.model_validate(self.__dict__ | dict.fromkeys(ACTION_FIELDS) | action_fields)

    @property
    def button(self) -> str | None:
        """The button that is pressed, as text, such as "Approve (Chair for Bob)"."""
        return f"{self.press} ({self.which})" if self.which else self.press

    @property
    def said(self) -> str:
        """What the user does, as text."""
        if self.attach:
            files = f"[attach] {', '.join(file.name for file in self.attach)}"
            return f"{self.ask} {files}" if self.ask else files
        if self.ask is not None:
            return self.ask
        if self.press is not None:
            return f"[press] {self.button}"
        if self.event is not None:
            return f"[event] {self.event.name}"
        if self.simulate is not None:
            return f"[simulate] {self.simulate.summary}".strip()
        return f"[submit] {json.dumps(self.submit, ensure_ascii=False)}"


class Case(Model):
    """A conversation of one or more turns.

    Args:
        turns: What the user does, in order.
        name: What results call it. By default, its first question.
        checks: The checks on the whole conversation.
        profile: The identity to test as, in place of the set's or the run's.

    Example:
        >>> turns = [turnproof.Turn(ask="I need a laptop"), turnproof.Turn(press="Order")]
        >>> case = turnproof.Case(name="Ordering", turns=turns, checks=[{"contains": "ordered"}])
    """

    id: str | None = Field(None, max_length=64, description="Keeps the case's history when it is renamed.")
    name: str | None = None
    tags: Texts = Field(default_factory=list)
    source: str | None = Field(None, description="Where the case came from, such as a passage or a topic.")
    known_issue: Reason = Field(
        None, description="Why it is expected to fail, such as a ticket. It is run, and left out of gates."
    )
    skip: Reason = Field(None, description="Why it is not to be run. Nothing is sent for it.")
    profile: str | None = Field(
        None, description="The identity to test as, in place of the set's or the run's."
    )
    greet: bool = Field(False, description="Send startConversation first, and await the greeting.")
    variables: JsonObject = Field(default_factory=dict, description="Variables to set first.")
    turns: list[Turn] = Field(min_length=1, max_length=MAX_TURNS)
    checks: list[CheckSpec] = Field(default_factory=list, description="Checks on the whole conversation.")

    each: Rows | None = Field(
        None, description="A table. The case is run for each row, with {{column}} filled in."
    )
    variant: SkipJsonSchema[Variant | None] = Field(None, exclude_if=lambda variant: variant is None)
    """Only the cases of a run have one, so it is no part of a set's schema."""

    @model_validator(mode="after")
    def _captures_come_first(self) -> Self:
        for turn in self.turns:
            if turn.capture:
                refuse_early_use(self)
                break
        return self

    @property
    def has_variants(self) -> bool:
        """Whether it has rows or wordings, and so stands for several results."""
        return self.each is not None or any(turn.wordings or turn.vary for turn in self.turns)

    @property
    def variant_count(self) -> int:
        """How many cases it counts as: its rows, times its wordings."""
        wordings = 1
        for turn in self.turns:
            wordings += len(turn.wordings) + (turn.vary.typos + turn.vary.paraphrases if turn.vary else 0)
        return wordings * len(self.each) if isinstance(self.each, list) else wordings

    @property
    def captured_names(self) -> set[str]:
        """The names that its turns capture."""
        return {name for turn in self.turns for name in turn.capture}

    @property
    def late_values(self) -> dict[str, str]:
        """The values of its row that are filled in together with those that are captured."""
        return {name: self.variant.row.get(name, "") for name in self.variant.late} if self.variant else {}

    @property
    def written_id(self) -> str | None:
        """The id of the case in its set, which all its rows and wordings share."""
        return self.variant.case_id if self.variant else self.id

    @property
    def title(self) -> str:
        """Its name, or else what it asks first, and as whom."""
        if self.name or not self.profile:
            return self.name or self.turns[0].said
        return f"{self.turns[0].said} (as {self.profile})"

    @property
    def label(self) -> str:
        """Its title on one short line."""
        return shorten(self.title, 80)

    def script(self) -> list[Turn]:
        """The turns as they are sent: the first carries the case's greeting and variables."""
        if not (self.greet or self.variables):
            return self.turns
        first, *rest = self.turns
        opening = {"greet": self.greet or first.greet, "variables": self.variables | first.variables}
        return [first.model_copy(update=opening), *rest]


class RubricExample(Model):
    """A reply that a person graded, to show the judge the standard."""

    ask: str
    reply: str
    grade: int = Field(ge=1, le=5)
    reason: str = ""


class Rubric(Model):
    """Five described grades, from 1 (worst) to 5 (best)."""

    description: str = ""
    grades: list[str] = Field(min_length=5, max_length=5, description="What grades 1 to 5 mean, in order.")
    examples: list[RubricExample] = Field(default_factory=list)


class TestSet(Model):
    """Cases, and the checks that all of them get.

    Args:
        name: The set's name.
        cases: Its cases.
        checks: The checks that are added to every case.

    Example:
        >>> case = turnproof.Case(turns=[turnproof.Turn(ask="Hello")])
        >>> test_set = turnproof.TestSet(name="Greetings", cases=[case], checks=["not_empty"])
        >>> turnproof.run(test_set, lambda ask: "Hi").summary.passed
        1
    """

    __test__: ClassVar[bool] = False  # pytest would collect it by its name

    name: str = Field(min_length=1)
    description: str | None = None
    draft: bool = Field(False, description="Generated, and not yet reviewed by a person.")
    profile: str | None = Field(None, description="The identity to test as.")
    gate: GateSettings | None = Field(None, description="What a run must achieve. By default, all must pass.")
    rubrics: dict[str, Rubric] = Field(default_factory=dict)
    checks: list[CheckSpec] = Field(default_factory=list, description="Checks added to every case.")
    cases: list[Case] = Field(default_factory=list, max_length=MAX_CASES)

    def identify(self) -> Self:
        """Gives every case an id of its own, in place."""
        for case, identity in zip(self.cases, case_ids(self.cases), strict=True):
            if case.id != identity:
                case.id = identity
        return self


def attached_in(cases: Iterable[Case]) -> list[Attachment]:
    """Every use of a file in some cases."""
    return [file for case in cases for turn in case.turns for file in turn.attach or ()]


def natural_id(case: Case) -> str:
    """The identity that comes from a case's name, or else from what it asks."""
    words = case.name or "\x1f".join(turn.said for turn in case.turns)
    if case.profile and not case.name:  # one question is often asked as several people
        words += f"\x1e{case.profile}"
    return blake2b(words.encode(), digest_size=8).hexdigest()


def case_ids(cases: Sequence[Case]) -> list[str]:
    """Each case's identity: the id it carries, else its natural one. Twins are told apart by occurrence."""
    first_to_carry = {case.id: index for index, case in reversed(list(enumerate(cases))) if case.id}
    taken = set(first_to_carry)
    occurrences: Counter[str] = Counter()
    identities = []
    for index, case in enumerate(cases):
        if case.id and first_to_carry[case.id] == index:
            identities.append(case.id)
            continue
        identity = stem = natural_id(case)
        while identity in taken:
            occurrences[stem] += 1
            identity = f"{stem}-{occurrences[stem] + 1}"
        taken.add(identity)
        identities.append(identity)
    return identities
