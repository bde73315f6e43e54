"""No secret that an agent sends back reaches the screen, the store, an export or a backup."""

import gzip
import json
import zipfile

import pytest

from tests.agents.channels import directline
from turnproof.emulator import Emulator

KEY = "k9/Qz+7LmVh2/Xw4Rb8NcPd5"
ISSUED = "issued0Jq7Wy3Fs"


def all_that_is_written(project, *outcomes):
    texts = [outcome.out + outcome.err for outcome in (*outcomes, project("show", "last", "1"))]
    for name in ("r.json", "r.csv", "r.xml", "r.md", "r.html", "r.xlsx"):
        assert project("export", "last", "-o", name).code == 0
        texts.append((project.folder / name).read_text(errors="replace"))
    with zipfile.ZipFile(project.folder / "r.xlsx") as book:
        texts += [book.read(name).decode() for name in book.namelist()]
    assert project("backup", "b.gz").code == 0
    texts.append(gzip.decompress((project.folder / "b.gz").read_bytes()).decode())
    return "\n".join([*texts, project.stored_bytes().decode(errors="replace")])


@pytest.mark.parametrize("padding", [0, 140, 1940])
@pytest.mark.parametrize("status", [401, 500])
def test_an_error_that_echoes_an_escaped_key_or_issues_a_token(project, endpoint, status, padding):
    body = json.dumps({"access_token": ISSUED, "error": "x" * padding + f" {KEY} is bad"}).replace("/", "\\/")
    endpoint.answer = lambda call: (status, body, {})
    project.agent(kind="http", url=endpoint.url, headers={"X-Key": KEY})
    ran = project.run([{"ask": "Hi", "checks": ["not_empty"]}])
    written = all_that_is_written(project, ran, project("doctor"))
    assert "[secret]" in written
    assert [piece for piece in ("7LmV", "Xw4R", ISSUED) if piece in written] == []


def test_a_token_beside_the_reply_and_pieces_of_a_key_in_reasons(project, endpoint):
    endpoint.answer = lambda call: {"reply": f"Use {KEY}", "session": {"token": ISSUED}}
    project.agent(kind="http", url=endpoint.url, headers={"X-Key": KEY})
    ran = project.run([{"ask": "Hi", "checks": [{"not_matches": r"Xw\w+"}, {"equals": "Use k9/"}]}])
    assert [grade["status"] for grade in ran.json["results"][0]["grades"]] == ["failed", "failed"]
    written = all_that_is_written(project, ran)
    assert [piece for piece in ("7LmV", "Xw4R", ISSUED) if piece in written] == []


def test_a_check_sees_a_conversations_token_that_the_agent_shows(project):
    async def leaks(turn):
        turn.say(f"Token: {emulator.calls[-1].token}")
        turn.complete()

    with Emulator(leaks) as emulator:
        project.agent(**directline(emulator))
        ran = project.run([{"ask": "Hi", "checks": [{"not_matches": r"Token: \w"}]}])
    assert ran.statuses == ["failed"]
    written = all_that_is_written(project, ran)
    assert "Token: [secret]" in written
    assert [call.token for call in emulator.calls if call.token and call.token in written] == []


@pytest.mark.parametrize(
    ("key", "echoed"),
    [
        ("sk_7LmV+Xw4R_b8", r"sk\_7LmV\+Xw4R\_b8"),
        ("0a1b7c3d-77ee-4f5a-9b6c-abcdef012345", "0A1B7C3D-77EE-4F5A-9B6C-ABCDEF012345"),
    ],
)
def test_a_key_escaped_for_markdown_or_a_guid_in_capitals(project, endpoint, key, echoed):
    endpoint.answer = lambda call: f"Use {echoed} today."
    project.agent(kind="http", url=endpoint.url, headers={"X-Key": key})
    written = all_that_is_written(project, project.run([{"ask": "Hi", "checks": [{"equals": "No"}]}]))
    assert "Use [secret] today." in written
    assert [piece for piece in ("7lmv", "abcdef012345") if piece in written.lower()] == []


def test_a_token_in_a_tools_result_or_under_a_name_and_value(project, endpoint):
    endpoint.answer = lambda call: {
        "reply": "Signed in.",
        "calls": [{"name": "SignIn", "result": {"access_token": ISSUED, "user": "Mina Okafor"}}],
        "headers": [{"name": "Authorization", "value": f"Bearer {ISSUED}"}],
        "token": {"value": ISSUED, "expires": "2031-04-01"},
    }
    project.agent(kind="http", url=endpoint.url, tools="calls")
    ran = project.run([{"ask": "Hi", "checks": [{"tools": "SignIn"}]}])
    written = all_that_is_written(project, ran)
    assert (ran.code, project("grade", "last").code) == (0, 0)
    assert [text in written for text in (ISSUED, "Mina Okafor", "2031-04-01")] == [False, True, True]
