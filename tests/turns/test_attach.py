"""Attached files reach each kind of agent byte for byte, and are kept once wherever their set goes."""

import asyncio
import json
import subprocess
from base64 import b64decode, b64encode
from collections import Counter
from email import message_from_bytes, policy
from hashlib import sha256
from random import Random
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
from microsoft_agents.activity import Activity

import turnproof
from tests.agents import a2a_server
from tests.agents.channels import CHANNELS, one
from tests.peers.programs import PEERS
from turnproof.agents.botframework.calls import activity_of
from turnproof.agents.directline.client import _upload
from turnproof.emulator import Emulator
from turnproof.formats.reading import read_file
from turnproof.model.attachments import MAX_ATTACHMENT_BYTES
from turnproof.model.errors import BadInput
from turnproof.model.testset import Turn
from turnproof.workspace.authoring.editing import delete_set
from turnproof.workspace.sets import find_set

# More than an activity, a cell or a row of the store can hold.
DATA = Random(1).randbytes(300_000)
BASE64, DIGEST = b64encode(DATA).decode(), sha256(DATA).hexdigest()
NAME = "reçu de taxi.pdf"
FILE = {"name": NAME, "data": BASE64}
HEARD = f"File this {NAME} application/pdf {DIGEST}"
CASE = {"ask": "File this", "attach": FILE, "checks": [{"contains": HEARD}]}


def fetch(address):
    with urlopen(address) as file:
        return file.read()


def assert_heard(result):
    assert result.status == "passed", result.grades
    assert BASE64[:100] not in result.model_dump_json()


@pytest.mark.parametrize("channel", CHANNELS)
async def test_microsofts_activity_model_reads_the_file_from_either_channel(channel):
    async def script(turn):
        [file] = Activity.model_validate(turn.activity).attachments
        digest = sha256(await asyncio.to_thread(fetch, file.content_url)).hexdigest()
        turn.say(f"{turn.text} {file.name} {file.content_type} {digest}")

    async with Emulator(script, turn_complete=True) as emulator:
        assert_heard(await one(channel(emulator), CASE))


async def test_a_bot_on_microsofts_sdk_gets_an_upload(sdk_bot):
    agent = {"kind": "directline", "url": sdk_bot, "secret": "any-secret", "rate": "none", "patience": 0.6}
    assert_heard(await one(agent, CASE))


def parts_of(content_type, body):
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
    return [
        (part["Content-Disposition"], part.get_content_type(), part.get_payload(decode=True))
        for part in form.iter_parts()
    ]


async def test_an_upload_has_the_parts_that_microsofts_client_sends(node):
    names = [NAME, "scan.png", "scan.png"]
    turn = Turn(
        ask="File these", attach=[{"name": name, "data": DATA[:n]} for n, name in enumerate(names, 50)]
    )
    message = activity_of(turn) | {"from": {"id": "user"}}
    form = _upload(message, turn.attach)
    ours = parts_of(form.content_type, await form.as_bytes())

    for attachment, file in zip(message["attachments"], turn.attach, strict=True):
        attachment["contentUrl"] = file.data_url
    command = [node, PEERS / "directline_upload.js", json.dumps(message)]
    request = SimpleNamespace(
        **json.loads(await asyncio.to_thread(subprocess.check_output, command, timeout=60))
    )
    theirs = parts_of(request.type, b64decode(request.data))

    assert request.url.endswith("/conversations/c/upload?userId=user")
    assert ours[1:] == theirs[1:]
    assert (ours[0][:2], json.loads(ours[0][2])) == (theirs[0][:2], json.loads(theirs[0][2]))


@pytest.mark.parametrize("version", ["1.0", "0.3"])
async def test_the_a2a_sdk_gets_the_file(version):
    async with a2a_server.serving(version) as url:
        assert_heard(await one({"kind": "a2a", "url": url}, CASE))


