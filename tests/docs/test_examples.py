"""Each page of the manual is followed from top to bottom, as its reader would.

The reader starts in the folder that `turnproof demo` leaves, unless the page starts a project of its own.
"""

import re
import shutil
from contextlib import chdir

import pytest

from tests.docs import stand_ins
from tests.docs.manual import PAGES, blocks, text_of
from tests.docs.terminal import Terminal
from tests.evidence.exports import free_port
from tests.identity.tenant import tenant  # noqa: F401
from tests.project import Project
from turnproof.formats.yaml_json import Document
from turnproof.net.secrets import REFERENCE, Secrets
from turnproof.workspace import connections

NOT_EXAMPLES = {"text", "json", "powershell", "nginx"}
"""Output and synopses; and what only another program reads."""
WITH_EXAMPLES = [page for page in PAGES if {block.info for block in blocks(page)} - NOT_EXAMPLES]


@pytest.fixture(scope="module")
def services():
    with stand_ins.services() as started:
        yield started


@pytest.fixture(scope="module")
def demo(tmp_path_factory, services):
    with chdir(folder := tmp_path_factory.mktemp("demo")):
        assert Project(folder)("demo").code == 0
    with (folder / "turnproof.yaml").open("a", encoding="utf-8") as settings:
        settings.write(f"judge: {services.judge}\n")
    stand_ins.write_files(folder)
    return folder


class Reader:
    def __init__(self, terminal, services, endpoint, tenant):  # noqa: F811
        self.terminal, self.project, self.names = terminal, terminal.project, {}
        self.services, self.endpoint, self.tenant = services, endpoint, tenant
        self.otlp_port = str(free_port())

    def follow(self, block):
        language, text = block.info.partition(" ")[0], block.content.replace("4318", self.otlp_port)
        if title := re.search(r'title="(.+)"', block.info):
            self.project.write(title[1], text)
        elif language in ("sh", ""):
            self.terminal.type(text)
        elif language == "ini":
            for line in text.splitlines():
                self.terminal.assign(line)
        elif language == "python":
            exec(text, self.names)
        elif language == "yaml":
            self._yaml(text, Document("example", text).data)
        else:
            assert language in NOT_EXAMPLES

    def _yaml(self, text, data):
        if data.keys() & {"jobs", "steps"}:
            self.terminal.type("\n".join(re.findall(r"(?m)(?:run:|script:|^) +(turnproof .*)", text)))
        elif "cases" in data:
            results = self._run(text)
            assert {result["status"] for result in results} == {"passed"}, [
                each["grades"] for each in results
            ]
        elif "checks" in data:
            case = "cases: [{ask: I need a laptop, expected: This is the model we have in stock.}]\n"
            [result] = self._run(case + text)
            assert {grade["status"] for grade in result["grades"]} <= {"passed", "failed"}, result["grades"]
        else:
            self._settings(text, data)

    def _run(self, test_set):
        """The results of a set, on the help desk behind Copilot Studio's protocol."""
        project = Project(self.project.folder.with_name("sets"))
        project.folder.mkdir(exist_ok=True)
        project.write(
            "turnproof.yaml", {"agents": {"desk": self.services.engine}, "judge": self.services.judge}
        )
        with chdir(project.folder):
            return project("run", project.write("set.yaml", test_set), "--json").json["results"]

    def _settings(self, text, data):
        for name in REFERENCE.findall(text):
            self.terminal.variables.setenv(name, stand_ins.TOKEN)
        if "…" not in text:
            self._read_as_written(text, data)
        for agent in data.get("agents", {}).values():
            # The stand-in exports no spans, so the doctor would wait out the deadline.
            agent.get("evidence", {}).get("otlp", {}).update(settle=0, deadline=0.1)
        self.project.write("turnproof.yaml", self.services.redirected(data, self.endpoint, self.tenant))
        for name, profile in data.get("profiles", {}).items():
            if profile.get("kind", "user") == "user":
                assert self.project("login", name, "--device-code").code == 0
        self.terminal.type("turnproof doctor")

    def _read_as_written(self, text, data):
        self.project.write("turnproof.yaml", text)
        with self.project.workspace() as workspace:
            for name in data.get("agents", ()):
                connections.named_agent(workspace, name)
            for name in data.get("profiles", ()):
                connections.named_profile(workspace, name, Secrets())


def hello(call):
    if call.path.endswith("/stream"):
        events = 'data: {"choices": [{"delta": {"content": "Hello."}}]}\n\ndata: [DONE]\n\n'
        return 200, events, {"Content-Type": "text/event-stream"}
    return {"answer": {"text": "Hello.", "tool_calls": []}}


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, project, demo, services, endpoint, tenant, request):  # noqa: F811
    (project.folder / "turnproof.yaml").unlink()
    if not re.search(r"^(turnproof init|pip install)", text_of(page), re.M):
        shutil.copytree(demo, project.folder, dirs_exist_ok=True)
    endpoint.answer = hello
    with Terminal(project, lambda: request.getfixturevalue("postgres").new_database()) as terminal:
        reader = Reader(terminal, services, endpoint, tenant)
        for block in blocks(page):
            reader.follow(block)
