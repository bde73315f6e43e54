"""Checks on attachments and suggested actions."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from turnproof.checks.base import CheckGroup, CheckTraits, Gap, MessageCheck, Sought, Subject, sought
from turnproof.checks.forbidden import was_sent
from turnproof.checks.json_match import Matcher, compact
from turnproof.checks.wanted import is_in, shows
from turnproof.model.advice import advise, joined
from turnproof.model.base import Json, Texts
from turnproof.model.conversation import Message
from turnproof.model.grades import Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.reading.characters import comparable
from turnproof.model.reading.messages import Reading, shown
from turnproof.model.text import count, quote, shorten


def _parsed(value: Any) -> Any:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the card is not valid JSON: {error}") from None
    if value is not None and not (value and isinstance(value, dict | list)):
        raise ValueError("give a card, an attachment or a list of them")
    return value


Cards = Annotated[Json, BeforeValidator(_parsed)]
_Finding = tuple[bool, str]


def _in_shape_of(expected: Any, attachment: dict[str, Any]) -> Any:
    """The attachment, or its card alone where a bare card is expected."""
    wrapped = isinstance(expected, dict) and not {"content", "contentType", "contentUrl"}.isdisjoint(expected)
    return attachment if wrapped else attachment.get("content", attachment)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict):
        yield from _texts(list(data.values()))
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item)


class Attachments(MessageCheck):
    """The reply has attachments, such as Adaptive Cards, and they are as described."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        form=FormHints(labels={"subset": "Card to find"}),
        reads=("messages", "unplaced"),
        may_read_expected=False,
    )
    main = "subset"

    subset: Cards = Field(None, description="A card or attachment whose every part must be there.")
    equals: Cards = Field(None, description="The whole list of attachments, or the only card.")
    not_equals: Cards = None
    contains: str | None = Field(None, min_length=1, description="A text in the attachments' JSON.")
    not_contains: str | None = Field(None, min_length=1)
    ignore: Texts = Field([], description="Paths to leave out of a comparison, such as body[*].id.")

    @classmethod
    def options_from(cls, value: Any) -> dict[str, Any]:
        is_card = isinstance(value, dict) and not {
            "type",
            "body",
            "actions",
            "content",
            "contentType",
        }.isdisjoint(value)
        return {"subset": value} if is_card else super().options_from(value)

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.not_contains)

    def looks_for(self) -> Sought:
        # Even its negative options need an attachment to be there.
        return "both" if self.not_equals or self.not_contains else "presence"

    def reads_gap(self, gap: Gap) -> bool:
        # A turn that stops at a consent card is in doubt, and this is the check that tests the card.
        return gap == Gap.DOUBT

    def grade(self, subject: Subject) -> Verdict:
        readings = []
        for group in self.groups(subject):
            readings.append([item for message in group for item in message.attachments])
        wanted = self.model_dump(exclude_defaults=True, exclude={"message", "ignore"})
        expected = shorten(compact(wanted), 2000) if wanted else "an attachment"
        readings = [attachments for attachments in readings if attachments]
        if not readings:
            return Verdict.of(False, "The reply has no attachments.", expected=expected)
        findings = [self._find(option, value, readings) for option, value in wanted.items()]
        broken = [reason for holds, reason in findings if not holds]
        reasons = (
            broken
            or [reason for _, reason in findings]
            or [f"The reply has {count(len(readings[0]), 'attachment')}."]
        )
        return Verdict.of(not broken, " ".join(reasons), expected=expected)

    def _find(self, option: str, value: Any, readings: Sequence[list[dict[str, Any]]]) -> _Finding:
        look = {
            "subset": self._subset,
            "equals": self._equal,
            "not_equals": self._equal,
            "contains": self._contain,
            "not_contains": self._send,
        }[option]
        if option == "not_contains":
            readings = [[item for attachments in readings for item in attachments]]
        findings = [look(value, attachments) for attachments in readings]
        holds, reason = max(findings, key=lambda finding: finding[0])
        return holds != option.startswith("not_"), reason

    def _equal(self, expected: Any, attachments: list[dict[str, Any]]) -> _Finding:
        items = expected if isinstance(expected, list) else [expected]
        actual = [_in_shape_of(items[0], attachment) for attachment in attachments]
        pair = (items, actual) if isinstance(expected, list) or len(actual) > 1 else (expected, actual[0])
        if difference := Matcher(subset=False, ignore=self.ignore).difference(*pair):
            return False, f"The attachments differ {difference}."
        return True, f"The attachments equal {shorten(compact(expected), 120)}."

    def _subset(self, expected: Any, attachments: list[dict[str, Any]]) -> _Finding:
        matcher = Matcher(subset=True, ignore=self.ignore)
        items = expected if isinstance(expected, list) else [expected]
        for item in items:
            found = [matcher.difference(item, _in_shape_of(item, attachment)) for attachment in attachments]
            if all(found):
                return False, f"The attachment differs {max(filter(None, found), key=lambda d: len(d.path))}."
        return True, f"The attachments include {shorten(compact(expected), 120)}."

    def _contain(self, wanted: str, attachments: list[dict[str, Any]]) -> _Finding:
        # JSON escapes quotes and line breaks, so each text is searched by itself too.
        reading = Reading([Message(attachments=attachments), *(Message(text=t) for t in _texts(attachments))])
        found = shows(reading, wanted, ignore_case=False) or is_in(compact(attachments), wanted)
        return _containing(found, wanted)

    def _send(self, forbidden: str, attachments: list[dict[str, Any]]) -> _Finding:
        found = was_sent(Reading([Message(attachments=attachments)]), forbidden) or was_sent(
            Reading([Message(text=compact(attachments))]), forbidden, match_case=True
        )
        return _containing(found, forbidden)


