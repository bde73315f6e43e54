import subprocess

import pytest

from tests.agents.channels import directline
from turnproof.emulator import Emulator
from turnproof.emulator.help_desk import greet, help_desk


def chat(project, typed, *arguments):
    process = project.start("chat", *arguments, stdin=subprocess.PIPE)
    out, err = process.communicate(typed)
    return process.returncode, out, err


@pytest.fixture
def emulator(project):
    with Emulator(help_desk(1), greeting=greet) as emulator:
        project.agent(**directline(emulator))
        yield emulator


def test_a_chat_is_saved_as_files_that_run_and_grade(project, emulator):
    typed = "/press order a laptop\n/press Place order\nHow much leave?\n"
    code, out, err = chat(project, f"{typed}/save a.yaml\n/questions b.xlsx\n/record c.json\n", "--greet")
    assert code == 0, err
    for shown in ("| Memory: 32 GB", "[Place order]", "Tools: CreateOrder", "Cites: Leave policy"):
        assert out.count(shown) == 1
    assert "tools" in (project.folder / "a.yaml").read_text(encoding="utf-8")
    for command, name in (("run", "a.yaml"), ("run", "b.xlsx"), ("grade", "c.json")):
        assert project(command, name, "--check", "topic: Annual leave", "--json").statuses == ["passed"]


def test_a_mistyped_line_is_explained_and_nothing_is_sent_or_lost(project, emulator):
    project.write("kept.yaml", "mine")
    typed = (
        "/pres x\n/press\n/press Buy\n/submit {oops\n/submit [1]\n/save kept.yaml\n/record r.json\n//etc\n"
    )
    code, _, err = chat(project, typed)
    for advice in (
        'mean "/press"',
        "/press TITLE",
        "no button",
        "not JSON",
        "cannot be sent",
        "exists",
        "no turn",
    ):
        assert advice in err
    assert (code, emulator.messages) == (2, ["/etc"])
    assert (project.folder / "kept.yaml").read_text(encoding="utf-8") == "mine"


def test_a_late_message_appears_while_nothing_is_typed_and_cannot_drive_the_terminal(project):
    async def script(turn):
        turn.say("First.")
        await turn.pause(1.5)
        turn.say("Late\x1b[2J.")

    with Emulator(script) as emulator:
        project.agent(**directline(emulator))
        with project.start("chat", stdin=subprocess.PIPE) as process:
            print("Hi", file=process.stdin, flush=True)
            late = next(line for line in process.stdout if "Late" in line and "Latency" not in line)
    assert late.split() == ["Agent", "Late\ufffd[2J."]
