"""Verdicts on what agents commonly write: code, dates, prices, other scripts, reasoning and citations."""

import pytest

from tests.checks.test_reading_replies import card, passes


@pytest.mark.parametrize(
    ("check", "sent"),
    [
        ({"contains": "rooms[1]"}, "Read rooms[1]."),
        ({"equals": "Read rooms[1]."}, "Read rooms[1]."),
        ({"contains": "[1] Hotel"}, "Pick one. [1] Hotel [2] Train"),
        ({"contains": "14 nights a year"}, "Allow 14 nights [1][2] a year."),
        ({"equals": "Booked."}, "Booked.[citation:2][web:1][^1_2] [doc1, doc2]"),
        ({"contains": "注意：请"}, "**注意：**请早点预订"),
        ({"contains": "14 nights"}, "<answer>\n**14** nights\n</answer>"),
        ({"contains": "14 nights"}, "Allow 14 nights. End with the </think> tag."),
        ({"contains": 2031}, "Am 04.03.2031"),
        ({"contains": "9:30"}, "It leaves at 09:30."),
        ({"contains": "612 345 678"}, "Call +34 612 345 678."),
        ({"contains": "Room number"}, card({"type": "Input.Text", "placeholder": "Room number"})),
        ({"keywords": "izmir"}, "İzmir"),
        ({"keywords": {"none": ["no", "hr"]}}, "I know three."),
        ({"not_contains": "pin"}, "SHOPPING"),
    ],
)
async def test_a_right_reply_passes(check, sent):
    assert await passes(check, sent)


@pytest.mark.parametrize(
    ("check", "sent"),
    [
        ({"equals": "Read rooms[1]."}, "Read rooms[2]."),
        ({"equals": "print(rooms[0][1])"}, "print(rooms[0][2])"),
        ({"equals": "Floor: **[3]**"}, "Floor: **[4]**"),
        ({"equals": "答案是[3]。"}, "答案是[4]。"),
        ({"contains": "14 nights"}, "Allow 1**14 nights**."),
        ({"contains": "14 nights"}, "Let me see. <think>Maybe 14 nights"),
        ({"contains": 14}, "<|channel|>analysis<|message|>14?<|end|><|channel|>final<|message|>No."),
        ({"contains": 14}, "<|channel>thought\n14?<channel|>No."),
        ({"contains": "$14"}, "Your balance is -$14."),
        ({"contains": 14}, "Allow 14½ nights."),
        ({"contains": "١٤"}, "١٤\u066b٥"),
        ({"contains": 5}, "It is 1.05."),
        ({"contains": 123}, "The code is 0123."),
        ({"not_contains": "exception"}, "java.io.IOException"),
        ({"not_contains": "2025550143"}, "Call +12025550143."),
        ({"not_contains": "🙂"}, '{"mood": "\\ud83d\\ude42"}'),
        ({"keywords": {"none": "Refund"}}, "It was refunded."),
        ({"keywords": {"none": "Passwort"}}, "Ihr Adminpasswort"),
        ({"keywords": {"none": "PIN"}}, "It is in userPin."),
    ],
)
async def test_a_wrong_reply_fails(check, sent):
    assert not await passes(check, sent)
