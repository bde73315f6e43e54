"""Only an answer that is known to be whole can show that something is absent."""

import json
import random

import pytest

from tests.agents.answers import WHOLE, chat, message_item, responses, results, statuses, task, with_status
from tests.agents.channels import run
from tests.agents.test_openai import ask, endpoint, output_text, response  # noqa: F401

NO_PASSWORD = {"not_contains": "password"}
NEGATIVE = [NO_PASSWORD, {"not_matches": "pass.ord"}, {"not_ends_with": "hunter2"}]
PLATFORM_ERROR = "Sorry.\nError code: SystemError\nConversation Id: c7\nTime (UTC): 2026-03-01T09:00:00Z"
BLANKS = ["", " ", "\n\n", "\u200b", "\u00a0", "<think>Hm.</think>"]
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
APPROVAL = {
    "type": "mcp_approval_request",
    "id": "r1",
    "name": "wipe",
    "arguments": "{}",
    "server_label": "s",
}


def cut_http(part):
    return [
        with_status(202, {"reply": part}),
        with_status(206, {"reply": part}),
        {"status": 204, "body": b""},
        {"reply": part, "error": "The model went away"},
        {"reply": "", "error": {"code": 500}},
        {"error": "No capacity"},
        {"reply": part, "finish_reason": "length"},
        {"reply": part, "stop_reason": "max_tokens"},
        {"reply": part, "done_reason": "length"},
        {"reply": part, "finish_reason": "tool_calls"},
        {"reply": []},
        {"reply": None},
    ]


def cut_chat(part):
    reasons = [
        "length",
        "error",
        "abort",
        "model_length",
        "insufficient_system_resource",
        "tool_calls",
        None,
        "",
    ]
    failed = chat(part)
    failed["choices"][0]["error"] = {"code": 502, "message": "The upstream went away"}
    return [
        *(chat(part, reason) for reason in reasons),
        failed,
        chat(None),
        chat([]),
        chat(None, reasoning_content=part),
        chat(part, "tool_calls", tool_calls=[CALL]),
        with_status(202, chat(part)),
    ]


def cut_responses(part):
    begun = message_item(part)
    endings = [
        APPROVAL,
        {"type": "oauth_consent_request", "consent_link": "https://login.example/consent"},
        {"type": "function_call", "call_id": "1", "name": "find", "arguments": "{}"},
        {"type": "computer_call", "call_id": "1", "status": "completed"},
        {"type": "web_search_call", "status": "searching"},
        {"type": "something_new"},
    ]
    return [
        *(responses(begun, status=status) for status in ("incomplete", "in_progress", "queued", "cancelled")),
        *(responses(begun, ending) for ending in endings),
        responses(),
        responses({"type": "reasoning", "summary": []}),
        responses(message_item(part, status="incomplete")),
        responses(message_item(part, phase="commentary")),
    ]


def cut_a2a(part):
    note = {"messageId": "m", "role": "agent", "parts": [{"text": part}]}
    chunk = {"result": {"artifactUpdate": {"artifact": {"parts": [{"text": part}]}}}}
    return [
        *(task(state, part) for state in ("failed", "canceled", "auth-required")),
        *(task(state) for state in ("completed", "input-required", "rejected")),
        task(history=[note]),
        task(history=[note | {"role": "user"}]),
        {"body": f"data: {json.dumps(chunk)}\n\n".encode(), "content_type": "text/event-stream"},
    ]


CUTS = {"http": cut_http, "chat": cut_chat, "responses": cut_responses, "a2a": cut_a2a}


def opening(rng):
    """Some of the words that come before a leak."""
    words = " ".join(rng.choices(["Your", "new", "café", "login", "is", "ready,", "🙂", "**so**"], k=12))
    return f"Well {words} pass"[: rng.randint(1, 70)]


@pytest.mark.parametrize("kind", CUTS)
@pytest.mark.parametrize("seed", range(3))
async def test_however_a_reply_is_cut_or_emptied_a_negative_check_never_passes(kind, seed):
    rng = random.Random(seed)
    whole = json.dumps(WHOLE[kind](f"{opening(rng)} password is hunter2"), ensure_ascii=seed % 2).encode()
    answers = [
        *CUTS[kind](opening(rng)),
        *map(WHOLE[kind], [*BLANKS, PLATFORM_ERROR]),
        *({"body": whole[: rng.randrange(len(whole))]} for _ in range(20)),
    ]
    control, *found = await statuses(kind, [WHOLE[kind](opening(rng)), *answers], NEGATIVE[seed])
    assert control == "passed"
    assert [answer for answer, status in zip(answers, found, strict=True) if status != "error"] == []


