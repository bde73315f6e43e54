"""Which reader a table's header calls for."""

from turnproof.formats.tables.table import Table
from turnproof.model.text import quote

_KIT_TYPE = frozenset(("testtype", "cattesttypecode", "tipoditest"))
_KIT_QUESTION = frozenset(("testutterance", "cattestutterance", "espressioneditest"))


def read_table(table: Table) -> None:
    """Reads the rows of a table whose header has been taken."""
    keys = set(table.keys)
    if {"testmethodtype1", "result1"} <= keys:
        from turnproof.formats.studio.results import read_results

        read_results(table)
    elif {"caseresult", "judgedby"} <= keys:
        message = "this table of results cannot be read back. To grade its run again: turnproof grade RUN."
        table.problem(table.header_line, message)
    elif keys & _KIT_TYPE and keys & _KIT_QUESTION and not {"response", "resultreason"} <= keys:
        from turnproof.formats.kit.tests import read_tests

        read_tests(table)
    else:
        from turnproof.formats.tables.questions import read_questions

        read_questions(table)


def no_header(table: Table) -> str:
    """What to say of a table in which no column is known to hold the questions."""
    seen = ", ".join(quote(cell, 40) for cell in table.header[:8] if cell.strip())
    return (
        f'no column is headed "question"{f" (the first row has {seen})" if seen else ""}. '
        "Add that header, or choose the column (--column question=HEADER, or --no-header if it has none)."
    )
