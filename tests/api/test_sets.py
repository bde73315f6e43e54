import io
import json
import zipfile

import pytest


@pytest.fixture(autouse=True)
def agent(project):
    project.agent(kind="demo")


def create(api, cases, **more):
    return f"/sets/{api.post('/sets', json={'name': 'Set', 'cases': cases, **more}).json()['id']}"


def asks(api, path, **params):
    return [case["turns"][0]["ask"] for case in api.get(path, params=params).json()["cases"]]


def test_a_set_is_edited_a_version_at_a_time(api):
    path = create(api, [{"id": "hr/a", "ask": "a"}, {"ask": "b"}])
    [c] = api.post(f"{path}/cases", json={"based_on": 1, "cases": [{"ask": "c"}], "position": 0}).json()[
        "ids"
    ]
    case = api.get(f"{path}/cases/hr/a").json()["case"]
    case["turns"][0]["ask"] = "A"
    assert api.put(f"{path}/cases/hr/a", json={"based_on": 2, "case": case}).json()["number"] == 3
    assert api.put(f"{path}/cases/hr/a", json={"based_on": 2, "case": {"ask": "late"}}).status_code == 409
    api.post(f"{path}/cases/hr/a/duplicate", json={"based_on": 3})
    api.post(f"{path}/cases/{c}/move", json={"based_on": 4, "position": 3})
    assert asks(api, path) == ["A", "A", "b", "c"]
    api.delete(f"{path}/cases/{c}", params={"based_on": 5})
    api.patch(path, json={"based_on": 6, "name": "Renamed", "checks": [{"meaning": 70}]})
    assert api.get(path).json()["checks"] == [{"meaning": 70}]
    assert (asks(api, path), asks(api, path, version=1)) == (["A", "A", "b"], ["a", "b"])
    assert api.post(f"{path}/versions/1/restore", json={"based_on": 7}).json()["name"] == "Set"
    assert api.get(f"{path}/versions").json()["page"]["total"] == 8
    assert api.post(f"{path}/duplicate").json()["name"] == "Set (copy)"
    assert api.delete(path, params={"based_on": 8}).status_code == 204
    assert [each["name"] for each in api.get("/sets").json()["items"]] == ["Set (copy)"]


def test_pages_cover_a_set_once(api):
    path, seen, offset = create(api, [{"ask": str(n)} for n in range(450)]), [], 0
    while offset is not None:
        page = api.get(path, params={"offset": offset, "limit": 150}).json()
        seen, offset = seen + [case["turns"][0]["ask"] for case in page["cases"]], page["page"]["next"]
    assert seen == list(map(str, range(450)))
    assert api.get(path, params={"limit": 5000}).status_code == 422


