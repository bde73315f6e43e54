"""A set in Copilot Studio's import templates, which hold far less than a set does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from turnproof.formats.expanding import expanded
from turnproof.formats.tables.cells import guarded
from turnproof.formats.tables.output import Column, Sheet, csv_chunks
from turnproof.model.testset import Case, TestSet, check_name
from turnproof.model.text import count, quote

_QUESTIONS_A_FILE = 100
_CONVERSATIONS_A_FILE = 20
_TURNS = 6
_CHARACTERS = 1000


@dataclass(frozen=True, slots=True)
class Templates:
    """The files for one set."""

    files: dict[str, bytes]
    """By what each adds to the file's name: nothing, `-2`, `-conversations`."""
    losses: list[str]
    """What the files do not hold."""


def fill_templates(test_set: TestSet) -> Templates:
    """Single questions and conversations apart, each split at Studio's limit."""
    kept, losses = [], []
    if any(case.has_variants for case in test_set.cases):
        losses.append("Each row and wording is written out as a case of its own.")
        test_set = expanded(test_set.identify())
    for case in test_set.cases:
        if reason := _misfit(case):
            losses.append(f"The case {quote(case.label)} is left out: {reason}.")
        else:
            kept.append(case)
    questions = [case for case in kept if len(case.turns) == 1]
    conversations = [case for case in kept if len(case.turns) > 1]
    files = {part: template(cases) for part, cases in _parts("", questions, _QUESTIONS_A_FILE)}
    for part, cases in _parts("-conversations" if questions else "", conversations, _CONVERSATIONS_A_FILE):
        files[part] = template(cases, conversations=True)
    return Templates(files, losses + list(_lost_settings(test_set, kept)))


def _misfit(case: Case) -> str | None:
    if any(turn.attach for turn in case.turns):
        return "Studio cannot attach a file"
    if any(turn.ask is None for turn in case.turns):
        return "Studio cannot press a button, submit a card or send an event"
    if case.captured_names:
        return "Studio cannot capture a value from a reply"
    if len(case.turns) > _TURNS:
        return f"Studio takes {_TURNS} turns, and it has {len(case.turns)}"
    if any(len(text or "") > _CHARACTERS for turn in case.turns for text in (turn.ask, turn.expected)):
        return f"Studio takes {_CHARACTERS:,} characters in a question or an expected response"
    return None


def _parts(stem: str, cases: list[Case], size: int) -> Iterator[tuple[str, list[Case]]]:
    for number, start in enumerate(range(0, len(cases), size), 1):
        yield f"{stem}-{number}" if len(cases) > size else stem, cases[start : start + size]


def template(cases: Sequence[Case], *, conversations: bool = False) -> bytes:
    """One file, under the exact header that Studio asks for."""
    titles = (
        ("conversationNumber", "question", "response") if conversations else ("question", "expectedResponse")
    )
    rows = [[str(n), turn.ask, turn.expected] for n, case in enumerate(cases, 1) for turn in case.turns]
    return b"".join(csv_chunks(Sheet("", [*map(Column, titles)], [row[-len(titles) :] for row in rows])))


def _lost_settings(test_set: TestSet, cases: list[Case]) -> Iterator[str]:
    checks: Counter[str] = Counter()
    settings: Counter[str] = Counter()
    altered = 0
    for case in cases:
        specs = (*test_set.checks, *case.checks, *(spec for turn in case.turns for spec in turn.checks))
        checks.update(dict.fromkeys(map(check_name, specs), 1))
        names = {name for part in (case, *case.turns) for name in part.model_dump(exclude_defaults=True)}
        settings.update(sorted(names - {"id", "variant", "turns", "ask", "expected", "checks"}))
        altered += any(text and guarded(text) != text for t in case.turns for text in (t.ask, t.expected))
    if checks:
        yield f"The templates hold no checks. Choose their methods in Studio: {_listing(checks)}."
    if settings:
        yield f"The templates do not hold these settings: {_listing(settings)}."
    if of_set := test_set.model_dump(exclude_defaults=True, exclude={"name", "cases", "checks"}):
        yield f"The templates do not hold the set's {', '.join(of_set)}."
    if altered:
        yield (
            f"In {count(altered, 'case')}, a text starts with =, +, - or @. It is written with an apostrophe "
            "in front, so that Excel does not run it. Remove that in Studio."
        )


def _listing(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count(cases, 'case')})" for name, cases in counts.items())
