"""Writing runs and sets. The tables below name each writer, which is imported only when it is needed."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from turnproof.model.errors import TurnproofError
from turnproof.model.testset import TestSet

if TYPE_CHECKING:
    from turnproof.formats.imported import Stamp
    from turnproof.formats.run_json import RunReport

OWN_LAYOUT = "turnproof"

RUN_WRITERS = {
    (OWN_LAYOUT, ".csv"): "tables.run_tables:write_csv",
    (OWN_LAYOUT, ".xlsx"): "tables.run_tables:write_workbook",
    (OWN_LAYOUT, ".json"): "run_json:write",
    (OWN_LAYOUT, ".xml"): "reports.junit:write",
    (OWN_LAYOUT, ".md"): "reports.markdown:write",
    (OWN_LAYOUT, ".html"): "reports.html:write",
    ("studio", ".csv"): "studio.results_export:write",
}
SET_WRITERS = {
    (OWN_LAYOUT, ".yaml"): "sets.writing:write_yaml",
    (OWN_LAYOUT, ".yml"): "sets.writing:write_yaml",
    (OWN_LAYOUT, ".json"): "sets.writing:write_json",
    (OWN_LAYOUT, ".csv"): "tables.set_tables:write_csv",
    (OWN_LAYOUT, ".xlsx"): "tables.set_tables:write_workbook",
}


def check_run_ending(ending: str, layout: str = OWN_LAYOUT) -> None:
    """Raises if no writer has this ending and layout. Call it before the run, to fail early."""
    _target(RUN_WRITERS, "run", layout, ending)


def check_layout(layout: str, ending: str) -> None:
    """Raises unless a set can be written in this layout with this ending."""
    if layout == OWN_LAYOUT:
        _target(SET_WRITERS, "set", layout, ending)
    else:
        _target(RUN_WRITERS, "set for Studio", layout, ending)


def write_run(report: RunReport, ending: str, layout: str = OWN_LAYOUT) -> Iterator[bytes]:
    """A run as the file that an ending such as `.csv` names."""
    return _write(_target(RUN_WRITERS, "run", layout, ending), report)


def write_set(test_set: TestSet, ending: str, stamp: Stamp | None = None) -> Iterator[bytes]:
    """A set as a file that reads back unchanged. For Studio's templates, see `studio.templates`."""
    return _write(_target(SET_WRITERS, "set", OWN_LAYOUT, ending), test_set, stamp)


def _target(writers: dict[tuple[str, str], str], noun: str, layout: str, ending: str) -> str:
    if target := writers.get((layout, ending.lower())):
        return target
    endings = [known for its_layout, known in writers if its_layout == layout]
    if not endings:
        raise TurnproofError(f'unknown layout "{layout}". Choose {OWN_LAYOUT} or studio.')
    raise TurnproofError(
        f'a {noun} cannot be written as "{ending}". End the file\'s name with one of: {", ".join(endings)}.'
    )


def _write(target: str, *arguments: Any) -> Iterator[bytes]:
    module, _, function = target.partition(":")
    chunks: Iterator[bytes] = getattr(import_module(f"turnproof.formats.{module}"), function)(*arguments)
    return chunks
