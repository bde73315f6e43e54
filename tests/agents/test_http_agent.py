import json
from urllib.parse import parse_qs, urlsplit

import pytest

AWKWARD = 'He said "no" \\ \\n\nnext\tline {{ask}} {{conversation_id}} ${HOME} 100% &a=b 🙂'


def case(ask, **more):
    return {"ask": ask, "checks": ["not_empty"], **more}


def test_a_question_arrives_unchanged(project, endpoint):
    project.agent(
        kind="http", url=endpoint.url + "?q={{ask}}", body={"message": "{{ask}}", "in": ["<{{ ask }}>"]}
    )
    assert project.run([{"ask": AWKWARD, "checks": [{"equals": AWKWARD}]}]).code == 0
    [call] = endpoint.calls
    assert call.body == {"message": AWKWARD, "in": [f"<{AWKWARD}>"]}
    assert parse_qs(urlsplit(call.path).query) == {"q": [AWKWARD]}


def test_a_stateless_agent_gets_the_history_of_its_own_conversation(project, endpoint):
    project.agent(kind="http", url=endpoint.url, body={"message": "{{ask}}", "history": "{{history}}"})
    project.run([{"turns": [case("a"), case("b")]}, case("c")])
    assert {call.ask: call.body["history"] for call in endpoint.calls} == {
        "a": [],
        "b": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "a"}],
        "c": [],
    }


def test_an_id_or_cookie_that_the_agent_assigns_stays_in_its_conversation(project, endpoint):
    project.agent(kind="http", url=endpoint.url, conversation_id="id")
    endpoint.answer = lambda c: (200, json.dumps({"reply": "ok", "id": c.ask}), {"Set-Cookie": f"s={c.ask}"})
    project.run([{"turns": [case("a"), case("b")]}, case("c")], "--concurrency", 1)
    seen = {call.ask: (call.body["session"], call.headers.get("Cookie")) for call in endpoint.calls}
    assert seen == {"a": (None, None), "b": ("a", "s=a"), "c": (None, None)}


def test_jmespath_finds_the_messages_and_the_evidence(project, endpoint):
    paths = {
        "reply": "out[].text",
        "topics": "intent",
        "tools": "calls",
        "citations": "docs",
        "suggested_actions": "next",
    }
    project.agent(kind="http", url=endpoint.url, **paths)
    endpoint.answer = lambda _: {
        "out": [{"text": "One."}, {"text": "Two."}],
        "intent": "Leave",
        "calls": [{"function": {"name": "balance", "arguments": '{"year": 2027}'}}],
        "docs": ["https://example.com/leave"],
        "next": ["Thanks"],
    }
    checks = [{"topic": "Leave"}, {"tools": ["balance"]}, "citations", {"suggested_actions": "Thanks"}]
    ran = project.run([{"ask": "q", "checks": checks}])
    [turn] = ran.json["results"][0]["turns"]
    assert (ran.code, turn["reply"], turn["topics"], turn["tools"]) == (
        0,
        "One.\n\nTwo.",
        ["Leave"],
        ["balance"],
    )
    assert turn["sent_at"] <= turn["received_at"]
    assert turn["raw"][1]["received"]["intent"] == "Leave"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, "boom", {}), "HTTP 500"),
        ((200, "<html>Sign in</html>", {}), "HTML page"),
        ((200, '{"reply": "cut', {}), "JSON was due"),
        ((200, '{"reply": "cut', {"Content-Length": 99}), "broke"),
        ({"text": "elsewhere"}, 'nothing at "reply" (it has: text)'),
        ({"reply": [{"text": "nested"}]}, "unexpected shape"),
        ((200, '{"reply": "x", "deep": ' + "[" * 150 + "]" * 150 + "}", {}), "nested more than 100"),
        ((200, "x" * (17 << 20), {}), "16 MB"),
        ((307, "", {"Location": "/elsewhere"}), "redirect"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_an_error_that_names_its_cause_and_touches_no_other_case(
    project, endpoint, answer, cause
):
    endpoint.answer = lambda call: answer if call.ask == "bad" else "fine"
    ran = project.run([{"ask": ask, "checks": [{"not_contains": "secret"}]} for ask in ("a", "bad", "b")])
    assert (ran.code, ran.statuses) == (1, ["passed", "error", "passed"])
    assert cause in ran.json["results"][1]["grades"][0]["reason"]
    assert endpoint.asks.count("bad") == 1


def test_a_setting_that_the_agent_cannot_honour_is_refused_before_it_is_called(project, endpoint):
    ran = project.run([case("a"), case("b", greet=True), case("c", variables={"x": 1})])
    assert (ran.code, endpoint.calls) == (2, [])
    assert "`greet`" in ran.err
    assert "`variables`" in ran.err


def test_a_proxy_from_the_environment_carries_the_call(project, endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", endpoint.url.removesuffix("/chat"))
    monkeypatch.setenv("no_proxy", "")
    project.agent(kind="http", url="http://agent.invalid/chat")
    assert project.run([case("a")]).code == 0
    assert endpoint.calls[0].path == "http://agent.invalid/chat"


def test_a_platform_error_that_is_passed_on_is_no_answer(project, endpoint):
    text = "Sorry.\nError code: SystemError\nConversation Id: abc\nTime (UTC): 2026-01-01T10:00:00Z"
    assert project.run([case(text), case("What is an error code?")]).statuses == ["error", "passed"]


def test_no_spelling_of_a_secret_is_stored(project, endpoint, monkeypatch):
    monkeypatch.setenv("PIN", "p4711")
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.hidden-signature"
    project.agent(
        kind="http",
        url=endpoint.url.replace("//", "//me:hidden%40password@") + "?code=hidden%2Fcode%3D",
        headers={"Cookie": "a=1; sid=hidden-cookie"},
        body={"message": "{{ask}}", "pin": "${PIN}", "subscriptionKey": "hidden-key"},
    )
    endpoint.answer = lambda call: {
        "reply": " ".join([call.path, call.headers["Authorization"], "hidden-cookie"]),
        "session": token,
    }
    assert project.run([case("a")]).code == 0
    [call] = endpoint.calls
    assert (call.body["pin"], call.body["subscriptionKey"]) == ("p4711", "hidden-key")
    secrets = ["hidden", "p4711", call.headers["Authorization"].split()[1]]
    assert [secret for secret in secrets if secret.encode() in project.stored_bytes()] == []
