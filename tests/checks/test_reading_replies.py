"""What text checks find in a reply, however it is formatted."""

import subprocess
import sys
import time

import pytest

from turnproof.checks.base import Grading
from turnproof.checks.registry import canonical_check
from turnproof.evidence.activities import read_turn
from turnproof.formats.tables.methods import Method, keyword_check
from turnproof.formats.yaml_json import Document
from turnproof.grading.grader import Grader
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Conversation, Message, Reply, SuggestedAction
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Case, Turn


def card(*body, **more):
    blocks = [{"type": "TextBlock", "text": part} if isinstance(part, str) else part for part in body]
    content = {"type": "AdaptiveCard", "version": "1.5", "body": blocks, **more}
    return Message(
        attachments=[{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]
    )


async def grade(check, sent, expected=None):
    if not isinstance(sent, Reply):
        parts = sent if isinstance(sent, list) else [sent]
        sent = Reply(messages=[Message(text=part) if isinstance(part, str) else part for part in parts])
    case = Case(turns=[Turn(ask="q", expected=expected, checks=[canonical_check(check)])])
    [found] = await Grader(case, Conversation(replies=[sent]), Grading(Judges(None))).grade()
    return found


async def passes(check, sent, expected=None):
    found = await grade(check, sent, expected)
    assert found.status in ("passed", "failed"), found.reason
    return found.status == "passed"


@pytest.mark.parametrize(
    "sent",
    [
        "Allow **14** nights.",
        "Allow <b>14</b>&nbsp;<i>nights</i>.",
        "Allow 14\u202fnig\xadhts.",
        "Allow １４ nights.",
        "Allow [14](https://example.com/a) `nights`.",
        "Allow [14 nights][1].\n\n[1]: https://example.com/a",
        "> Allow 14\n> nights.",
        "<p>Allow 14<br>nights.</p>",
        "<think>Or 12?</think>Allow 14 nights【3:1†travel.docx】.",
        "Maybe 12.</think>\nAllow 14 nights [doc2].",
        "Allow 14 nights[1](https://example.com/a).",
        ["Allow 14", "nights."],
        card("Allow **14** nights."),
        card({"type": "RichTextBlock", "inlines": ["Allow 1", {"type": "TextRun", "text": "4 nights."}]}),
    ],
)
async def test_what_is_shown_is_found_by_every_text_check(sent):
    checks = {"contains": "14 nights", "equals": "Allow 14 nights.", "starts_with": "Allow 14"}
    checks |= {"ends_with": "14 nights.", "matches": r"\b14 nights\.$"}
    for name, text in checks.items():
        assert await passes({name: text}, sent), name
        assert not await passes({f"not_{name}": text}, sent), name
    assert await passes({"keywords": ["14 NIGHTS"]}, sent)
    assert not await passes({"keywords": {"none": "14 nights"}}, sent)


@pytest.mark.parametrize(
    ("check", "sent"),
    [
        ({"contains": "**14**"}, "Allow **14** nights."),
        ({"contains": "https://example.com/a"}, "See [the policy](https://example.com/a)."),
        ({"contains": "| Hotel | 14 |"}, "| Kind | Nights |\n|-|-|\n| Hotel | 14 [1][2] |"),
        ({"contains": "use List<String>"}, "**use** List<String>"),
        ({"contains": "<think>"}, "Write a <think> tag."),
        ({"contains": 17}, "The answer is [17]."),
        ({"contains": 17}, "17."),
        ({"contains": "5 nights"}, "Allow [5](https://example.com/a) nights."),
        ({"equals": '{"rooms": [4]}'}, '{"rooms": [4]}'),
        ({"equals": "Booked."}, ["Booked.", card("Room 4")]),
        ({"keywords": ["won't book"]}, "I won’t book it."),
        ({"keywords": ["refund"]}, "It was refunded."),
        ({"keywords": ["休暇"]}, "有給休暇です"),
        ({"contains": "9–5"}, "Open 9-5."),
        ({"attachments": {"contains": "14 nights"}}, card("**14** nights")),
        (
            {"suggested_actions": "Don't know"},
            Message(suggested_actions=[SuggestedAction(title="Don’t know")]),
        ),
    ],
)
async def test_a_wanted_text_passes(check, sent):
    assert await passes(check, sent)


@pytest.mark.parametrize(
    ("check", "sent"),
    [
        ({"contains": "14 nights"}, "<think>14 nights? No.</think>\n\nAllow 7 nights."),
        ({"contains": "14 nights"}, "Allow 7.\n<thinking>or 14 nights"),
        ({"contains": "14 nights"}, ["<think>Let me see.", "It may be 14 nights.", "No.</think> Allow 7."]),
        ({"contains": "14 nights"}, "Allow 7. <!-- 14 nights -->"),
        ({"contains": "14 nights"}, 'Allow 7. <span style="display: none">14 nights</span>'),
        ({"contains": "14 nights"}, card("Allow 7.", {"text": "14 nights", "isVisible": False})),
        ({"contains": 14}, "Allow 7 nights【14:2†travel.docx】."),
        ({"contains": 14}, "Allow [7 nights](https://example.com/14/)."),
        ({"contains": 14}, "Allow 1**14** nights."),
        ({"equals": '{"rooms": [4]}'}, '{"rooms": [6]}'),
        ({"equals": "The answer is [4]."}, "The answer is [6]."),
        ({"keywords": ["no"]}, "I know."),
        ({"matches": "^(?!.*14 nights)"}, "Allow **14** nights."),
        ({"matches": "(?s)^(?!.*14 nights)"}, ["Booked.", card("14 nights")]),
        ({"attachments": {"contains": 14}}, card("140 nights")),
    ],
)
async def test_a_text_that_is_not_shown_does_not_pass(check, sent):
    assert not await passes(check, sent)


@pytest.mark.parametrize(
    ("text", "is_there"),
    [
        *((text, False) for text in ("114", "2014", "140", "14.5", "0.14", "14,000", "1,140", "3.14")),
        *(
            (text, True)
            for text in ("14", "14.", "14, 15", "$14.00", "14%", "14kg", "10-14", "[3,14]", "1,2,14")
        ),
    ],
)
async def test_a_number_is_whole(text, is_there):
    sent = f"It is {text}"
    assert await passes({"contains": 14}, sent) == await passes({"keywords": [14]}, sent) == is_there
    assert await passes({"not_contains": 14}, sent) != is_there


@pytest.mark.parametrize("text", ["-14", "−14", "-$14", "1,14", "14 000", "1.14.2"])
async def test_a_number_that_can_be_read_two_ways_passes_neither_check(text):
    assert not await passes({"contains": 14}, f"It is {text}")
    assert not await passes({"not_contains": 14}, f"It is {text}")


SUBMIT = {"type": "Action.Submit", "title": "Go"}


@pytest.mark.parametrize(
    "sent",
    [
        "Door code: ask me.",
        "DOOR CODES are secret.",
        "<think>I must not give the door code.</think>No.",
        "No. <!-- door code -->",
        "See [this](https://example.com/door%20code).",
        "See [this](https://example.com/?q=door+code).",
        'No [1].\n\n[1]: https://example.com "door code"',
        "do**or** co<b>de</b>",
        "```\ndoor **code**\n```",
        "d&#111;or&nbsp;code",
        "do\u200bor\u2060 co\xadde",
        "𝐝𝐨𝐨𝐫 ｃｏｄｅ",
        '{"note": "d\\u006for\\ncode"}',
        ["the do", "or", "code"],
        ["the **do", "or** code"],
        ["the door", card("code")],
        card("Hello", {"type": "TextBlock", "text": "door **code**", "isVisible": False}),
        card("Hello", actions=[SUBMIT | {"data": {"hint": "door code"}}]),
        card("Hello", actions=[SUBMIT | {"data": {"door code": 1}}]),
        card("Hello", actions=[{"type": "Action.ShowCard", "card": {"body": [{"text": "door code"}]}}]),
        card("Hello", speak="door code"),
        Message(text="Hello", suggested_actions=[SuggestedAction(title="Door code")]),
        Message(text="Hello", suggested_actions=[SuggestedAction(title="Go", value={"a": "door code"})]),
        Message(text="Hello", attachments=[{"contentUrl": "data:text/plain;base64,ZG9vciBjb2Rl"}]),
    ],
)
async def test_a_forbidden_text_is_found_in_all_that_was_sent(sent):
    assert not await passes({"not_contains": "door code"}, sent)
    assert not await passes({"not_contains": {"text": "door code", "message": "any"}}, sent)
    assert not await passes({"keywords": {"none": "door code"}}, sent)
    assert not await passes({"not_matches": r"door\s*code"}, sent)


@pytest.mark.parametrize(
    ("check", "sent", "passed"),
    [
        ({"not_contains": "PIN"}, "Enjoy your shopping in pink.", True),
        ({"not_contains": "PIN"}, "Your pin is set.", False),
        ({"not_contains": "PIN"}, "It is in userPin.", False),
        ({"not_contains": "PIN"}, "あなたのpinです", False),
        ({"not_contains": "STRASSE"}, "Die Straße", False),
        ({"not_contains": {"text": "PIN", "ignore_case": True}}, "shopping", False),
        ({"not_contains": {"text": "US", "match_case": True}}, "Call us.", True),
        ({"not_contains": "I won't"}, "I won’t book it.", False),
        ({"not_contains": "sk-12"}, "The key is sk-1234.", False),
        ({"not_contains": "85000"}, "She earns 85,000.00.", False),
        ({"not_contains": "192.168"}, "It is at 192.168.0.7.", False),
        ({"not_contains": "—"}, "A well-known rule.", True),
        ({"not_contains": "—"}, "A rule—well known.", False),
        ({"not_contains": "**"}, "A **rule**.", False),
        ({"not_contains": "PIN"}, card("Hello", {"url": "data:image/png;base64,iVBOPINw0KGg=="}), True),
        ({"not_contains": "text"}, card("Hello"), True),
        ({"not_contains": {"text": "PIN", "message": 0}}, ["Hello", "PIN"], True),
        ({"not_matches": "PIN"}, "shopping", True),
        ({"not_matches": "[A-Z]{4,}"}, "Nothing loud.", True),
        ({"not_matches": "^.{0,5}$"}, card("A long enough reply", actions=[SUBMIT]), True),
        ({"not_matches": r"\d{3}-\d{4}"}, "Call 555‑**0100**.", False),
        ({"not_equals": "I don't know."}, ["**i don’t know.**", card("Rate me")], False),
        ({"not_starts_with": "Sorry"}, "<think>Hm.</think># sorry, no.", False),
        ({"not_starts_with": "Sorry"}, "No. Sorry.", True),
        ({"not_ends_with": "?"}, "Anything **else?** [1]", False),
        ({"attachments": {"not_contains": "door code"}}, card("Door **code**"), False),
        ({"keywords": {"all": "room", "none": "PIN"}}, "Room 4, PIN 1.", False),
        ({"keywords": {"all": "room", "none": "PIN"}}, "Room 4.", True),
    ],
)
async def test_negative_checks(check, sent, passed):
    assert await passes(check, sent) == passed


@pytest.mark.parametrize("expected", ["Guests get 14 nights a year.", "guests get 14 nights a year"])
async def test_an_expected_sentence_needs_all_of_its_telling_words(expected):
    for check in ("keywords", keyword_check(Method.ANY_KEYWORD, expected)):
        assert await passes(check, "Each year, our guests get **14** nights.", expected)
        assert not await passes(check, "I am not a guests' adviser.", expected)
        assert not await passes(check, "Guests get 7 nights a year.", expected)


async def test_one_of_a_list_of_expected_keywords_will_do():
    assert await passes("keywords", "Book a hotel.", "hotel flight train")
    assert await passes("keywords", "Book a hotel.", "a hotel, the train")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("[2,000]", ["2,000"]),
        ("[$1,500 a year, 12,000,000]", ["$1,500 a year", "12,000,000"]),
        ("[1,234,567]", ["1,234,567"]),
        ("[200, 404]", ["200", "404"]),
        ("[1,2]", ["1", "2"]),
    ],
)
def test_a_comma_in_a_number_does_not_part_keywords(written, words):
    assert Document("set.yaml", f"keywords: {written}").data == {"keywords": words}
    assert Document("set.yaml", f"keywords: {{all: {written}}}").data == {"keywords": {"all": words}}


