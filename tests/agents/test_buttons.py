"""Which button a press reaches, and what it sends."""

import subprocess

import pytest

from tests.agents.cards import FORM, REQUESTS, adaptive, hero, request_list, script, submit
from tests.agents.channels import directline
from turnproof.agents.buttons import pressed
from turnproof.emulator import Emulator
from turnproof.model.conversation import CallError, Cause, Message, Reply
from turnproof.model.testset import Turn


def reply(*attachments):
    return Reply(messages=[Message(attachments=[each]) for each in attachments])


def sent(*replies, **turn):
    resolved = pressed(Turn(**turn), replies)
    return resolved.ask or resolved.submit


@pytest.mark.parametrize("which", ["2", "badge for  OMAR"])
def test_a_text_or_a_place_chooses_among_buttons_of_one_title(which):
    assert sent(reply(adaptive(request_list())), press="Approve", which=which) == {"request": REQUESTS[1]}


@pytest.mark.parametrize("which", [None, "Pending"])
def test_an_ambiguous_press_names_the_choices(which):
    with pytest.raises(CallError, match=r"3 buttons .* none was pressed.*Monitor for Ida.*Phone for Wen"):
        sent(reply(adaptive(request_list())), press="Approve", which=which)


@pytest.mark.parametrize("which", ["0", "2", "Badge for Omar", "Monitor"])
def test_the_only_button_is_not_pressed_in_place_of_one_that_is_gone(which):
    card = request_list(REQUESTS[:1])
    card["body"].append({"type": "TextBlock", "text": "Badge for Omar"})
    with pytest.raises(CallError) as refused:
        sent(reply(adaptive(card)), press="Approve", which=which)
    assert refused.value.fault.cause == Cause.NO_BUTTON


def test_buttons_in_separate_messages_are_rivals_but_those_of_an_earlier_reply_are_not():
    with pytest.raises(CallError, match="2 buttons"):
        sent(reply(hero("S"), hero("M")), press="Select")
    assert sent(reply(hero("S")), reply(hero("M")), reply(), press="Select") == "Size M"


def test_buttons_that_do_the_same_need_no_choice():
    assert sent(reply(hero("S"), hero("S")), press="Select") == "Size S"


def test_buttons_with_no_text_of_their_own_are_told_by_place():
    card = {"body": [{"type": "TextBlock", "text": "Pick"}], "actions": [submit("Go", data=n) for n in "ab"]}
    with pytest.raises(CallError, match='"1", "2"'):
        sent(reply(adaptive(card)), press="Go")


DEFAULTS = {"city": "Oslo", "nights": "2", "car": "false", "meals": "b"}


@pytest.mark.parametrize(
    ("title", "filled_in", "data"),
    [
        ("Book", {"who": "Ida", "extra": 1}, {"do": "book", "who": "Ida", "extra": 1, **DEFAULTS}),
        (
            "Book",
            {"who": "Ida", "city": "", "meals": None, "note": "x"},
            {"do": "book", "who": "Ida", "nights": "2", "car": "false"},
        ),
        ("Cancel", {"who": "Ida"}, {"do": "cancel"}),
        ("Cancel", None, {"do": "cancel"}),
        ("Book with the note", {"who": "Ida"}, {"who": "Ida", "note": "Late", **DEFAULTS}),
    ],
)
def test_a_button_sends_the_inputs_that_a_chat_client_would(title, filled_in, data):
    assert sent(reply(adaptive(FORM)), press=title, submit=filled_in) == data


def test_a_required_input_must_be_filled_and_a_required_toggle_on():
    with pytest.raises(CallError, match='requires "Traveller"'):
        sent(reply(adaptive(FORM)), press="Book")
    card = {"body": [{"type": "Input.Toggle", "id": "agree", "isRequired": True}], "actions": [submit("Go")]}
    with pytest.raises(CallError, match="agree"):
        sent(reply(adaptive(card)), press="Go")
    assert sent(reply(adaptive(card)), press="Go", submit={"agree": "true"}) == {"agree": "true"}


def test_a_disabled_button_cannot_be_pressed():
    with pytest.raises(CallError, match="no button"):
        sent(reply(adaptive(FORM)), press="Upgrade")


@pytest.fixture
def bot(project):
    with Emulator(script) as emulator:
        project.agent(**directline(emulator))
        yield


def test_an_ambiguous_press_in_a_file_is_an_error(project, bot):
    presses = [{"press": "Approve"}, {"press": "Approve", "which": 1}, {"press": "Approve", "which": "Gone"}]
    cases = [{"turns": ["list", press | {"checks": [{"contains": REQUESTS[0]}]}]} for press in presses]
    assert project.run(cases).statuses == ["error", "passed", "failed"]


def test_the_terminal_names_each_button_and_every_format_keeps_the_choice(project, bot):
    files = [f"chat.{ending}" for ending in ("yaml", "json", "csv", "xlsx")]
    process = project.start("chat", stdin=subprocess.PIPE)
    out, err = process.communicate(
        "list\n/press Approve\n/press Approve #2\n" + "".join(f"/save {name}\n" for name in files)
    )
    assert "[Approve #Monitor for Ida]" in out
    assert "none was pressed" in err
    assert out.count("Got ") == 1
    for name in files:
        [result] = project("run", name, "--check", "contains: Omar", "--json").json["results"]
        assert result["status"] == "passed"
    assert "which: Badge for Omar" in (project.folder / files[0]).read_text(encoding="utf-8")
