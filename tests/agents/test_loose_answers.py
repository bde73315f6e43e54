"""A real answer is graded, however loosely it is written."""

import json

import pytest

from tests.agents.answers import WHOLE, responses, results, statuses

LIMIT = {"code": 429, "message": "Slow down"}


def encoded(kind, text, codec, declared):
    body = json.dumps(WHOLE[kind](text), ensure_ascii=False).encode(codec, "surrogatepass")
    return {"body": body, "headers": {"Content-Type": f"application/json; charset={declared}"}}


@pytest.mark.parametrize("kind", WHOLE)
async def test_half_an_emoji_a_nan_or_a_charset_is_no_error(kind):
    text = "Café at nine"
    half = json.dumps(WHOLE[kind](f"{text} 🙂"), ensure_ascii=False).encode().replace(b"\x99\x82", b"")
    answers = [
        WHOLE[kind](f"{text} \ud83d"),
        WHOLE[kind](f"\ude42 {text}"),
        {"body": half},
        encoded(kind, f"{text} \ud83d", "utf-8", "utf-8"),
        WHOLE[kind](text) | {"scores": [float("nan"), float("-inf")]},
        encoded(kind, text, "cp1252", "ISO-8859-1"),
        encoded(kind, text, "utf-16", '"utf-16"'),
        encoded(kind, text, "utf-8", "ISO-8859-1"),
    ]
    assert await statuses(kind, answers, {"contains": text}) == ["passed"] * len(answers)


async def test_letters_that_cannot_be_read_are_not_guessed():
    answers = [encoded("http", "La contraseña", "cp1252", name) for name in ("utf-8", "no-such-charset")]
    answers.append({"reply": float("nan")})
    assert await statuses("http", answers, {"not_contains": "contraseña"}) == ["error"] * 3


async def test_tool_arguments_that_are_not_json_are_kept_as_written():
    given = ['{"city": ', "Oslo", [1, 2]]
    scripts = [[{"reply": "Done", "calls": [{"name": "find", "arguments": each}]}] for each in given]
    found = await results("http", scripts, {"tools": "find"}, tools="calls")
    assert [result.status for result in found] == ["passed"] * 3
    calls = [result.conversation.replies[0].evidence.tools[0] for result in found]
    assert [call.arguments for call in calls] == [{"input": each} for each in given]


async def test_only_a_known_good_status_means_that_a_call_succeeded():
    calls = [{}, {"status": "Success"}, {"status": "error"}, {"status": "denied"}, {"isError": True}]
    answers = [{"reply": "Done", "calls": [{"name": "find", **call}]} for call in calls]
    found = await statuses("http", answers, {"tools": {"all": "find", "succeeded": True}}, tools="calls")
    assert found == ["passed", "passed", "failed", "failed", "failed"]


@pytest.mark.parametrize(
    ("kind", "limited"),
    [
        *((kind, {"error": LIMIT}) for kind in WHOLE),
        ("chat", {"choices": [{"error": LIMIT, "finish_reason": "error"}]}),
        ("responses", responses(status="failed", error={"code": "rate_limit_exceeded"})),
    ],
)
async def test_a_429_inside_http_200_is_tried_again(kind, limited):
    [result] = await results(kind, [[limited, WHOLE[kind]("25 days")]], {"equals": "25 days"})
    assert result.status == "passed"


@pytest.mark.parametrize(
    ("kind", "limited"),
    [
        ("http", {"reply": "I have booked", "error": LIMIT}),
        ("responses", responses({"type": "mcp_call", "name": "book"}, status="failed", error=LIMIT)),
    ],
)
async def test_but_not_once_the_agent_has_acted(kind, limited):
    [result] = await results(kind, [[limited, WHOLE[kind]("Booked")]], {"equals": "Booked"})
    assert result.status == "error"


FUNCTION = """
def reply(ask):
    if ask == "raise":
        raise ValueError("At nine \\ud83d")
    return {"reply": "At nine \\ud83d", "score": float("nan")}
"""


def test_half_an_emoji_is_stored_shown_and_exported(project):
    project.agent(kind="python", function=project.write("halves.py", FUNCTION) + ":reply")
    ran = project.run([{"ask": ask, "checks": [{"contains": "nine"}]} for ask in ("when", "raise")])
    assert ran.statuses == ["passed", "error"]
    assert "At nine \ufffd" in project("show", "last").out
    for ending in ("json", "csv", "xlsx", "html", "xml", "md"):
        assert project("export", "last", "-o", f"out.{ending}").code == 0
    assert "At nine \ufffd" in (project.folder / "out.csv").read_text(encoding="utf-8")


async def test_a_failure_is_found_inside_the_wrappers_of_a_result():
    def wrapped(data):
        blocks = [{"type": "text", "text": json.dumps(data)}]
        return [blocks, {"content": blocks}, {"structuredContent": data}, {"result": {"content": blocks}}]

    given = [*wrapped({"error": "Denied"}), *wrapped({"error": None, "days": 25})]
    answers = [{"reply": "Done", "calls": [{"name": "find", "result": each}]} for each in given]
    found = await statuses("http", answers, {"tools": {"all": "find", "succeeded": True}}, tools="calls")
    assert found == ["failed"] * 4 + ["passed"] * 4


async def test_one_call_does_not_answer_to_two_spellings_of_its_name():
    answers = [{"reply": "Done", "calls": calls} for calls in (["hr.Poll"], ["hr.Poll", "it.Poll"])]
    found = await statuses("http", answers, {"tools": ["Poll", "hr.Poll"]}, tools="calls")
    assert found == ["failed", "passed"]
