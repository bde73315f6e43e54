"""A run or a comparison as one HTML file that needs nothing else, from the templates of the app's pages."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from markupsafe import Markup

from turnproof.formats.reports.decisions import retry_summary, set_aside
from turnproof.formats.reports.templating import environment
from turnproof.formats.reports.trend import trend_of
from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Comparison
from turnproof.model.grades import Status
from turnproof.model.run import Result

MOST_IN_FULL = 1000
"""Further cases get a line each, or no browser could open the file."""
MOST_GROUPS = 100
_MOST_OPENED = 5


class _Style(NamedTuple):
    text: Markup
    digest: str

    @classmethod
    def read(cls) -> _Style:
        folder = files("turnproof.formats") / "static"
        names = ("base.css", "chat.css", "results.css")
        text = "".join((folder / name).read_text(encoding="utf-8") for name in names)
        return cls(Markup(text), f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}")


def document(title: str, macros: Any, body: Iterable[str]) -> Iterator[bytes]:
    """A whole file around a body. `macros` are those of report.html."""
    yield macros.opening(title, _Style.read()).lstrip().encode()
    yield from (piece.encode() for piece in body)
    yield macros.closing().encode()


def write(report: RunReport) -> Iterator[bytes]:
    """The run's figures, then its cases by status, failures first."""
    macros = environment().get_template("report.html").module
    return document(report.run.name, macros, _run_body(report, macros))


def _run_body(report: RunReport, macros: Any) -> Iterator[str]:
    yield macros.run_head(report.run, report.summary, report.causes())
    yield macros.decisions(report, set_aside(report), retry_summary(report.run), trend_of(report.history()))
    if report.comparison:
        yield from _comparison_body(report.comparison, report.baseline, report, macros, is_whole_report=False)
        yield macros.heading("Every case")
    yield macros.case_groups(*report.groups(worst=MOST_GROUPS))
    by_status: defaultdict[Status, list[int]] = defaultdict(list)
    for outline in report.outlines():
        by_status[outline.status].append(outline.position)
    listed = 0
    for status in filter(by_status.get, Status):
        positions = by_status[status]
        yield macros.group_opening(status, len(positions), max(0, MOST_IN_FULL - listed), report.summary.unit)
        for result in report.at(positions):
            listed += 1
            opened = listed <= _MOST_OPENED and status != Status.PASSED
            yield macros.whole_case(result, opened) if listed <= MOST_IN_FULL else macros.brief_case(result)
        yield macros.group_closing()


def write_comparison(
    comparison: Comparison, base_report: RunReport | None = None, later_report: RunReport | None = None
) -> Iterator[bytes]:
    """What changed. A run without a report, such as a baseline from a file, shows statuses but no replies."""
    macros = environment().get_template("report.html").module
    body = _comparison_body(comparison, base_report, later_report, macros)
    return document(f"What changed in {comparison.later.run.name}", macros, body)


def _comparison_body(
    comparison: Comparison,
    base: RunReport | None,
    later: RunReport | None,
    macros: Any,
    *,
    is_whole_report: bool = True,
) -> Iterator[str]:
    pairs = comparison.pairs(comparison.each_once())
    yield macros.comparison_head(comparison, len(pairs), is_whole_report)
    in_full = pairs[:MOST_IN_FULL]
    before = _results_at(base, [pair.before.worst.position for pair in in_full if pair.before])
    after = _results_at(later, [pair.after.worst.position for pair in in_full if pair.after])
    for pair in in_full:
        yield macros.pair(
            pair,
            before.get(pair.before.worst.position) if pair.before else None,
            after.get(pair.after.worst.position) if pair.after else None,
        )
    yield from map(macros.brief_pair, pairs[MOST_IN_FULL:])


def _results_at(report: RunReport | None, positions: list[int]) -> dict[int, Result]:
    return {result.position: result for result in report.at(positions)} if report else {}
