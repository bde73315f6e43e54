"""What the emulator does not serve: an agent's components, and answers that are not Dataverse's."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.evidence.wire import message, step, trace, user
from turnproof.evidence.dataverse import DataverseFinder
from turnproof.evidence.sources import Dataverse
from turnproof.model.base import now
from turnproof.model.conversation import CallError, Conversation, Message, Reply
from turnproof.model.testset import Turn
from turnproof.net.http import Http

COMPONENTS = [
    {"botcomponentid": "9", "schemaname": "bot.topic.Untitled", "name": "Escalate", "data": ""},
    {
        "botcomponentid": "8",
        "schemaname": "bot.action.Flow1",
        "name": "Flow 1",
        "data": "modelDisplayName: Book leave\r\n",
    },
]


def row(identity, *activities, batch=0):
    metadata = json.dumps({"BotName": "bot", "BatchId": batch})
    return {
        "name": f"{identity}_guid",
        "content": json.dumps({"activities": activities}),
        "metadata": metadata,
    }


async def finding(page, *, components=None, identity="c", messages=0):
    """What is made of one turn, given what the two tables answer. Without components, they are forbidden."""
    filters = []

    async def serve(request):
        filters.append(request.query["$filter"])
        if request.match_info["table"] == "conversationtranscripts":
            return web.json_response(page)
        return web.json_response({"value": components}, status=200 if components else 403)

    async def token(profile, scope):
        assert (profile, scope) == ("reader", f"{server.make_url('').origin()}/.default")
        return "token"

    app = web.Application()
    app.router.add_get("/api/data/v9.2/{table}", serve)
    async with TestServer(app) as server, Http() as http:
        finder = DataverseFinder(
            Dataverse(url=str(server.make_url("/main.aspx")), profile="reader"), http, token
        )
        record = (await finder.fetch([identity], now()))[identity]
    live = Conversation(replies=[Reply(messages=[Message(text="…")] * messages)])
    return finder.read(record, [Turn(ask="Help")], live), filters


async def test_a_redirect_is_named_by_the_agents_components_or_else_leaves_the_topics_partial():
    page = {"value": [row("c", user("Help"), trace("DialogRedirect", {"targetDialogId": "9"}))]}
    evidence = (await finding(page, components=COMPONENTS))[0].replies[0].evidence
    assert ([topic.display_name for topic in evidence.topics], evidence.partial) == (["Escalate"], [])
    evidence = (await finding(page))[0].replies[0].evidence
    assert (evidence.topics, evidence.partial) == ([], ["topics"])


async def test_a_renamed_tool_gets_its_display_name():
    found, _ = await finding(
        {"value": [row("c", user("Help"), *step("bot.action.Flow1"))]}, components=COMPONENTS
    )
    assert found.replies[0].evidence.tools[0].display_name == "Book leave"


async def test_a_transcript_that_lacks_its_later_rows_is_partial_and_is_asked_for_again():
    first, second = row("c", user("Help"), message("Wait")), row("c", message("Done"), batch=10)
    found, _ = await finding({"value": [first]}, messages=2)
    assert (found.final, found.replies[0].evidence.partial) == (False, ["topics", "tools"])
    found, _ = await finding({"value": [second, first]}, messages=2)
    assert (found.final, found.replies[0].text) == (True, "Wait\n\nDone")


async def test_an_id_stays_text_in_the_query():
    identity = "a_b') or true&x=+#"
    _, filters = await finding({"value": [row(identity, user("Help"))]}, identity=identity)
    assert filters[0] == "startswith(name,'a_b'') or true&x=+#_')"


@pytest.mark.parametrize(
    ("page", "words"),
    [({"value": [], "@odata.nextLink": "/elsewhere"}, "not its next page"), ({"hello": 1}, "Check `url`")],
)
async def test_an_answer_that_is_not_dataverses_is_refused(page, words):
    with pytest.raises(CallError, match=words):
        await finding(page)


async def test_a_damaged_transcript_does_not_hold_up_the_others():
    found, _ = await finding({"value": [row("d") | {"content": '{"activities": ['}, row("c", user("Help"))]})
    assert found.final
