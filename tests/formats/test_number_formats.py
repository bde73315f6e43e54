import io
import zipfile
from datetime import date, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.formats.tables.number_formats import shown


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1200, '"$"#,##0.00', "$1,200.00"),
        (1200, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,200.00"),
        (-1200.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,200.50)"),
        (-5, "[$£-809]#,##0", "-£5"),
        (49.9, "#,##0.00\\ [$€-1]", "49.90 €"),
        (1234567, "#,##0", "1,234,567"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0#", "0.0"),
        (0.125, "0.00%", "12.50%"),
        (25, 'General "days"', "25 days"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (21340012, "00000\\-0000", "02134-0012"),
        (4255550123, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(425) 555-0123"),
        (1.5, "# ?/?", "1 1/2"),
        (9999, "0.00E+00", "1.00E+04"),
        (7, "@", "7"),
        (7, ";;;", "7"),
        (date(2026, 3, 5), "dd/mm/yyy", "05/03/2026"),
        (time(9, 5), "h:mm AM/PM", "9:05 AM"),
        (date(2026, 3, 5), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 5, 2026"),
        (date(2026, 3, 5), "[$-407]d\\.\\ mmmm\\ yyyy;@", "2026-03-05"),
        (date(2026, 3, 5), "mm-dd-yy", "2026-03-05"),
    ],
)
def test_a_cell_is_read_as_excel_shows_it(read, as_workbook, value, code, text):
    def style(book):
        book["T"]["B2"].number_format = code

    imported = read(as_workbook({"T": [["Question", "Expected"], ["Q", value]]}, style), "a.xlsx")
    assert imported.sets[0].cases[0].turns[0].expected == text


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.one_of(st.floats(), st.integers(-(2**63), 2**63), st.dates(), st.times()),
    st.lists(st.sampled_from([*'0#?.,;%/ @"\\_*[]dmyhs8²', "E+", "General", "[<5]", "[$€-407]"])).map(
        "".join
    ),
)
def test_no_format_however_odd_stops_the_reading(value, code):
    assert isinstance(shown(value, code), str)


def test_styles_that_would_fill_the_memory_are_refused(problems, as_workbook, as_zip):
    book = zipfile.ZipFile(io.BytesIO(as_workbook({"T": [["Question"], ["Q"]]})))
    parts = {name: book.read(name) for name in book.namelist()}
    end = b"</styleSheet>"
    parts["xl/styles.xml"] = parts["xl/styles.xml"].replace(end, b'<a b="1"/>' * 1_400_000 + end)
    assert "xl/styles.xml would take more than 500 MB" in problems(as_zip(parts), "a.xlsx")[0]