PDF, PNG = f"data:application/pdf;base64,{BASE64}", "data:image/png;base64,AAEC"
OPENAI_PARTS = {
    "chat": [
        {"type": "text", "text": "File this"},
        {"type": "file", "file": {"filename": NAME, "file_data": PDF}},
        {"type": "image_url", "image_url": {"url": PNG}},
    ],
    "responses": [
        {"type": "input_text", "text": "File this"},
        {"type": "input_file", "filename": NAME, "file_data": PDF},
        {"type": "input_image", "image_url": PNG, "detail": "auto"},
    ],
}


@pytest.mark.parametrize("api", OPENAI_PARTS)
def test_openai_gets_the_parts_of_its_api_at_every_turn(project, endpoint, api):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
    endpoint.answer = lambda _call: {"choices": [{"message": said}], "output": [said]}
    project.agent(kind="openai", base_url=endpoint.url, api=api)
    turns = [{"ask": "File this", "attach": [FILE, {"name": "a.PNG", "data": "AAEC"}]}, "Thanks"]
    ran = project.run([{"turns": turns}], checks=["not_empty"])
    assert (ran.statuses, BASE64[:100] in ran.out) == (["passed"], False)
    for call in endpoint.calls:
        assert call.body["messages" if api == "chat" else "input"][0]["content"] == OPENAI_PARTS[api]


def test_an_http_agent_gets_files_where_its_body_says(project, endpoint):
    assert "cannot honour `attach`" in project.run([CASE]).err
    project.agent(kind="http", url=endpoint.url, body={"message": "{{ask}}", "pdf": "{{file.data}}"})
    ran = project.run([CASE, CASE | {"attach": [FILE, FILE]}], "--check", "not_empty")
    assert (ran.statuses, BASE64[:100] in ran.out) == (["passed", "error"], False)
    assert [call.body for call in endpoint.calls] == [{"message": "File this", "pdf": BASE64}]


def python_agent(ask, files):
    return ask + "".join(
        f" {file.name} {file['media_type']} {sha256(file.data).hexdigest()}" for file in files
    )


def test_python_attaches_bytes_or_a_path(project):
    (project.folder / NAME).write_bytes(DATA)
    for attach in (NAME, project.folder / NAME, {"name": NAME, "data": DATA}):
        case = CASE | {"attach": attach}
        assert_heard(turnproof.run([case], python_agent)[0])
        assert_heard(turnproof.run([turnproof.Case(turns=[Turn(**case)])], python_agent)[0])
        with turnproof.Dialogue(python_agent) as dialogue:
            assert dialogue.ask("File this", attach=attach).text == HEARD


def test_each_row_and_wording_sends_the_file(project):
    case = CASE | {"each": [{"n": 1}, {"n": 2}], "ask": "{{n}}: File this", "wordings": ["Please, File this"]}
    assert [result.status for result in turnproof.run([case], python_agent)] == ["passed"] * 4


@pytest.fixture
def filed(project):
    """A project whose set, in a folder of its own, attaches one file in two cases."""
    project.agent(kind="python", function=f"{__name__}:python_agent")
    (project.folder / "sets" / "receipts").mkdir(parents=True)
    (project.folder / "sets" / "receipts" / NAME).write_bytes(DATA)
    cases = [CASE | {"attach": f"receipts{slash}{NAME}"} for slash in "/\\"]
    project.write("sets/set.yaml", {"name": "Receipts", "cases": cases})
    return project


def stored_files(project):
    with project.workspace() as workspace:
        list(workspace.store.dump(counts := Counter()))
    return counts["tp_files"]


@pytest.mark.parametrize("ending", [".yaml", ".json", ".csv", ".xlsx"])
def test_an_export_holds_the_file_once_and_runs_in_a_store_that_never_had_it(filed, ending):
    assert filed("import", "sets/set.yaml").code == 0
    (filed.folder / "sets" / "receipts" / NAME).unlink()
    assert filed("export", "Receipts", "-o", f"out{ending}").code == 0
    assert (filed.folder / f"out{ending}").stat().st_size < 1.2 * len(BASE64)
    with filed.workspace() as workspace:
        delete_set(workspace, find_set(workspace, "Receipts").id, based_on=1)
    assert stored_files(filed) == 0
    assert filed("run", f"out{ending}", "--json").statuses == ["passed", "passed"]
    assert stored_files(filed) == 1


