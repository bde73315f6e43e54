"""Writes a run, a test set or a comparison in the format that a file's ending names.

Each writer is imported only when its format is asked for, because some need libraries that are slow to load.
To add a format, add its ending to the type below. mypy then points at the `match` that lacks it.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, assert_never, get_args

from turnproof.model.errors import TurnproofError
from turnproof.model.testset import TestSet

if TYPE_CHECKING:
    from turnproof.formats.imported import Stamp
    from turnproof.formats.run_json import RunReport
    from turnproof.model.comparison import Comparison

OWN_LAYOUT = "turnproof"

RunEnding = Literal[".csv", ".xlsx", ".json", ".xml", ".md", ".html"]
SetEnding = Literal[".yaml", ".yml", ".json", ".csv", ".xlsx"]
ComparisonEnding = Literal[".json", ".xml", ".md", ".html"]


def _one_of[Ending: str](endings: Sequence[Ending], ending: str, noun: str) -> Ending:
    for known in endings:
        if known == ending.lower():
            return known
    raise TurnproofError(
        f'a {noun} cannot be written as "{ending}". End the file\'s name with one of: {", ".join(endings)}.'
    )


def _check_studio_layout(layout: str, ending: str, noun: str) -> None:
    if layout != "studio":
        raise TurnproofError(f'unknown layout "{layout}". Choose {OWN_LAYOUT} or studio.')
    _one_of([".csv"], ending, noun)


def check_run_ending(ending: str, layout: str = OWN_LAYOUT) -> None:
    """Raises unless a run can be written in this layout with this ending. Call it before the run starts."""
    if layout == OWN_LAYOUT:
        _one_of(get_args(RunEnding), ending, "run")
    else:
        _check_studio_layout(layout, ending, "run")


def check_layout(layout: str, ending: str) -> None:
    """Raises unless a set can be written in this layout with this ending."""
    if layout == OWN_LAYOUT:
        _one_of(get_args(SetEnding), ending, "set")
    else:
        _check_studio_layout(layout, ending, "set for Studio")


def comparison_ending(ending: str) -> ComparisonEnding:
    """The ending in lower case. Raises unless a comparison can be written with it."""
    known: ComparisonEnding = _one_of(get_args(ComparisonEnding), ending, "comparison")
    return known


def write_run(report: RunReport, ending: str, layout: str = OWN_LAYOUT) -> Iterator[bytes]:
    """A run as the file that an ending such as `.csv` names."""
    if layout != OWN_LAYOUT:
        _check_studio_layout(layout, ending, "run")
        from turnproof.formats.studio import results_export

        return results_export.write(report)
    known: RunEnding = _one_of(get_args(RunEnding), ending, "run")
    match known:
        case ".csv" | ".xlsx":
            from turnproof.formats.tables import run_tables

            return run_tables.write_csv(report) if known == ".csv" else run_tables.write_workbook(report)
        case ".json":
            from turnproof.formats import run_json

            return run_json.write(report)
        case ".xml":
            from turnproof.formats.reports import junit

            return junit.write(report)
        case ".md":
            from turnproof.formats.reports import markdown

            return markdown.write(report)
        case ".html":
            from turnproof.formats.reports import html

            return html.write(report)
        case _:
            assert_never(known)


def write_set(test_set: TestSet, ending: str, stamp: Stamp | None = None) -> Iterator[bytes]:
    """A set as a file that reads back unchanged. For Studio's templates, see `studio.templates`."""
    known: SetEnding = _one_of(get_args(SetEnding), ending, "set")
    match known:
        case ".yaml" | ".yml":
            from turnproof.formats.sets.writing import write_yaml

            return write_yaml(test_set, stamp)
        case ".json":
            from turnproof.formats.sets.writing import write_json

            return write_json(test_set, stamp)
        case ".csv":
            from turnproof.formats.tables.set_tables import write_csv

            return write_csv(test_set, stamp)
        case ".xlsx":
            from turnproof.formats.tables.set_tables import write_workbook

            return write_workbook(test_set, stamp)
        case _:
            assert_never(known)


def write_comparison(
    comparison: Comparison, base: RunReport | None, later: RunReport | None, ending: ComparisonEnding
) -> Iterator[bytes]:
    """A comparison as a file. A run that is known only from an exported file has no report."""
    match ending:
        case ".json":
            from turnproof.formats import run_json

            return run_json.write_comparison(comparison, base, later)
        case ".xml":
            from turnproof.formats.reports import junit

            return junit.write_comparison(comparison, base, later)
        case ".md":
            from turnproof.formats.reports import markdown

            return markdown.write_comparison(comparison, base, later)
        case ".html":
            from turnproof.formats.reports import html

            return html.write_comparison(comparison, base, later)
        case _:
            assert_never(ending)