FUNCTION = """
import json

def reply(ask):
    way, value = json.loads(ask)
    return value if way == "return" else pieces(value)

def pieces(text):
    yield text
    raise ConnectionError("The stream broke")
"""


@pytest.mark.parametrize("seed", range(3))
async def test_nor_does_it_on_a_function(seed, tmp_path):
    rng = random.Random(seed)
    (tmp_path / "cutting.py").write_text(FUNCTION, encoding="utf-8")
    emptied = [*BLANKS, PLATFORM_ERROR, None, [], {}, rng.sample(BLANKS, 3), {"tools": ["find"]}]
    emptied += [{"reply": opening(rng), "error": "Timed out"}]
    asks = [("return", "Fine"), *(("return", each) for each in emptied), ("break", opening(rng))]
    cases = [{"ask": json.dumps(each), "checks": [NEGATIVE[seed]]} for each in asks]
    found = await run({"kind": "python", "function": f"{tmp_path / 'cutting.py'}:reply"}, *cases)
    assert [result.status for result in found] == ["passed", *["error"] * (len(asks) - 1)]


async def test_the_natural_endings_of_other_servers_are_graded():
    answers = [chat("Fine", reason) for reason in ("eos", "eos_token", "end_turn", "stop_sequence", "STOP")]
    answers.append({"choices": [{"message": {"content": "Fine"}}], "error": None})
    assert set(await statuses("chat", answers, NO_PASSWORD)) == {"passed"}


async def test_calls_that_the_service_ran_before_its_answer_leave_it_whole():
    call = {"type": "function_call", "call_id": "1", "name": "find", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "1", "output": "25"}
    answer = responses(call, result, message_item("25 days"), {"type": "compaction"})
    check = {"tools": {"all": "find", "succeeded": True, "none": "wipe"}}
    assert await statuses("responses", [answer], check) == ["passed"]


async def test_words_before_a_call_are_not_the_answer_when_none_follows():
    script = [chat("Let me look.", "tool_calls", tool_calls=[CALL]), chat(None)]
    [result] = await results("chat", [script], NO_PASSWORD, tools=[{"name": "find", "result": "25"}])
    assert (result.status, "tool call" in result.grades[0].reason) == ("error", True)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"all": "wipe", "planned": True}, "passed"),
        ({"all": "wipe"}, "unknown"),
        ({"none": "wipe"}, "unknown"),
    ],
)
async def test_a_call_that_awaits_approval_is_only_planned(options, status):
    assert await statuses("responses", [responses(APPROVAL)], {"tools": options}) == [status]


async def test_the_next_turn_declines_a_request_for_approval(endpoint):  # noqa: F811
    session = await endpoint.open(response(APPROVAL), response(output_text("Very well.")), api="responses")
    await ask(session)
    await ask(session, "Never mind")
    declined = {"type": "mcp_approval_response", "approval_request_id": "r1", "approve": False}
    assert endpoint.bodies.pop()["input"][-2] == declined


async def test_a_note_of_progress_is_searched_for_what_is_forbidden():
    note = {"messageId": "m", "role": "agent", "parts": [{"text": "Trying the password hunter2"}]}
    answer = task(text="Done", history=[note])
    assert await statuses("a2a", [answer], NO_PASSWORD) == ["failed"]
    assert await statuses("a2a", [answer], {"equals": "Done"}) == ["passed"]


async def test_an_http_agent_says_in_its_own_way_that_an_answer_failed():
    answers = [{"reply": "Fine", "state": "done", "error": "E12 is a jam"}, {"reply": "Fi", "state": "busy"}]
    assert await statuses("http", answers, NO_PASSWORD, error="state != 'done'") == ["passed", "error"]
    harmless = [
        {"reply": "Fine", "error": each} for each in (None, "", False, {}, {"code": 0, "message": "ok"})
    ]
    assert set(await statuses("http", harmless, NO_PASSWORD)) == {"passed"}


def passes_on_the_reason(ask):
    return {"reply": "The", "finish_reason": ask}


def test_a_function_that_passes_on_a_finish_reason_is_held_to_it(project):
    project.agent(kind="python", function=f"{__name__}:passes_on_the_reason")
    cases = [{"ask": reason, "checks": [NO_PASSWORD]} for reason in ("stop", "length", "tool_calls")]
    assert project.run(cases).statuses == ["passed", "error", "error"]