def test_an_edited_export_updates_its_set_with_a_new_file(filed):
    assert filed("import", "sets/set.yaml").code == 0
    assert filed("export", "Receipts", "-o", "out.csv").code == 0
    path = filed.folder / "out.csv"
    path.write_bytes(path.read_bytes().replace(f"{NAME} (sha256:{DIGEST})".encode(), b"hotel.txt", 1))
    filed.write("hotel.txt", "90 euros")
    assert filed("import", "out.csv", "--update").code == 0
    ran = filed("run", "Receipts", "--json")
    assert (ran.statuses, sha256(b"90 euros").hexdigest() in ran.out) == (["failed", "passed"], True)


def test_a_backup_holds_the_file_and_a_rerun_sends_it_as_it_was(filed, tmp_path, monkeypatch):
    assert filed("run", "sets/set.yaml").code == 0
    (filed.folder / "sets" / "receipts" / NAME).write_bytes(b"changed")
    assert filed("backup", "all.gz").code == 0
    monkeypatch.setenv("TURNPROOF_DATABASE_URL", f"sqlite:///{tmp_path / 'other.db'}")
    assert filed("restore", "all.gz").code == 0
    assert filed("rerun", "last", "--json").statuses == ["passed", "passed"]
    assert filed("run", "sets/set.yaml", "--json").statuses == ["failed", "failed"]


@pytest.mark.parametrize(
    ("attach", "said"),
    [
        ("gone.pdf", 'set.yaml:3: there is no file "gone.pdf"'),
        (".", "set.yaml:3:"),
        ("large.pdf", 'set.yaml:3: "large.pdf" is larger than 15 MB'),
        ("{name: a.pdf, data: '%'}", "is not base64"),
        (f"{{name: a.pdf, data: AAEC, sha256: {DIGEST}}}", "is damaged"),
        (f"a.pdf (sha256:{DIGEST})", '"a.pdf" is not here'),
    ],
)
def test_a_file_that_cannot_be_sent_is_refused_before_the_run(project, endpoint, attach, said):
    project.agent(kind="http", url=endpoint.url, body={"message": "{{ask}}", "files": "{{files}}"})
    with (project.folder / "large.pdf").open("wb") as file:
        file.truncate(MAX_ATTACHMENT_BYTES + 1)
    text = f"checks: [not_empty]\ncases:\n  - attach: {attach}\n  - Hello"
    ran = project("run", project.write("set.yaml", text))
    assert (ran.code, said in ran.err, endpoint.calls) == (2, True, []), ran.err


@pytest.mark.parametrize(
    ("name", "text"), [("set.yaml", "cases: [{attach: 'PATH'}]"), ("set.csv", "Question,Attach\nHi,PATH")]
)
def test_an_uploaded_set_can_name_no_file(project, name, text):
    project.write("mine.txt", "private")
    for path in ("mine.txt", str(project.folder / "mine.txt")):
        with pytest.raises(BadInput, match="names a file"):
            read_file(name, text.replace("PATH", path).encode())


def test_the_api_takes_a_files_content_and_never_its_path(project, endpoint, served):
    project.agent(kind="http", url=endpoint.url, body={"message": "{{ask}}", "files": "{{files}}"})
    project.write("mine.txt", "private")
    api, by_path = served.api, {"ask": "Hi", "attach": "mine.txt"}
    turns = f"/chats/{api.post('/chats').json()['id']}/turns"
    for refused in (api.post(turns, json=by_path), api.post("/sets", json={"name": "A", "cases": [by_path]})):
        assert (refused.is_client_error, "names a file" in refused.text) == (True, True), refused.text
    assert api.post(turns, json={"attach": FILE}).status_code == 200
    assert [call.body["files"] for call in endpoint.calls] == [[FILE | {"media_type": "application/pdf"}]]
    made = api.post("/sets", json={"name": "A", "cases": [{"attach": {"name": "b.txt", "data": "AAEC"}}]})
    assert "AAEC" in api.get(f"/sets/{made.json()['id']}/export", params={"format": "yaml"}).text
