"""JUnit XML, as CI servers read it: a test case for each case."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from xml.etree.ElementTree import Element, SubElement, tostring

from turnproof.formats.reports.findings import NOTHING_COUNTS, Finding, as_text, findings
from turnproof.formats.run_json import RunReport
from turnproof.model.causes import SharedCause, titles_by_position
from turnproof.model.comparison import Change, Comparison
from turnproof.model.figures import FigureSummary, declared
from turnproof.model.gates import baseline_objections, verdict_of
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.model.statistics import WRONG
from turnproof.model.testset import Case
from turnproof.model.text import shorten

# A case that got no verdict must not look green, so pending, unknown and skipped are errors.
_ELEMENTS = {
    Status.FAILED: "failure",
    Status.ERROR: "error",
    Status.PENDING: "error",
    Status.UNKNOWN: "error",
    Status.SKIPPED: "error",
    Status.INVALID: "skipped",
}
_OPENING, _CLOSING = b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n', b"</testsuites>\n"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(report: RunReport) -> Iterator[bytes]:
    """A run. A failure holds the question, expected, actual and reason."""
    run, summary = report.run, report.summary
    unstable = {place.after for place in report.comparison.places["unstable"]} if report.comparison else set()
    excused = unstable.union(run.settings.outside_gates)
    counts = dict.fromkeys(("failure", "error", "skipped"), 0)
    for status, tag in _ELEMENTS.items():
        counts[tag] += getattr(summary, status)
    for outline in report.outlines() if excused else ():
        if outline.status in _ELEMENTS and outline.position // run.settings.repeat in excused:
            counts[_ELEMENTS[outline.status]] -= 1
            counts["skipped"] += 1
    names, causes = _Names(), report.causes()
    titles = titles_by_position(causes)
    cases = (
        _result_element(
            run,
            result,
            names,
            titles.get(result.position),
            is_excused=result.position // run.settings.repeat in excused,
        )
        for result in report.results()
    )
    return _suite(run, summary.total, counts, cases, summary.overruled, report.unmet, summary.figures, causes)


def write_several(reports: Iterable[RunReport]) -> Iterator[bytes]:
    """Some runs as one file, with a suite for each."""
    yield _OPENING
    for report in reports:
        yield from (chunk for chunk in write(report) if chunk not in (_OPENING, _CLOSING))
    yield _CLOSING


def write_comparison(
    comparison: Comparison, _base: RunReport | None, later: RunReport | None
) -> Iterator[bytes]:
    """A comparison as the baseline gate sees it: a case that failed before too is not a failure."""
    run, names = comparison.later.run, _Names()
    faults = _faults(comparison)
    why = {}
    if later:
        why = {result.position: findings(result) for result in later.at(list(faults))}
    cases = comparison.later.standings(range(run.cases)).values()

    def elements() -> Iterator[Element]:
        for standing in cases:
            position, status = standing.worst.position, standing.worst.status
            element = Element("testcase", name=names.unique(standing.worst.name), classname=run.set_name)
            if position in faults:
                tag, message = faults[position]
                _add_fault(element, tag, status, message, why.get(position))
            yield element

    failures = sum(tag == "failure" for tag, _ in faults.values())
    counts = {"failure": failures, "error": len(faults) - failures, "skipped": 0}
    overruled = comparison.later.summary.overruled
    return _suite(
        run,
        len(cases),
        counts,
        elements(),
        overruled,
        baseline_objections(comparison),
        comparison.later.summary.figures,
        comparison.causes,
    )


def _faults(comparison: Comparison) -> dict[int, tuple[str, str]]:
    """The element and the message of each case that the gate objects to, by its worst result's position."""
    base, faults = comparison.base.run.id, {}
    for tag, changes in (("failure", comparison.regressed), ("error", comparison.undecided)):
        for change in changes:
            faults[change.after.worst.position] = tag, _before_and_after(change, base)
    for pair in comparison.pairs(comparison.new_failures):
        if case := pair.after:
            tag = "failure" if case.worst.status in WRONG else "error"
            faults[case.worst.position] = tag, f"Run {base} has no verdict on this case, so it has to pass."
    return faults


