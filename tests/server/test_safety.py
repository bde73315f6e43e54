import http.client
import json
from urllib.parse import urlsplit

import pytest
from starlette.exceptions import HTTPException

from tests.team.people import bearer, person
from turnproof.api.dependencies import Team
from turnproof.server.safety import MAX_BODY_BYTES

AGENT = {"name": "a", "settings": {"kind": "demo"}}


def agents(served):
    return [each["name"] for each in served.api.get("/agents").json()["items"]]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_request_for_or_from_another_site_is_refused(served, headers):
    assert served.api.post("/agents", json=AGENT, headers=headers).status_code == 403
    assert served.api.get("/agents", headers=headers).status_code == 403
    assert agents(served) == []


def test_a_link_from_another_site_opens_but_its_form_does_not_post(served):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert served.api.get("/docs", headers=link).status_code == 200
    assert served.api.post("/agents", json=AGENT, headers=link).status_code == 403


def test_a_change_with_a_cookie_or_outside_the_api_must_name_its_origin(served):
    served.app.post("/form")(lambda: "saved")
    assert served.api.post(f"{served.url}/form").status_code == 403
    assert served.client.post("/form").json() == "saved"
    cookie = {"Cookie": "session=1"}
    assert served.api.post("/agents", json=AGENT, headers=cookie).status_code == 403
    assert served.client.post("/api/v1/agents", json=AGENT, headers=cookie).status_code == 201


def test_behind_a_proxy_the_public_address_is_the_only_other_one(serve):
    served = serve(team=Team("https://tests.example"))
    served.api.headers.update(bearer(served.workspace, person(served.workspace, "ann")))
    public = {"Host": "tests.example", "Origin": "https://tests.example"}
    assert served.api.post("/agents", json=AGENT, headers=public).status_code == 201
    assert served.api.get("/agents", headers=public | {"Origin": "http://tests.example"}).status_code == 403
    assert served.api.get("/agents", headers={"Host": "other.example"}).status_code == 403


def test_every_answer_forbids_inline_code_and_other_hosts(served):
    served.app.get("/api/v1/crash")(lambda: 1 / 0)
    answers = [
        served.client.get(path) for path in ("/nothing", "/static/app.css", "/api/v1/runs", "/api/v1/crash")
    ]
    answers.append(served.client.get("/", headers={"Host": "other.example"}))
    assert [answer.status_code for answer in answers] == [404, 200, 200, 500, 403]
    assert answers[0].headers["content-type"].startswith("text/html") and "division" not in answers[3].text
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        sources = {word for directive in policy.split(";") for word in directive.split()[1:]}
        assert "default-src 'none'" in policy and sources == {"'none'", "'self'", "data:"}


def connect(served):
    return http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=60)


def test_an_upload_that_says_it_is_too_large_is_refused_before_it_is_sent(served):
    connection = connect(served)
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(200 << 20)}
    connection.request("POST", "/api/v1/imports", headers=headers)
    answer = connection.getresponse()
    assert (answer.status, "100 MB" in json.load(answer)["message"]) == (413, True)
    connection.close()


def test_a_body_without_a_length_is_refused_as_it_passes_the_limit(served):
    connection = connect(served)
    connection.request("POST", "/api/v1/sets", headers={"Transfer-Encoding": "chunked"})
    for size in [1 << 20] * (MAX_BODY_BYTES >> 20) + [1]:
        connection.send(b"%x\r\n%s\r\n" % (size, b" " * size))
    assert connection.getresponse().status == 413
    connection.close()


def test_every_route_of_the_api_asks_who_is_there(served):
    def nobody(_):
        raise HTTPException(401, "Sign in.")

    served.app.state.identify = nobody
    for path, operations in served.api.get("/openapi.json").json()["paths"].items():
        for method in (each for each in operations if operations[each]["tags"] != ["Teams"]):
            assert served.client.request(method, path).status_code == 401, (method, path)
