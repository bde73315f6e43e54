"""The checks on sources: those that a reply cites, and those that the agent retrieved.

A source is named by a part of its title or address. One that was reported with neither could be any source,
so it leaves a check undecided where it could have changed the verdict.
"""

from collections.abc import Iterable, Sequence
from typing import Self
from urllib.parse import unquote

import regex
from pydantic import Field, model_validator

from turnproof.checks.base import Check, CheckGroup, CheckTraits, Sought, Subject, WantedSource, sought
from turnproof.checks.naming import quoted
from turnproof.checks.traces import unobserved
from turnproof.model.base import Texts
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Citation
from turnproof.model.figures import SOURCE_FOUND
from turnproof.model.grades import Status, Verdict
from turnproof.model.plugins import FormHints
from turnproof.model.text import count, plain, quote

_SEPARATORS = str.maketrans("-_+", "   ")


class Citations(Check):
    """The reply cites a source, or each of the given ones, and none that is forbidden."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        reads=("citations", "cited_knowledge_sources"),
        may_read_expected=False,
        form=FormHints(common=("source", "none")),
    )
    main = "source"

    source: Texts = Field(default_factory=list, description="Part of a source's title or address.")
    none: Texts = Field(default_factory=list, description="No cited title or address may have one of these.")

    @model_validator(mode="after")
    def _has_no_blank_source(self) -> Self:
        _refuse_blanks(self.source + self.none)
        return self

    def looks_for(self) -> Sought:
        return sought(wants=self.source, forbids=self.none)

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.none)

    def wanted_sources(self) -> list[WantedSource]:
        return [WantedSource(name) for name in self.source]

    def grade(self, subject: Subject) -> Verdict:
        evidence = [reply.evidence for reply in subject.replies]
        cited = [citation for each in evidence for citation in each.citations or ()]
        for each in evidence:
            if not each.is_whole("citations"):
                cited += [Citation(title=name) for name in each.cited_knowledge_sources]
        places = [place for each in cited for place in _places(each)]
        missing = [name for name in self.source if not any(_is_part_of(name, place) for place in places)]
        names = list(map(_name, cited))
        summary = f"The reply cites {count(len(cited), 'source')}"
        summary += f": {quoted(filter(None, names))}." if any(names) else "."
        expected = _expectation(quoted(self.source) if self.source else "", self.none) or "a citation"
        used = [Citation(title=name) for each in evidence for name in each.cited_knowledge_sources]
        if forbidden := _forbidden(cited + used, self.none, "cited"):
            return Verdict.of(False, f"{forbidden} {summary}", expected=expected)
        if cited and not (missing or self.none):
            return Verdict.of(True, summary, expected=expected)
        if not all(each.is_whole("citations") for each in evidence):
            return unobserved(subject, "citations", summary if cited else "")
        if not all(names):
            return _unnamed(summary, missing or self.none, expected)
        lack = f"Not cited: {quoted(missing)}. " if missing else ""
        return Verdict.of(bool(self.none) and not missing, lack + summary, expected=expected)


class Retrieved(Check):
    """The agent's search returned something, or each of the given sources, and none that is forbidden."""

    traits = CheckTraits(
        group=CheckGroup.ACTIONS,
        reads=("retrieved",),
        may_read_expected=False,
        form=FormHints(common=("includes", "top", "none"), labels={"top": "Among the first"}),
    )
    main = "includes"

    includes: Texts = Field(default_factory=list, description="Part of a source's title or address.")
    top: int | None = Field(None, ge=1, description="Read only so many of the best results of each search.")
    none: Texts = Field(default_factory=list, description="No title or address may have one of these.")

    @model_validator(mode="after")
    def _has_no_blank_source(self) -> Self:
        _refuse_blanks(self.includes + self.none)
        return self

    def looks_for(self) -> Sought:
        return sought(wants=self.includes, forbids=self.none)

    def found_forbidden(self, failure: Verdict) -> bool:
        return bool(self.none)

    def wanted_sources(self) -> list[WantedSource]:
        return [WantedSource(name, self.top) for name in self.includes]

    def grade(self, subject: Subject) -> Verdict:
        ranked = [pair for reply in subject.replies for pair in reply.evidence.ranked()]
        results = [result for rank, result in ranked if _is_within(rank, self.top)]
        ranks = {name: _best_rank(subject.replies, name) for name in self.includes}
        missing = [name for name, rank in ranks.items() if not _is_within(rank, self.top)]
        is_whole = all(reply.evidence.is_whole("retrieved") for reply in subject.replies)
        are_named = all(map(_name, results))
        summary = f"Retrieved: {quoted(_name(result) or 'no name' for _, result in ranked)}."
        wanted = quoted(self.includes) + (f" in the top {self.top}" if self.top else "") if ranks else ""
        expected = _expectation(wanted, self.none) or "a retrieved source"

        forbidden = _forbidden(results, self.none, "retrieved")
        rests_on_absence = missing or self.none or not results
        if rests_on_absence and not forbidden:
            if not is_whole:
                return unobserved(subject, "retrieved", summary if ranked else "")
            if not are_named:
                return _unnamed(summary, missing or self.none, expected)
        # The ranks of what is missing are known only if every result was seen and has a name.
        if missing and not (is_whole and are_named):
            ranks = {}
        sentences = [forbidden, *(self._finding(name, rank) for name, rank in ranks.items()), summary]
        passed = not (forbidden or missing) and bool(results or self.none)
        figures = {SOURCE_FOUND.name: 100 * (1 - len(missing) / len(ranks))} if ranks else {}
        return Verdict.of(passed, " ".join(filter(None, sentences)), expected=expected, figures=figures)

    def _finding(self, name: str, rank: int | None) -> str:
        if rank is None:
            return f"{quote(name, 80)} was not retrieved."
        outside = "" if _is_within(rank, self.top) else f", outside the top {self.top}"
        return f"{quote(name, 80)} was retrieved at rank {rank}{outside}."