def _before_and_after(change: Change, base: str) -> str:
    before, after = change
    if before.repeats == 1:
        return f"Passed in run {base}; now {after.outcome}."
    return f"Passed {before.outcome} in run {base}; now {after.outcome}."


class _Names:
    """Gives each test case a unique name. CI servers merge equal names, which could hide a failure."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def unique(self, title: str) -> str:
        name = shorten(title, 200)
        self._seen[name] = occurrence = self._seen.get(name, 0) + 1
        return name if occurrence == 1 else f"{name} [{occurrence}]"


def _result_element(
    run: Run, result: Result, names: _Names, cause: str | None, *, is_excused: bool
) -> Element:
    seconds = f"{sum(result.latencies) / 1000:.3f}"
    variant = result.case.variant  # CI servers group test cases by their class
    group = f"{run.set_name}.{variant.title}" if variant else run.set_name
    element = Element("testcase", name=names.unique(result.case.title), classname=group, time=seconds)
    status = result.status
    if is_excused and status != Status.PASSED:
        _add_fault(element, "skipped", status, _excuse(result.case), findings(result))
    elif tag := _ELEMENTS.get(status):
        deciding = result.deciding_grade
        _add_fault(element, tag, status, deciding.reason if deciding else NOTHING_COUNTS, findings(result))
    if cause:
        SubElement(element, "system-out").text = f"Cause: {cause}"
    return element


def _excuse(case: Case) -> str:
    """Why the gate does not mind that a case did not pass."""
    if case.skip:
        return f"Skipped: {case.skip}"
    return f"Known issue: {case.known_issue}" if case.known_issue else "Unstable: another attempt passed."


def _add_fault(case: Element, tag: str, status: Status, message: str, found: list[Finding] | None) -> None:
    fault = SubElement(case, tag, message=shorten(message, 500), type=status.value)
    fault.text = None if found is None else as_text(found)


def _suite(
    run: Run,
    tests: int,
    counts: dict[str, int],
    cases: Iterable[Element],
    overruled: int,
    unmet: Sequence[str],
    figures: Mapping[str, FigureSummary],
    causes: Sequence[SharedCause],
) -> Iterator[bytes]:
    if unmet and not (counts["failure"] or counts["error"]):
        # No single case is to blame, and the report must not look green all the same.
        gate = Element("testcase", name="Turnproof gate", classname=run.set_name)
        _add_fault(gate, "failure", Status.FAILED, verdict_of(unmet), None)
        tests, counts, cases = tests + 1, counts | {"failure": 1}, chain(cases, [gate])
    totals = {
        "tests": tests,
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    suite = Element(
        "testsuite", {"name": run.set_name, **{key: str(number) for key, number in totals.items()}}
    )
    suite.set("time", f"{((run.finished_at or run.started_at) - run.started_at).total_seconds():.3f}")
    suite.set("timestamp", f"{run.started_at:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    for name, value in {
        "run": run.id,
        "agent": run.agent or "",
        "status": run.status,
        "overruled": overruled,
    }.items():
        SubElement(properties, "property", name=name, value=str(value))
    for number, cause in enumerate(causes, 1):
        value = f"{len(cause.positions)}: {cause.title}"
        SubElement(properties, "property", name=f"cause.{number}", value=value)
    for figure, measured in declared(figures):
        for statistic in figure.statistics:
            SubElement(
                properties,
                "property",
                name=f"{figure.name}.{statistic}",
                value=str(getattr(measured, statistic)),
            )
    yield _OPENING
    yield _encoded(suite).removesuffix(b"</testsuite>\n") + b"\n"
    yield from map(_encoded, cases)
    yield b"</testsuite>\n"
    yield _CLOSING


def _encoded(element: Element) -> bytes:
    return _NOT_XML.sub("\ufffd", tostring(element, encoding="unicode")).encode() + b"\n"
