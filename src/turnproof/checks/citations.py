"""The check on the sources that a reply cites."""

from typing import Self
from urllib.parse import unquote

import regex
from pydantic import Field, model_validator

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Sought, Subject
from turnproof.checks.naming import quoted
from turnproof.checks.traces import unobserved
from turnproof.model.base import Texts
from turnproof.model.evidence import Citation
from turnproof.model.grades import Status, Verdict
from turnproof.model.text import count, plain


class Citations(Check):
    """The reply cites a source, or each of the given ones."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS, reads=("citations", "cited_knowledge_sources"), may_read_expected=False
    )
    main = "source"

    source: Texts = Field(default_factory=list, description="Part of a source's title or address.")

    @model_validator(mode="after")
    def _has_no_blank_source(self) -> Self:
        if not all(map(str.strip, self.source)):
            raise ValueError("a source is blank. Give part of its title or address")
        return self

    def looks_for(self) -> Sought:
        return "presence"

    def grade(self, subject: Subject) -> Verdict:
        evidence = [reply.evidence for reply in subject.replies]
        cited = [citation for each in evidence for citation in each.citations or ()]
        for each in evidence:
            if not each.is_whole("citations"):
                cited += [Citation(title=name) for name in each.cited_knowledge_sources]
        places = [place for each in cited for place in (each.title, each.url, each.link) if place]
        missing = [name for name in self.source if not any(_is_part_of(name, place) for place in places)]
        names = [each.title or each.url or "" for each in cited]
        summary = f"The reply cites {count(len(cited), 'source')}"
        summary += f": {quoted(filter(None, names))}." if any(names) else "."
        expected = quoted(self.source) if self.source else "a citation"
        if cited and not missing:
            return Verdict.of(True, summary, expected=expected)
        if not all(each.is_whole("citations") for each in evidence):
            return unobserved(subject, "citations", summary if cited else "")
        if not all(names):
            reason = f"{summary} The record does not name them all, so {quoted(missing)} may be among them."
            return Verdict(status=Status.UNKNOWN, reason=reason, expected=expected)
        lack = f"Not cited: {quoted(missing)}. " if missing else ""
        return Verdict.of(False, lack + summary, expected=expected)


def _is_part_of(name: str, place: str) -> bool:
    """Whether a title or address has it: "Policy" is in "LeavePolicy2", "paid" is not in "unpaid"."""
    name, place = (" ".join(plain(unquote(text)).split()) for text in (name, place))
    pattern = f"(?fi:{regex.escape(name)})"
    if name[:1].isdigit():
        pattern = rf"(?<!\d){pattern}"
    elif name[:1].isalpha():
        pattern = rf"(?:(?<![A-Za-z])|(?![a-z])){pattern}"
    if name[-1:].isdigit():
        pattern += r"(?!\d)"
    return regex.search(pattern, place) is not None