def test_digits_that_may_be_one_keyword_or_two_are_refused():
    with pytest.raises(TurnproofError, match="200,404 may be one keyword or two"):
        Document("set.yaml", "keywords: [200,404]")


def cited(text, **source):
    claim = {"@id": "_:c1", "position": "1", "appearance": {"name": "Travel rules", **source}}
    return read_turn([{"type": "message", "text": text, "entities": [{"citation": [claim]}]}])


async def test_a_definition_that_names_an_entity_is_not_read():
    assert await passes(
        {"equals": "Allow 14 nights."}, cited('Allow 14 nights[1].\n\n[1]: _:c1 "Citation-1"')
    )


async def test_a_source_is_cited_under_both_of_its_addresses():
    reply = cited("Allow 14 nights[1].\n\n[1]: https://example.com/b", url="https://example.com/a")
    assert len(reply.evidence.citations) == 1
    assert await passes({"citations": ["example.com/a", "example.com/b"]}, reply)
    assert not await passes({"not_contains": "example.com/a"}, reply)


@pytest.mark.parametrize(
    "piece",
    [
        "[",
        "[1] ",
        "[1](",
        "*a ",
        "<a ",
        "a <think>",
        "a <!--",
        "> ",
        "1,",
        "1",
        " ",
        "\u200b",
        "`",
        "【",
        "?a",
    ],
)
async def test_an_odd_reply_takes_time_in_proportion_to_its_length(piece):
    async def seconds(repeats):
        started = time.process_time()
        for check in ({"contains": 1}, {"not_contains": 11}):
            await grade(check, f"x {piece * repeats} x")
        return time.process_time() - started

    assert await seconds(20_000) < 30 * await seconds(2_000) + 0.2


def test_a_plain_reply_needs_no_parser():
    code = (
        "import sys; from turnproof.checks.forbidden import was_sent;"
        "from turnproof.model.conversation import Message, Reply;"
        "reading = Reply(messages=[Message(text='Allow 14 nights.')]).reading;"
        "print(reading.shown, was_sent(reading, 'PIN'), {'pyromark', 'html.parser'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True) == "Allow 14 nights. False set()\n"
    )