def test_bad_cases_come_back_by_field(api):
    answer = api.post(
        "/sets", json={"name": "Set", "cases": [{"ask": "a"}, {"ask": "b", "checks": ["equal"]}]}
    )
    assert (
        answer.status_code == 422 and 'Did you mean "equals"' in answer.json()["fields"]["cases.1.checks.0"]
    )
    assert api.get("/sets").json()["items"] == []


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"\xff\xfe{",
        b"[" * 100_000,
        b'{"name": "\\ud800"}',
        b'{"name": "Set", "cases": [{"ask": "a", "checks": [{"contains": "\\ud800"}]}]}',
        b'{"name": "Set", "cases": [{"ask": "a", "variables": {"x": "\\ud800"}}]}',
        b'{"name": "Set", "cases": [{"ask": "a", "wait": NaN}]}',
        b'{"name": "Set", "checks": [{}]}',
        b'{"name": "Set", "cases": [{"submit": {"a": %s1%s}}]}' % (b"[" * 300, b"]" * 300),
    ],
    ids=lambda body: repr(body[:70]),
)
def test_a_bad_body_is_the_callers_fault(api, body):
    answer = api.post("/sets", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code in (400, 422), answer.text


def test_json_that_is_sent_as_a_form_is_explained(api):
    answer = api.post("/sets", data={'{"name": "Set"}': ""})
    assert (answer.status_code, "Content-Type" in answer.json()["message"]) == (422, True)


def upload(api, name, data, **form):
    return api.post("/imports", files={"file": (name, data)}, data=form)


def test_an_update_from_a_plain_table_keeps_the_settings_that_it_cannot_hold(api):
    path = create(api, [{"ask": "a"}], description="About leave", checks=["not_empty"])
    upload(api, "Set.csv", b"Question\nb\n", update=True)
    kept = api.get(path).json()
    assert (asks(api, path), kept["description"], kept["checks"]) == (["b"], "About leave", ["not_empty"])
    upload(api, "Set.yaml", b"cases: [{ask: c}]", update=True)
    assert (asks(api, path), api.get(path).json().get("checks", [])) == (["c"], [])


@pytest.mark.parametrize("encoding", ["\0", "hex"])
def test_an_encoding_that_is_none_is_refused(api, encoding):
    answer = upload(api, "set.csv", b"Question\nb\n", encoding=encoding)
    assert answer.status_code == 422 and "encoding" in answer.text


def test_cases_are_searched(api):
    path = create(api, [{"ask": ask} for ask in ("Leave?", "Pay?", "Sick leave?")])
    found = api.get(path, params={"q": "LEAVE", "offset": 1}).json()
    assert (found["positions"], found["page"]["total"]) == ([2], 2)
    assert asks(api, path, q="leave") == ["Leave?", "Sick leave?"]


def test_a_preview_shows_what_is_read_and_stores_nothing(api):
    table = "Eins;Zwei\nWie spät ist es?;Zwölf Uhr.\nWo?;Hier.\n".encode("utf-16")
    columns = json.dumps({"question": "Eins", "expected": "Zwei"})
    preview = upload(api, "de.csv", table, preview=True, columns=columns, limit=1).json()
    [listed] = preview["sets"]
    assert (listed["total"], [case["turns"][0]["expected"] for case in listed["cases"]]) == (
        2,
        ["Zwölf Uhr."],
    )
    assert preview["detected"][0]["separator"] == ";" and api.get("/sets").json()["items"] == []
    [stored] = upload(api, "de.csv", table, columns=columns, agent="bot", limit=1).json()["sets"]
    assert asks(api, f"/sets/{stored['id']}") == ["Wie spät ist es?", "Wo?"]


def test_an_uploads_name_is_never_a_path(project, api):
    project.write("private.yaml", {"cases": [{"ask": "Private"}]})
    answer = upload(api, str(project.folder / "private.yaml"), b"")
    assert answer.status_code == 422 and "empty" in answer.json()["problems"][0]["message"]


@pytest.mark.parametrize("ending", ["yaml", "json", "csv", "xlsx"])
def test_an_export_is_imported_unchanged(api, ending):
    cases = [{"ask": "=1+1", "expected": "Größe", "checks": ["equals"]}]
    path = create(api, cases, name='Größe: "a/b"')
    exported = api.get(f"{path}/export", params={"format": ending})
    assert exported.headers["content-disposition"].endswith(f"Gr%C3%B6%C3%9Fe_%20_a_b_.{ending}")
    [again] = upload(api, f"again.{ending}", exported.content).json()["sets"]
    assert api.get(f"/sets/{again['id']}").json()["cases"] == api.get(path).json()["cases"]
    assert api.get("/templates", params={"format": ending}).content


def test_an_export_for_studio_says_what_it_left_out(api):
    path = create(api, [{"ask": "a", "expected": "b", "checks": [{"latency": 1}]}])
    exported = api.get(f"{path}/export", params={"format": "csv", "layout": "studio"})
    with zipfile.ZipFile(io.BytesIO(exported.content)) as archive:
        assert "latency" in archive.read("What was left out.txt").decode()


def test_a_number_is_text_as_written_where_text_is_due_and_else_a_number(api):
    checks = '[{"contains": 1.10}, {"latency": 2.50}, {"attachments": {"subset": {"price": 0.50}}}]'
    turn = '{"submit": {"amount": 0.50}, "expected": 2.50, "wait": 1.50, "checks": ' + checks + "}"
    body = f'{{"name": "Set", "checks": {checks}, "cases": [{{"turns": [{turn}]}}]}}'
    made = api.post("/sets", content=body, headers={"Content-Type": "application/json"})
    assert made.is_success, made.text
    stored = api.get(f"/sets/{made.json()['id']}").json()
    [turn] = stored["cases"][0]["turns"]
    wanted = [{"contains": "1.10"}, {"latency": 2.5}, {"attachments": {"subset": {"price": 0.5}}}]
    assert (stored["checks"], turn["checks"]) == (wanted, wanted)
    assert (turn["submit"], turn["expected"], turn["wait"]) == ({"amount": 0.5}, "2.50", 1.5)
