"""Causes, and how cases fared from run to run, as lines of text."""

from collections.abc import Iterator, Sequence

from turnproof.cli.screen import bold, coloured, dim, safe
from turnproof.formats.reports.findings import case_numbers
from turnproof.model.case_history import CaseInRun, UnstableCases
from turnproof.model.causes import SharedCause
from turnproof.model.text import count, shorten

_MOST_CAUSES = 10


def cause_lines(causes: Sequence[SharedCause], total: int, what: str) -> Iterator[str]:
    """Each cause with its size, its id and its first cases. `what` says what the `total` did."""
    if not causes:
        return
    grouped = sum(len(cause.positions) for cause in causes)
    yield from ("", f"{bold('Causes')}  {dim(f'{grouped:,} of the {total:,} that {what}')}")
    width = len(f"{len(causes[0].positions):,}")
    for cause in causes[:_MOST_CAUSES]:
        where = dim(f"{case_numbers(cause.positions)}; cause {cause.id}")
        yield f"  {len(cause.positions):>{width},}  {safe(cause.title)}  {where}"
    if len(causes) > _MOST_CAUSES:
        yield dim(f"  and {len(causes) - _MOST_CAUSES:,} more; --json lists them all")


def _outcomes(history: Sequence[CaseInRun]) -> str:
    return ", ".join(
        "(edited) " * each.edited + coloured(each.status, each.outcome) for each in history[::-1]
    )


def history_lines(history: Sequence[CaseInRun]) -> Iterator[str]:
    """A case's last runs, if it has had more than one."""
    if len(history) > 1:
        yield from ("", f"{bold('Last runs')}, oldest first: {_outcomes(history)}")


def unstable_lines(found: UnstableCases) -> Iterator[str]:
    """Each unstable case with its last runs."""
    yield bold(f"{count(found.total, 'unstable case')} in the last {count(found.runs, 'run')}")
    for each in found.cases:
        yield f"  {each.history[0].position + 1}. {safe(shorten(each.case, 80))}: {_outcomes(each.history)}"
