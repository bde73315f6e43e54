"""The connector, driven by bravado: it checks the definition against the schema of OpenAPI 2.0, and each
request and answer against the definition."""

import json
import time

import pytest
from bravado.client import SwaggerClient
from bravado.exception import HTTPUnauthorized
from bravado.requests_client import RequestsClient

from tests.team.people import bearer, person, team_server


def client_for(definition, token):
    http = RequestsClient()
    http.session.trust_env = False
    scheme = definition["securityDefinitions"]["token"]
    http.set_api_key(definition["host"], token, param_name=scheme["name"], param_in=scheme["in"])
    return SwaggerClient.from_spec(definition, http_client=http, config={"use_models": False})


def test_a_flow_lists_sets_starts_a_run_and_reads_its_gate(project, endpoint):
    cases = [{"ask": ask, "checks": [{"equals": "yes"}]} for ask in ("yes", "yes", "no")]
    project("import", project.write("set.yaml", {"name": "Basics", "cases": cases}), "--agent", "bot")
    with team_server(project.folder, jobs=True) as served:
        headers = bearer(served.workspace, person(served.workspace, "ada", administrator=True))
        definition = served.api.get("/connector.json", headers=headers).json()
        assert not any(word in json.dumps(definition) for word in ("anyOf", "oneOf", "$ref"))
        flow = client_for(definition, headers["Authorization"])
        body = definition["paths"]["/runs"]["post"]["parameters"][0]["schema"]
        choices = body["properties"]["set_id"]["x-ms-dynamic-values"]
        [found] = flow.sets.list_sets(**choices["parameters"]).result()[choices["value-collection"]]
        assert found[choices["value-title"]] == "Basics"

        def outcome(**more):
            run_id = flow.runs.start_run(body={"set_id": found["id"], **more}).result()["id"]
            while not (overview := flow.runs.summarise_run(run_id=run_id).result())["finished"]:
                assert not overview["gate"]["met"]
                time.sleep(0.1)
            return overview

        strict, lenient = outcome(), outcome(gate={"min_pass_rate": 60})
        assert strict["gate"] == {"met": False, "objections": ["1 case did not pass"]}
        assert lenient["gate"]["met"] and (lenient["summary"]["passed"], lenient["summary"]["total"]) == (
            2,
            3,
        )
        assert lenient["url"] == f"{served.url}/runs/{lenient['id']}"
        assert flow.runs.summarise_run(run_id=strict["id"], base=lenient["id"]).result()["gate"]["met"]
        with pytest.raises(HTTPUnauthorized):
            client_for(definition, "Bearer wrong").sets.list_sets().result()
