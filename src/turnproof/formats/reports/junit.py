"""JUnit XML, as CI servers read it: a test case for each case."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

from turnproof.formats.reports.findings import NOTHING_COUNTS, Finding, as_text, findings
from turnproof.formats.run_json import RunReport
from turnproof.model.comparison import Comparison
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run
from turnproof.model.text import shorten

# A case that got no verdict must not look green, so pending and unknown are errors.
_ELEMENTS = {
    Status.FAILED: "failure",
    Status.ERROR: "error",
    Status.PENDING: "error",
    Status.UNKNOWN: "error",
    Status.SKIPPED: "skipped",
    Status.INVALID: "skipped",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(report: RunReport) -> Iterator[bytes]:
    """A run. A failure holds the question, expected, actual and reason."""
    summary, counts = report.summary, dict.fromkeys(("failure", "error", "skipped"), 0)
    for status, tag in _ELEMENTS.items():
        counts[tag] += getattr(summary, status)
    names = _Names()
    cases = (_result_element(report.run, result, names) for result in report.results())
    return _suite(report.run, summary.total, counts, cases, summary.overruled)


def write_comparison(
    comparison: Comparison, _base: RunReport | None, later: RunReport | None
) -> Iterator[bytes]:
    """What the baseline gate sees: only a case that passed before, and no longer does, is at fault."""
    run, names = comparison.later.run, _Names()
    faults = {change.after.worst.position: "failure" for change in comparison.regressed}
    faults |= {change.after.worst.position: "error" for change in comparison.undecided}
    why = {r.position: findings(r) for r in (later.at(list(faults)) if later else ())}

    cases = comparison.later.standings(range(run.cases)).values()

    def elements() -> Iterator[Element]:
        for standing in cases:
            position, status = standing.worst.position, standing.worst.status
            element = Element("testcase", name=names.unique(standing.worst.name), classname=run.set_name)
            if position in faults:
                message = f"Passed in run {comparison.base.run.id}; now {status}."
                _add_fault(element, faults[position], status, message, why.get(position))
            yield element

    counts = {"failure": len(comparison.regressed), "error": len(comparison.undecided), "skipped": 0}
    return _suite(run, len(cases), counts, elements(), comparison.later.summary.overruled)


class _Names:
    """CI servers merge test cases of one name, which could hide a failure behind a pass."""

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def unique(self, title: str) -> str:
        name = shorten(title, 200)
        self._seen[name] = occurrence = self._seen.get(name, 0) + 1
        return name if occurrence == 1 else f"{name} [{occurrence}]"


def _result_element(run: Run, result: Result, names: _Names) -> Element:
    seconds = f"{sum(result.latencies) / 1000:.3f}"
    element = Element("testcase", name=names.unique(result.case.title), classname=run.set_name, time=seconds)
    if tag := _ELEMENTS.get(status := result.status):
        deciding = result.deciding_grade
        _add_fault(element, tag, status, deciding.reason if deciding else NOTHING_COUNTS, findings(result))
    return element


def _add_fault(case: Element, tag: str, status: Status, message: str, found: list[Finding] | None) -> None:
    fault = SubElement(case, tag, message=shorten(message, 500), type=status.value)
    fault.text = None if found is None else as_text(found)


def _suite(
    run: Run, tests: int, counts: dict[str, int], cases: Iterable[Element], overruled: int
) -> Iterator[bytes]:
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
    yield b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n'
    yield _encoded(suite).removesuffix(b"</testsuite>\n") + b"\n"
    yield from map(_encoded, cases)
    yield b"</testsuite>\n</testsuites>\n"


def _encoded(element: Element) -> bytes:
    return _NOT_XML.sub("\ufffd", tostring(element, encoding="unicode")).encode() + b"\n"
