import csv
import io
import zipfile

import openpyxl
import pytest

from turnproof.formats.reading import ReadOptions, read_file
from turnproof.model.errors import BadInput


@pytest.fixture
def read():
    """Reads a text, or bytes, as a file."""

    def read(content, name="set.csv", **options):
        data = content.encode() if isinstance(content, str) else content
        return read_file(name, data, ReadOptions(**options))

    return read


@pytest.fixture
def problems(read):
    """The problems for which a file is refused, as they are printed."""

    def problems(*arguments, **options):
        with pytest.raises(BadInput) as caught:
            read(*arguments, **options)
        return [str(problem) for problem in caught.value.problems]

    return problems


@pytest.fixture
def as_csv():
    def as_csv(rows, separator=","):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(rows)
        return text.getvalue()

    return as_csv


@pytest.fixture
def as_workbook():
    """A workbook from another library than ours. `change` may alter it before it is saved."""

    def as_workbook(sheets, change=None):
        book, data = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if change:
            change(book)
        book.save(data)
        return data.getvalue()

    return as_workbook


@pytest.fixture
def as_zip():
    def as_zip(files):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return data.getvalue()

    return as_zip
