"""Each peer starts and answers, so that a broken one is told apart from a broken product."""

import subprocess

import aiohttp
import psycopg
import pytest

from tests.peers.programs import PEERS


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What are the high priority requests?", "One request has high priority: the server migration."),
        ('"é" \\ {{a}} ${b}\n😀', '"é" \\ {{a}} ${b}\n😀'),
    ],
)
async def test_the_sdk_bot_answers_or_echoes(sdk_bot, question, answer):
    async with aiohttp.ClientSession(sdk_bot, raise_for_status=True) as web:
        started = await (await web.post("/v3/directline/conversations")).json()
        path = f"/v3/directline/conversations/{started['conversationId']}/activities"
        await web.post(path, json={"type": "message", "from": {"id": "me"}, "text": question})
        activities = (await (await web.get(path)).json())["activities"]

    assert [activity["text"] for activity in activities] == [question, answer]


def test_postgres_keeps_databases_apart_and_across_a_restart(postgres):
    first, second = postgres.new_database(), postgres.new_database()
    with psycopg.connect(first) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 1")
    postgres.stop()
    try:
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(first)
    finally:
        postgres.start()

    for url, table in [(first, "kept"), (second, None)]:
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT to_regclass('kept')::text").fetchone() == (table,)


def test_node_finds_its_packages(node):
    code = "require('axe-core'); import('oidc-provider').then(module => console.log(module.default.name))"
    assert subprocess.check_output([node, "-e", code], cwd=PEERS, encoding="utf-8").strip() == "Provider"


def test_llama_server_runs(llama_server):
    assert "--ctx-size" in subprocess.check_output([llama_server, "--help"], encoding="utf-8")


def test_chromium_is_found(chromium):
    assert chromium.is_file()