def note_on_retrieval(replies: Sequence[Reply], wanted: Iterable[WantedSource]) -> str:
    """For an answer that failed: whether the search or the writing is to blame. Empty if that is unknown."""
    evidence = [reply.evidence for reply in replies]
    found = {}
    for name, top in wanted:
        rank = _best_rank(replies, name)
        if _is_within(rank, top):
            found[name] = rank
        elif rank:
            return f"Its source {quote(name, 80)} was retrieved only at rank {rank}, so look at the search."
        elif all(each.is_whole("retrieved") and all(map(_name, each.retrieved or ())) for each in evidence):
            return f"Its source {quote(name, 80)} was not retrieved at all, so look at the search."
        else:
            return ""
    places = " and ".join(f"{quote(name, 80)} was retrieved at rank {rank}" for name, rank in found.items())
    return f"Its source {places}, so look at how the answer was written." if found else ""


def _best_rank(replies: Sequence[Reply], name: str) -> int | None:
    ranked = (pair for reply in replies for pair in reply.evidence.ranked())
    return min((rank for rank, result in ranked if _goes_by(result, name)), default=None)


def _is_within(rank: int | None, top: int | None) -> bool:
    return rank is not None and (top is None or rank <= top)


def _refuse_blanks(names: Iterable[str]) -> None:
    if not all(name.translate(_SEPARATORS).strip() for name in names):
        raise ValueError("a source is blank. Give part of its title or address")


def _expectation(wanted: str, none: Sequence[str]) -> str:
    return "; ".join(filter(None, (wanted, f"none of {quoted(none)}" if none else "")))


def _forbidden(sources: Sequence[Citation], none: Sequence[str], verb: str) -> str:
    """A sentence on the first forbidden source, if there is one."""
    for source in sources:
        for name in none:
            if _goes_by(source, name):
                return f"Forbidden: {quote(name, 80)} is in the {verb} source {_in_full(source)}."
    return ""


def _unnamed(summary: str, names: Sequence[str], expected: str) -> Verdict:
    reason = f"{summary} The record does not name them all, so {quoted(names)} may be among them."
    return Verdict(status=Status.UNKNOWN, reason=reason, expected=expected)


def _places(source: Citation) -> list[str]:
    return [place for place in (source.title, source.url, source.link) if place]


def _name(source: Citation) -> str:
    return source.title or source.url or ""


def _in_full(source: Citation) -> str:
    return " at ".join(quote(place, 120) for place in _places(source))


def _goes_by(source: Citation, name: str) -> bool:
    """Whether its title or address has the name, even as a file spells it: `leave-policy.pdf`."""
    name = name.translate(_SEPARATORS)
    return any(_is_part_of(name, unquote(place).translate(_SEPARATORS)) for place in _places(source))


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
