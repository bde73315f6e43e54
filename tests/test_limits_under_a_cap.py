"""Input far past each of the design's limits, given to the real command under a cap on memory and time."""

import sys
import zipfile

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's resource limits")
MB = 1 << 20


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (600 * MB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(8000 * MB)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr("xl/workbook.xml", "<workbook/>")
        with packed.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(700):
                sheet.write(bytes(MB))


def text(head, part, times):
    return lambda path: path.write_text(head + part * times, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "make", "said"),
    [
        ("cases.csv", text("question\n", "a?\n", 5_000_000), "at most 100,000 cases"),
        ("cases.yaml", text("cases:\n", "- a\n", 5_000_000), "at most 100,000 cases"),
        ("turns.csv", text("conversation,question\n", "1,a\n", 5_000_000), "at most 200 turns"),
        ("message.csv", text("question\n", "a", 20 * MB), "at most 100000 characters"),
        ("deep.json", text('{"cases": ', "[", MB), "100 deep"),
        ("deep.yaml", text("cases: ", "[", MB), "100 deep"),
        ("file.csv", huge_file, "larger than 100 MB"),
        ("unpacked.xlsx", zip_bomb, "500 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_file_is_refused(project, name, make, said):
    make(project.folder / name)
    ran = project.process("import", name, preexec_fn=capped)
    assert (ran.code, said in ran.err, "Traceback" in ran.err) == (2, True, False), ran.err[-500:]


def test_a_reply_is_an_error(project, endpoint):
    endpoint.answer = lambda _call: "a" * (100 * MB)
    project.write("set.yaml", {"cases": [{"ask": "a", "checks": ["not_empty"]}]})
    [result] = project.process("run", "set.yaml", "--json", preexec_fn=capped).json["results"]
    assert (result["status"], "16 MB" in result["grades"][0]["reason"]) == ("error", True)
