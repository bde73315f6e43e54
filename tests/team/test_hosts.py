"""Whom a team server calls before anyone has set a list. Every address here is a loopback server's."""

import pytest

from tests.team.people import bearer, person


@pytest.fixture
def ask(team):
    people = {
        "root": bearer(team.workspace, person(team.workspace, "root", administrator=True)),
        "ann": bearer(team.workspace, person(team.workspace, "ann")),
    }

    def ask(who, route, **json):
        answer = team.api.request(*route.split(), headers=people[who], json=json or None)
        return answer.raise_for_status().json()

    return ask


def share(ask, agent, role):
    ask("root", f"PUT /agents/{agent}/grants/{ask('ann', 'GET /accounts/me')['id']}", role=role)


def test_a_user_cannot_make_the_server_call_itself_until_the_address_is_listed(endpoint, ask):
    settings = {"kind": "http", "url": endpoint.url}
    ask("ann", "POST /agents", name="mine", settings=settings)
    webhook = ask("ann", "POST /agents/mine/webhooks", url=endpoint.url)["id"]
    chat = ask("ann", "POST /chats", agent="mine")["id"]
    refusals = [
        ask("ann", "POST /connection-tests", settings=settings),
        ask("ann", "POST /connection-tests", name="mine"),
        ask("ann", f"POST /chats/{chat}/turns", ask="Hi"),
        ask("ann", f"POST /agents/mine/webhooks/{webhook}/test"),
    ]
    assert [each for each in refusals if "under Administration, Allowed hosts" not in str(each)] == []
    assert endpoint.calls == []
    ask("root", "PUT /hosts", hosts=[*ask("root", "GET /hosts")["hosts"], "127.0.0.1"])
    assert ask("ann", "POST /connection-tests", name="mine")["ok"]
    assert ask("root", "GET /hosts")["hosts"] == ["*", "127.0.0.1"]


def test_what_an_administrator_set_up_works_for_all_until_another_changes_its_address(endpoint, ask):
    endpoint.answer = lambda _: "Hello"
    ask("root", "POST /agents", name="theirs", settings={"kind": "http", "url": endpoint.url})
    share(ask, "bot", "viewer")
    share(ask, "theirs", "owner")
    assert [ask("ann", "POST /connection-tests", name=name)["ok"] for name in ("bot", "theirs")] == [True] * 2
    webhook = ask("root", "POST /agents/bot/webhooks", url=endpoint.url)["id"]
    assert ask("root", f"POST /agents/bot/webhooks/{webhook}/test")["problem"] is None
    moved = {"kind": "http", "url": f"{endpoint.url}/elsewhere"}
    assert "server's own machine" in str(ask("ann", "POST /connection-tests", name="theirs", settings=moved))
    assert len(endpoint.calls) == 3
