from tests.identity.tenant import CLIENT, SCOPE, TENANT
from turnproof.workspace.access import Actor

KEY = "sk-very-secret-123"


def test_an_agent_is_tried_added_changed_and_deleted_without_its_secret_coming_back(api, endpoint):
    settings = {"kind": "http", "url": endpoint.url, "headers": {"X-Key": KEY}}
    assert api.post("/connection-tests", json={"settings": settings}).json()["ok"]
    added = api.post("/agents", json={"name": "Help desk", "settings": settings})
    shown = added.json()["settings"]
    changed = api.put("/agents/Help desk", json={"based_on": 1, "settings": shown | {"rate": "9/second"}})
    moved = api.put(
        "/agents/Help desk", json={"based_on": 2, "settings": shown | {"url": endpoint.url + "2"}}
    )
    tried = api.post("/connection-tests", json={"name": "Help desk"})
    misshapen = api.post("/agents", json={"settings": settings})
    answers = [added, changed, moved, tried, misshapen, api.get("/agents")]
    assert [answer.status_code for answer in answers] == [201, 200, 422, 200, 422, 200]
    assert not any(KEY in answer.text for answer in answers)
    assert (list(moved.json()["fields"]), list(misshapen.json()["fields"])) == (["headers.X-Key"], ["name"])
    assert [call.headers["X-Key"] for call in endpoint.calls] == [KEY, KEY]
    assert api.delete("/agents/Help desk").status_code == 204
    assert api.get("/agents/Help desk").status_code == 404
    assert api.delete("/agents/bot").status_code == 403


def test_a_failed_connection_is_a_finding(api, endpoint):
    endpoint.answer = lambda _: (401, "No", {})
    tried = api.post("/connection-tests", json={"name": "bot"}).json()
    assert not tried["ok"] and "401" in tried["findings"][0]["message"]


def test_the_judge_is_set_up_once_and_then_changed_by_version(api):
    settings = {"base_url": "https://judge.example/v1", "model": "small", "api_key": KEY}
    assert api.get("/judge").status_code == 404
    shown = api.put("/judge", json={"settings": settings}).json()["settings"]
    assert api.put("/judge", json={"settings": settings}).status_code == 422
    assert api.put("/judge", json={"based_on": 1, "settings": shown | {"model": "large"}}).status_code == 200
    assert api.put("/judge", json={"based_on": 1, "settings": shown}).status_code == 409
    assert api.get("/judge").json()["settings"] == settings | {"model": "large", "api_key": "[secret]"}
    assert api.delete("/judge").status_code == 204


def test_a_profile_is_its_owners_until_it_is_shared(served, api):
    def names():
        return [each["name"] for each in api.get("/sign-ins").json()["items"]]

    served.act_as(Actor("user:ann", "Ann"))
    api.post("/profiles", json={"name": "staff", "settings": {"kind": "token", "token": KEY}})
    assert api.post("/connection-tests", json={"section": "profiles", "name": "staff"}).json()["ok"]
    assert api.post("/sign-ins/staff").status_code == 400
    served.act_as(Actor("user:bob", "Bob"))
    assert (names(), api.put("/profiles/staff/sharing", json={"shared": True}).status_code) == ([], 404)
    served.act_as(Actor("user:ann", "Ann"))
    api.put("/profiles/staff/sharing", json={"shared": True})
    served.act_as(Actor("user:bob", "Bob"))
    assert (names(), api.delete("/profiles/staff").status_code) == (["staff"], 403)


def test_the_schemas_offer_every_check_and_no_kind_that_runs_code(api):
    schemas = api.get("/schemas").json()
    assert "pass_score" in schemas["checks"]["meaning"]["properties"]
    assert "directline" in schemas["agents"] and "python" not in schemas["agents"]


def test_a_chat_becomes_a_set(project, api):
    project.agent(kind="demo")
    chat = f"/chats/{api.post('/chats').json()['id']}"
    said = [
        api.post(f"{chat}/turns", json={"ask": ask}).json() for ask in ("How much leave do I get?", "Hello")
    ]
    assert [turn["text"] for turn in api.get(chat, params={"first": 1}).json()["turns"]] == [said[1]["text"]]
    assert api.post(f"{chat}/turns", json={"press": "No such button"}).status_code == 400
    [whole] = api.post(f"{chat}/cases").json()["cases"]
    [question] = api.post(f"{chat}/cases", json={"form": "questions", "checks": {0: ["equals"]}}).json()[
        "cases"
    ]
    assert (len(whole["turns"]), question["turns"][0]["expected"]) == (2, said[0]["text"])
    assert api.post("/sets", json={"name": "From a chat", "cases": [question]}).status_code == 201
    assert project("run", "From a chat", "--json").statuses == ["passed"]
    assert "How much leave" in api.get(f"{chat}/recording").text
    assert (api.delete(chat).status_code, api.get(chat).status_code) == (204, 404)


def test_a_person_signs_in_to_a_stored_profile_with_a_code(tenant, api):
    def accounts():
        return [each["account"] for each in api.get("/sign-ins").json()["items"]]

    settings = {"tenant_id": TENANT, "client_id": CLIENT, "scope": SCOPE, "authority": tenant.url}
    api.post("/profiles", json={"name": "me", "settings": settings})
    code = api.post("/sign-ins/me").json()
    assert (code["code"], accounts()) == ("WDJB-MJHT", [None])
    assert api.post("/sign-in-polls", json={"ticket": code["ticket"]}).json()["account"] == tenant.person
    assert api.post("/connection-tests", json={"section": "profiles", "name": "me"}).json()["ok"]
    api.delete("/profiles/me")
    api.post("/profiles", json={"name": "me", "settings": settings})
    assert accounts() == [None]
    assert api.delete("/sign-ins/me").status_code == 204
