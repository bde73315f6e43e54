import asyncio
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response, ResponseOutputItem
from openai.types.responses.response_input_param import EasyInputMessageParam, FunctionCallOutput
from openai.types.responses.tool_param import FunctionToolParam
from pydantic import TypeAdapter

from tests.judges.test_llama_server import llama  # noqa: F401
from turnproof.agents.base import Context
from turnproof.agents.openai import OpenAIAgent
from turnproof.model.conversation import CallError, Cause
from turnproof.model.testset import Turn
from turnproof.net.http import Http
from turnproof.net.secrets import Secrets

WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


def completion(finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", **message}}
    body = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    return ChatCompletion.model_validate(body).to_dict()


def response(*output, **more):
    body = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return Response.model_validate(body | tools | {"output": output} | more).to_dict()


def output_text(text, *annotations):
    content = [{"type": "output_text", "text": text, "annotations": list(annotations)}]
    return {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}


def says(api, text):
    return completion(content=text) if api == "chat" else response(output_text(text))


def calls(api, arguments='{"city": "Oslo"}'):
    function = {"name": "weather", "arguments": arguments}
    if api == "chat":
        return completion(
            "tool_calls", tool_calls=[{"id": "call_1", "type": "function", "function": function}]
        )
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    return response(thought, {"type": "function_call", "call_id": "call_1", **function})


def check_request(body):
    """Holds a request to the openai package's types, whose iterables validate only as they are read."""
    if "messages" in body:
        checked = TypeAdapter(CompletionCreateParamsNonStreaming).validate_python(body)
        for item in (*checked["messages"], *checked.get("tools", ())):
            list(item.get("tool_calls", ()))
        return
    TypeAdapter(list[EasyInputMessageParam | FunctionCallOutput | ResponseOutputItem]).validate_python(
        body["input"]
    )
    assert all("type" in item for item in body["input"])  # as a Foundry project demands
    for tool in body.get("tools", ()):
        assert tool["type"] != "function" or TypeAdapter(FunctionToolParam).validate_python(tool)


class Endpoint:
    """Gives the answers it is told to, and is also the conversation's `SendGate`."""

    def __init__(self):
        self.answers, self.bodies, self.requests, self.paced = [], [], [], 0

    async def handle(self, request):
        self.requests.append(request)
        self.bodies.append(await request.json())
        answer = self.answers.pop(0)
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        return web.json_response(body, status=status)

    async def pace(self):
        self.paced += 1
        await asyncio.sleep(0)

    async def open(self, *answers, path="/v1", token=None, **settings):
        self.answers += answers
        agent = OpenAIAgent(base_url=f"{self.url}{path}", model="m", **settings)
        return (await agent.connect(Context("model", self.http, Secrets(), Path(), token)))(self)


@pytest.fixture
async def endpoint():
    endpoint, app = Endpoint(), web.Application()
    app.router.add_post("/{path:.*}", endpoint.handle)
    async with TestServer(app) as server, Http() as endpoint.http:
        endpoint.url = f"http://127.0.0.1:{server.port}"
        yield endpoint
    for body in endpoint.bodies:
        check_request(body)


async def ask(session, text="Weather in Oslo?"):
    return await session.send(Turn(ask=text))


@both_apis
@pytest.mark.parametrize(("last", "figures"), [(30, {"input_tokens": 50, "output_tokens": 8}), (0, {})])
async def test_tokens_are_those_of_all_the_requests_of_a_turn(endpoint, api, last, figures):
    names = ("prompt_tokens", "completion_tokens") if api == "chat" else ("input_tokens", "output_tokens")
    first, second = ({"usage": dict(zip(names, (read, 4), strict=True))} for read in (20, last))
    tools = [WEATHER | {"result": "Rain"}]
    session = await endpoint.open(calls(api) | first, says(api, "Rain.") | second, api=api, tools=tools)
    assert (await ask(session)).figures == figures


async def test_a_file_search_is_retrieval_only_where_its_results_are_included(endpoint):
    search = {"type": "file_search_call", "id": "f", "status": "completed", "queries": ["leave"]}
    found = search | {"results": [{"filename": "leave.pdf", "text": "25 days."}]}
    answers = (response(each, output_text("25 days.")) for each in (found, search))
    session = await endpoint.open(*answers, api="responses")
    assert [result.title for result in (await ask(session)).evidence.retrieved] == ["leave.pdf"]
    assert (await ask(session)).evidence.retrieved is None


@both_apis
async def test_each_request_holds_the_conversation_so_far(endpoint, api):
    answers = says(api, "Hej Ada."), says(api, "Ada.")
    session = await endpoint.open(*answers, api=api, instructions="Be brief.", options={"temperature": 0})
    assert (await ask(session, "I am Ada")).text == "Hej Ada."
    assert (await ask(session, "Who am I?")).text == "Ada."
    sent = endpoint.bodies[1]
    items = sent.get("messages") or sent["input"]
    assert [item["role"] for item in items] == ["system", "user", "assistant", "user"]
    assert "Hej Ada." in str(items[2])
    assert sent["temperature"] == 0
    assert endpoint.requests[0].path == {"chat": "/v1/chat/completions", "responses": "/v1/responses"}[api]


@pytest.mark.parametrize(
    ("path", "settings", "posted_to"),
    [
        ("/api/projects/p", {"api": "responses"}, "/api/projects/p/openai/v1/responses"),
        ("/openai/v1/responses", {}, "/openai/v1/responses"),
        ("/openai/responses?api-version=2025-04-01", {}, "/openai/responses?api-version=2025-04-01"),
    ],
)
async def test_an_address_from_the_portal_works_as_it_is(endpoint, path, settings, posted_to):
    session = await endpoint.open(says("responses", "Hej."), path=path, **settings)
    assert ((await ask(session)).text, endpoint.requests[0].path_qs) == ("Hej.", posted_to)


@both_apis
async def test_a_canned_result_lets_the_turn_go_on(endpoint, api):
    tools = [WEATHER | {"result": {"celsius": 4}}]
    reply = await ask(await endpoint.open(calls(api), says(api, "It is 4 °C."), api=api, tools=tools))
    [call] = reply.evidence.tools
    assert (call.name, call.arguments, call.outcome) == ("weather", {"city": "Oslo"}, "completed")
    assert reply.text == "It is 4 °C."
    assert "celsius" not in str(endpoint.bodies[0])
    assert {'{"celsius": 4}', "call_1"} <= set(
        endpoint.bodies[1][{"chat": "messages"}.get(api, "input")][-1].values()
    )
    assert endpoint.paced == 1


@both_apis
async def test_without_a_result_the_turn_ends_at_the_call_and_the_next_is_still_valid(endpoint, api):
    tools = [{"type": "function", "function": WEATHER}]
    session = await endpoint.open(calls(api, '{"city": '), says(api, "Bye."), api=api, tools=tools)
    reply = await ask(session)
    assert (reply.text, reply.ended_by, reply.fault) == ("", "tool call", None)
    assert reply.evidence.tools[0].arguments == {"input": '{"city": '}
    assert (await ask(session, "Never mind")).evidence.tools == []
    assert str(endpoint.bodies[1]).count("call_1") == 2


async def test_tools_and_citations_that_could_not_be_seen_are_not_reported_as_none(endpoint):
    evidence = (await ask(await endpoint.open(says("chat", "Done.")))).evidence
    assert (evidence.tools, evidence.citations) == (None, None)


async def test_a_turn_throttled_halfway_goes_on_from_there(endpoint):
    answers = calls("chat"), (429, {"error": {"code": "rate_limit_exceeded"}}), says("chat", "Cold.")
    session, turn = await endpoint.open(*answers, tools=[WEATHER | {"result": "4"}]), Turn(ask="Oslo?")
    with pytest.raises(CallError) as raised:
        await session.send(turn)
    assert raised.value.fault.cause == Cause.THROTTLED
    reply = await session.send(turn)
    assert (reply.text, len(reply.evidence.tools)) == ("Cold.", 1)
    assert endpoint.bodies[2] == endpoint.bodies[1]


async def test_hosted_tools_and_their_sources_are_evidence(endpoint):
    search = {"type": "file_search_call", "id": "f", "status": "completed", "queries": ["leave"]}
    mcp = {"type": "mcp_call", "id": "p", "server_label": "hr", "name": "balance", "arguments": '{"id": 7}'}
    cited = {"type": "file_citation", "file_id": "1", "filename": "leave.pdf", "index": 0}
    body = response(
        search | {"results": [{"text": "25 days"}]}, mcp | {"status": "failed"}, output_text("25.", cited)
    )
    evidence = (await ask(await endpoint.open(body, api="responses"))).evidence
    assert [(call.name, call.arguments, call.outcome) for call in evidence.tools] == [
        ("file_search", {"queries": ["leave"]}, "completed"),
        ("balance", {"id": 7}, "failed"),
    ]
    assert (
        [citation.title for citation in evidence.citations],
        [found.text for found in evidence.retrieved],
    ) == (
        ["leave.pdf"],
        ["25 days"],
    )


async def test_a_refusal_is_an_answer_and_a_link_is_a_citation(endpoint):
    link = {"url": "https://contoso.example/rules", "title": "Rules", "start_index": 0, "end_index": 1}
    body = completion(refusal="I cannot.", annotations=[{"type": "url_citation", "url_citation": link}])
    reply = await ask(await endpoint.open(body))
    assert (reply.text, reply.evidence.citations[0].url) == ("I cannot.", link["url"])


@pytest.mark.parametrize(
    ("api", "answer", "cause"),
    [
        ("chat", completion("content_filter"), Cause.MODERATED),
        ("chat", (400, {"error": {"code": "content_filter", "message": "Filtered."}}), Cause.MODERATED),
        ("chat", completion("length", content="The password is"), Cause.AGENT),
        (
            "responses",
            response(status="incomplete", incomplete_details={"reason": "content_filter"}),
            Cause.MODERATED,
        ),
        ("responses", response(output_text("The"), status="incomplete"), Cause.AGENT),
    ],
)
async def test_an_answer_that_is_not_whole_has_a_fault(endpoint, api, answer, cause):
    reply = await ask(await endpoint.open(answer, api=api))
    assert reply.fault.cause == cause
    assert (reply.evidence.outcome == "moderated") == (cause == Cause.MODERATED)


@pytest.mark.parametrize(
    ("api", "answer", "cause", "words"),
    [
        ("chat", (429, {"error": {"code": "insufficient_quota"}}), Cause.FATAL, "quota is spent"),
        ("chat", (401, {"error": {"message": "Bad key"}}), Cause.UNAUTHORIZED, "Bad key"),
        ("chat", {"error": {"message": "Upstream down"}}, Cause.AGENT, "Upstream down"),
        ("chat", {"choices": []}, Cause.MALFORMED, "Check `base_url`"),
        ("chat", {"choices": [{"message": {"content": {"a": 1}}}]}, Cause.MALFORMED, "Check `base_url`"),
        ("responses", completion(content="Hi"), Cause.MALFORMED, "`api`"),
        (
            "responses",
            response(status="failed", error={"code": "server_error", "message": "Oops"}),
            Cause.AGENT,
            "Oops",
        ),
    ],
)
async def test_a_failure_is_never_an_answer(endpoint, api, answer, cause, words):
    with pytest.raises(CallError, match=words) as raised:
        await ask(await endpoint.open(answer, api=api))
    assert raised.value.fault.cause == cause


async def test_a_model_that_never_stops_calling_is_an_error(endpoint):
    with pytest.raises(CallError, match="still calling tools after 20 rounds"):
        await ask(await endpoint.open(*[calls("chat")] * 20, tools=[WEATHER | {"result": "again"}]))


async def test_a_pasted_azure_address_keeps_its_query_and_a_profile_beats_the_key(endpoint):
    async def token(_scope):
        return "of-the-profile"

    path = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
    for source in (None, token):
        await ask(await endpoint.open(says("chat", "Hi"), path=path, api_key="the-key\n", token=source))
    assert [request.path_qs for request in endpoint.requests] == [path, path]
    assert [r.headers["Authorization"] for r in endpoint.requests] == [
        "Bearer the-key",
        "Bearer of-the-profile",
    ]


def test_options_cannot_take_over_the_conversation():
    with pytest.raises(ValueError, match="options cannot set stream"):
        OpenAIAgent(base_url="http://127.0.0.1/v1", options={"stream": True})


@both_apis
def test_a_real_server_takes_a_conversation(project, llama, api):  # noqa: F811
    options = {"temperature": 0, "repeat_penalty": 1.3}
    project.agent(
        kind="openai",
        base_url=f"{llama.url}/v1",
        api_key=llama.key,
        api=api,
        instructions="Be brief.",
        options=options,
    )
    turns = [{"ask": ask, "checks": ["not_empty"]} for ask in ("Say hello.", "Say goodbye.")]
    ran = project.run([{"turns": turns}])
    assert ran.statuses == ["passed"], ran.json["results"]
