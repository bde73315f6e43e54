import json

import pytest

from tests.emulator.clients import USER, chat, kinds
from turnproof.emulator import Emulator


async def script(turn):
    turn.intent("Leave")
    turn.search(outcome="moderated")
    turn.say(turn.text)


async def get_transcripts(web, emulator, *ids, **query):
    query["$filter"] = " or ".join("startswith(name,'{}')".format(each.replace("'", "''")) for each in ids)
    return await web.get(f"{emulator.url}/api/data/v9.2/conversationtranscripts", params=query, headers=USER)


async def transcripts(web, emulator, *ids):
    page = await (await get_transcripts(web, emulator, *ids)).json()
    rows = page["value"]
    while link := page.get("@odata.nextLink"):
        page = await (await web.get(link, headers=USER)).json()
        rows += page["value"]
    return rows


def activities(rows):
    ordered = sorted(rows, key=lambda row: json.loads(row["metadata"])["BatchId"])
    return [activity for row in ordered for activity in json.loads(row["content"])["activities"]]


async def query(web, emulator, text):
    return await web.post(f"{emulator.url}/v1/apps/emulator-app/query", json={"query": text}, headers=USER)


async def test_a_batched_filter_finds_transcripts_with_what_was_not_live(web):
    async with Emulator(script, live_traces=False) as emulator:
        for session in ("a", "it's", "c"):
            await chat(web, emulator, "Hi", session)
        rows = await transcripts(web, emulator, "a_", "it's", *(f"{number:036}" for number in range(200)))

    assert sorted(row["name"].rsplit("_", 1)[0] for row in rows) == ["a", "it's"]
    logged = activities(rows[:1])
    assert {"IntentRecognition", "DynamicPlanReceived", "GPTAnswer", "SessionInfo"} < set(kinds(logged))
    assert [each["from"]["role"] for each in logged if each["type"] == "message"] == [1, 0]


async def test_split_and_paged_rows_join_to_the_whole_transcript(web):
    async with Emulator(script) as emulator:
        await chat(web, emulator, "Hi")
        [whole] = await transcripts(web, emulator, "c1")
        emulator.settings.transcript_row_size, emulator.settings.page_size = 1, 5
        parts = await transcripts(web, emulator, "c1")

    assert len(parts) > 10
    assert emulator.count("transcripts") == 4
    assert activities(parts) == activities([whole])


async def test_a_connected_agent_writes_its_own_row(web):
    async def hand_over(turn):
        with turn.connected_agent("Payroll") as child:
            child.tool("GetPayslip")

    async with Emulator(hand_over) as emulator:
        await chat(web, emulator, "Hi")
        rows = await transcripts(web, emulator, "c1")

    calls_tool = {json.loads(row["metadata"])["BotName"]: "GetPayslip" in row["content"] for row in rows}
    assert calls_tool == {"tp_agent": False, "tp_Payroll": True}


async def test_evidence_is_missing_until_its_delay_has_passed(web):
    async def found():
        events = (await (await query(web, emulator, "customEvents")).json())["tables"][0]["rows"]
        return len(await transcripts(web, emulator, "c1")), len(events)

    async with Emulator(script, transcript_delay=600, telemetry_delay=600) as emulator:
        await chat(web, emulator, "Hi")
        assert await found() == (0, 0)
        emulator.settings.transcript_delay = emulator.settings.telemetry_delay = 0
        assert await found() == (1, 4)


async def test_telemetry_is_filtered_projected_and_ordered(web):
    async with Emulator(script) as emulator:
        for session in ("a", "b|c", "d"):
            await chat(web, emulator, "Hi", session)
        answer = await query(
            web,
            emulator,
            """customEvents
            | extend id = tostring(customDimensions.conversationId)
            | where id in (dynamic(["a", 'b|c'])) and name in ("GenerativeAnswers")
            | order by id
            | project id, customDimensions""",
        )
        [table] = (await answer.json())["tables"]

    assert [column["name"] for column in table["columns"]] == ["id", "customDimensions"]
    assert [row[0] for row in table["rows"]] == ["b|c", "a"]
    assert "Filtered" in json.loads(table["rows"][0][1])["Result"]


@pytest.mark.parametrize(
    "text", ["", "traces", "customEvents | where nmae == 'a'", "customEvents | where name in ('a'"]
)
async def test_a_query_that_is_not_understood_is_refused(web, text):
    async with Emulator() as emulator:
        assert (await query(web, emulator, text)).status == 400


async def test_a_column_that_does_not_exist_is_refused(web):
    async with Emulator() as emulator:
        assert (await get_transcripts(web, emulator, "c1", **{"$select": "name,contents"})).status == 400
