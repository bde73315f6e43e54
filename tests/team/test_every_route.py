"""Every route, as every role and as nobody. The table is in routes.py."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.team.routes import ANYONE, OWNERS, ROWS, STARTER, VIEWERS
from tests.team.world import PEOPLE, QUESTION, REPLY, SETTING, furnished

SENT = ("json", "data", "params", "files")
USUAL = {"name": "hr", "position": 0, "index": 0, "number": 1, "grade": 1, "turn": 1}
SEEN_BY = {REPLY: STARTER, SETTING: OWNERS, QUESTION: VIEWERS}
# A script posts these, so they never become the page that a reload would post again.
POSTED_IN_PLACE = ("POST /agents/{name}/chat", "POST /setups/{section}/test")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with furnished(tmp_path_factory.mktemp("team")) as made:
        yield made


def filled(data, names):
    if isinstance(data, dict):
        return {key: filled(value, names) for key, value in data.items()}
    return data.format_map(names) if isinstance(data, str) else data


def ask(world, who, route, how):
    names = (
        USUAL | world.names | {"chat_id": world.open_chat() if "chat" in route or "way" in str(how) else ""}
    )
    how = filled(how, names)
    method, path = route.format_map(names | how).split()
    headers = dict((world.tokens if path.startswith("/api/") else world.sessions)[who])
    if "Cookie" in headers:  # everyone names the starter's chat
        headers["Cookie"] += f"; turnproof_chat={names['chat_id']}"
    world.served.client.cookies.clear()
    return world.served.client.request(method, path, headers=headers, **{k: how[k] for k in SENT if k in how})


def problem_in(text):
    shown = re.findall(r'(?:class="problem"|role="alert").*?</svg>(.*?)</(?:p|div)>', text, re.S)
    return " ".join(shown) or text[:400]


def outcome(answer, route, how, acted):
    """Whether it was `allowed` or `refused`, or else what happened."""
    status, to_sign_in = answer.status_code, answer.headers.get("location", "").startswith("/sign-in")
    if (
        status == how["gives"]
        if "gives" in how
        else status < 400 and (not to_sign_in or "/sign-out" in route)
    ):
        return "allowed"
    if status in (403, 404, how.get("refusal")) and not acted:
        return "refused"
    return f"HTTP {status}{', and it acted' * acted}: {problem_in(answer.text)}"


def test_every_route_has_a_row(world):
    routes = {
        f"{method} {each.path.replace(':path', '')}{'' if each.methods else '/{file}'}"
        for each in iter_route_contexts(world.served.app.routes)
        for method in each.methods or ["GET"]
    }
    assert routes == {route for _, route, _ in ROWS}, "Bring tests/team/routes.py up to date."


@pytest.mark.parametrize(("allowed", "route", "how"), ROWS, ids=[route for _, route, _ in ROWS])
def test_a_route_serves_only_those_who_may_use_it_and_shows_nothing_private(world, allowed, route, how):
    outcomes, leaks = {}, []
    for who in (*PEOPLE, "nobody"):
        answer = ask(world, who, route, how)
        acted, whole = world.put_back(), f"{answer.headers} {answer.text}"
        leaks += [
            (who, marker) for marker, readers in SEEN_BY.items() if marker in whole and who not in readers
        ]
        if acted and route.startswith("POST /") and " /api/" not in route and route not in POSTED_IN_PLACE:
            assert not answer.is_success, "Redirect after a change, or reloading the page repeats it."
        if who != "nobody" or allowed == ANYONE:
            outcomes[who] = outcome(answer, route, how, acted)
        elif " /api/" in route:
            assert (answer.status_code, answer.headers["www-authenticate"], acted) == (401, "Bearer", False)
        else:
            assert (answer.status_code, answer.headers["location"][:8], acted) == (303, "/sign-in", False)
    assert outcomes == {who: "allowed" if who in allowed else "refused" for who in outcomes}
    assert leaks == []


def test_the_markers_are_there_for_those_who_may_see_them(world):
    run = ask(world, "starter", "GET /api/v1/runs/{run_id}", {}).json()
    shown = (run["message"], run["stages"], run["results"][0]["turns"], run["results"][0]["grades"])
    assert all(REPLY in str(each) for each in shown)
    assert SETTING in ask(world, "owner", "GET /api/v1/runs/{run_id}", {}).text
    assert QUESTION in ask(world, "viewer", "GET /runs/{run_id}", {}).text
