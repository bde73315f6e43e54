"""Which reader a table's header calls for."""

from turnproof.formats.tables.columns import KIT_QUESTION, KIT_TYPE
from turnproof.formats.tables.questions import read_questions
from turnproof.formats.tables.table import Table


def read_table(table: Table) -> None:
    """Reads the rows of a table whose header has been taken."""
    keys = set(table.keys)
    if {"testmethodtype1", "result1"} <= keys:
        from turnproof.formats.studio.results import read_results

        read_results(table)
    elif {"caseresult", "judgedby"} <= keys:
        message = "this table of results cannot be read back. To grade its run again: turnproof grade RUN."
        table.problem(table.header_line, message)
    elif _is_kit_view(table, keys):
        from turnproof.formats.kit.tests import read_tests

        read_tests(table)
    else:
        read_questions(table)


def _is_kit_view(table: Table, keys: set[str]) -> bool:
    """Whether these are the Kit's tests, rather than its results or a plain table that borrows a header."""
    if keys.isdisjoint(KIT_QUESTION) or {"response", "resultreason"} <= keys:
        return False
    from turnproof.formats.kit.columns import TELLING

    return not keys.isdisjoint(KIT_TYPE) or not (keys.isdisjoint(TELLING) or table.options.columns)
