import pytest
from jsonschema import Draft202012Validator

from tests.identity.tenant import tenant  # noqa: F401


@pytest.fixture(scope="session")
def description(tmp_path_factory):
    from tests.serving import serving

    with serving(tmp_path_factory.mktemp("empty")) as served:
        return served.api.get("/openapi.json").json()


@pytest.fixture
def as_described(description):
    """Makes a client fail on any JSON answer that differs from what the API's description says."""

    def operation_of(request):
        parts = request.url.path.split("/")
        for path, operations in description["paths"].items():
            steps = path.split("/")
            fits = len(steps) == len(parts) and all(
                a == b or "{" in a for a, b in zip(steps, parts, strict=True)
            )
            if fits and request.method.lower() in operations:
                return operations[request.method.lower()]
        return None

    def check(response):
        operation = operation_of(response.request)
        if (
            operation
            and response.status_code != 204
            and response.headers.get("content-type") == "application/json"
        ):
            if "content-disposition" in response.headers:
                return
            response.read()
            answers = operation["responses"]
            described = answers[str(response.status_code) if response.is_success else "4XX"]
            schema = described["content"]["application/json"]["schema"]
            Draft202012Validator(schema | {"components": description["components"]}).validate(response.json())

    def watch(client):
        client.event_hooks["response"].append(check)
        return client

    return watch


@pytest.fixture
def api(served, as_described):
    return as_described(served.api)