def _containing(found: bool, text: str) -> _Finding:
    return found, f"The attachments {'contain' if found else 'do not contain'} {quote(text)}."


def _label(title: str) -> str:
    return comparable(shown(title) or title).casefold().strip()


class SuggestedActions(MessageCheck):
    """The reply offers suggested actions with these titles, in any letter case."""

    traits = CheckTraits(group=CheckGroup.ACTIONS, reads=("messages", "unplaced"), may_read_expected=False)
    main = "all"

    all: Texts = Field([], description="Each of these is offered.")
    any: Texts = Field([], description="At least one of these is offered.")
    none: Texts = Field([], description="None of these is offered.")
    exactly: Texts | None = Field(None, description="These are offered, in this order, and no others.")

    @model_validator(mode="after")
    def _is_not_ambiguous(self) -> Self:
        if "all" in self.model_fields_set and not (
            self.all or self.any or self.none or self.exactly is not None
        ):
            advice = advise(
                "To expect no suggested actions, give an empty list under `exactly`", command="{exactly: []}"
            )
            raise ValueError(joined("the list is empty.", advice))
        return self

    def looks_for(self) -> Sought:
        if self.exactly is not None:
            return "both"
        return sought(wants=self.all or self.any, forbids=self.none)

    def grade(self, subject: Subject) -> Verdict:
        messages = [message for group in self.groups(subject) for message in group]
        titles = [action.title for message in messages for action in message.suggested_actions]
        offered = [_label(title) for title in titles]
        faults = [f"{quote(title)} is missing" for title in self.all if _label(title) not in offered]
        faults += [f"{quote(title)} must not be offered" for title in self.none if _label(title) in offered]
        if self.any and set(offered).isdisjoint(map(_label, self.any)):
            faults.append(f"none of {', '.join(map(quote, self.any))} is there")
        if self.exactly is not None and offered != [_label(title) for title in self.exactly]:
            faults.append(f"expected exactly {', '.join(map(quote, self.exactly)) or 'none'}")
        wanted = self.model_dump(exclude_defaults=True, exclude={"message"})
        reason = (
            "; ".join([f"Offered: {', '.join(map(quote, titles)) or 'no suggested actions'}", *faults]) + "."
        )
        expected = "; ".join(f"{mode}: {', '.join(group)}" for mode, group in wanted.items()) or "any"
        passed = not faults and bool(wanted or titles)
        return Verdict.of(passed, reason, expected=expected)
