"""A custom connector for Power Automate: three routes of the API, described in OpenAPI 2.0.

Power Automate imports no later version of OpenAPI, and its designer shows every field of a schema. So the
definition is cut from the API's own description: `_ACTIONS` names the routes and the fields that a flow
needs, and their paths, types and help come from the routes themselves.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field
from yarl import URL

from turnproof.api.dependencies import CurrentWorkspace, Site
from turnproof.api.runs import NamedRun
from turnproof.formats.run_json import Gate
from turnproof.model.base import Model
from turnproof.model.grades import Status
from turnproof.model.run import RunStatus
from turnproof.model.summary import Counts
from turnproof.workspace.results import runs
from turnproof.workspace.results.gating import present_objections

router = APIRouter(tags=["Runs"])
Json = dict[str, Any]


class RunOverview(Model):
    """How a run stands, with no word of its cases."""

    id: str
    name: str
    status: RunStatus
    finished: bool = Field(description="Whether it has ended and waits for no late evidence.")
    url: str = Field(description="Its page.")
    summary: Counts
    gate: Gate


@router.get("/runs/{run_id}/summary")
def summarise_run(
    workspace: CurrentWorkspace,
    site: Site,
    run: NamedRun,
    base: Annotated[str | None, Query(description="The id of a run to use as the gate's baseline.")] = None,
) -> RunOverview:
    """A run's counts, and whether it meets its gate. No gate is met until the run has `finished`."""
    # Counted before the gate is asked, so that `finished` is never newer than the gate's answer.
    summary = runs.summary_of(workspace, run)
    objections = present_objections(workspace, run, runs.find_run(workspace, base) if base else None)
    awaits_evidence = run.status == RunStatus.COMPLETED and summary.pending > 0
    return RunOverview(
        id=run.id,
        name=run.name,
        status=run.status,
        finished=run.status != RunStatus.RUNNING and not awaits_evidence,
        url=f"{site}/runs/{run.id}",
        summary=Counts.model_validate(summary, from_attributes=True),
        gate=Gate.of(objections),
    )


@dataclass(frozen=True, slots=True)
class _Action:
    """A route as a step of a flow. Fields are named by their paths, and a path takes all that is below it."""

    title: str
    gives: tuple[str, ...]
    takes: tuple[str, ...] = ()


_COUNTS = tuple(f"summary.{name}" for name in ("pass_rate", "total", *Status))
_ACTIONS = {
    "list_sets": _Action("List test sets", ("items.id", "items.name", "items.agent", "items.cases", "page")),
    "start_run": _Action(
        "Start a run",
        gives=("id", "name", "status", "notices"),
        takes=("set_id", "agent", "profile", "name", "tags", "repeat", "gate.min_pass_rate"),
    ),
    "summarise_run": _Action(
        "Get a run's summary and gate", gives=("id", "name", "status", "finished", "url", "gate", *_COUNTS)
    ),
}
_SETS_TO_CHOOSE_FROM = {
    "operationId": "list_sets",
    "value-collection": "items",
    "value-path": "id",
    "value-title": "name",
    "parameters": {"limit": 1000},
}
_SAME_IN_BOTH_VERSIONS = ("type", "format", "description", "enum")
_TOKEN = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": 'The word "Bearer", a space, and an API token.',
}


def connector(description: Json, site: str, prefix: str) -> Json:
    """The connector for the server at `site`, from the description of its API."""
    paths: dict[str, Json] = {}
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            if action := _ACTIONS.get(operation["operationId"]):
                converted = _operation(operation, action, description["components"]["schemas"])
                paths.setdefault(path.removeprefix(prefix), {})[method] = converted
    address = URL(site)
    return {
        "swagger": "2.0",
        "info": description["info"],
        "host": address.host_port_subcomponent,
        "basePath": prefix,
        "schemes": [address.scheme],
        "consumes": ["application/json"],
        "produces": ["application/json"],
        "securityDefinitions": {"token": _TOKEN},
        "security": [{"token": []}],
        "paths": paths,
    }


def _operation(operation: Json, action: _Action, models: Json) -> Json:
    def schema_of(message: Json, fields: tuple[str, ...]) -> Json:
        return _schema(message["content"]["application/json"]["schema"], models, fields)

    parameters = []
    for each in operation.get("parameters", ()):
        place = {"name": each["name"], "in": each["in"], "required": each["required"]}
        encoding = {"x-ms-url-encoding": "single"} if each["in"] == "path" else {}
        parameters.append(place | encoding | _field(each["name"], each["schema"], models, ()))
    if action.takes:
        body = schema_of(operation["requestBody"], action.takes)
        body["properties"]["set_id"] |= {
            "x-ms-summary": "Test set",
            "x-ms-dynamic-values": _SETS_TO_CHOOSE_FROM,
        }
        parameters.append({"name": "body", "in": "body", "required": True, "schema": body})
    status = min(operation["responses"])
    return {
        "operationId": operation["operationId"],
        "summary": action.title,
        "description": operation["description"].partition(". ")[0].rstrip(".") + ".",
        "parameters": parameters,
        "responses": {
            status: {
                "description": "Done.",
                "schema": schema_of(operation["responses"][status], action.gives),
            },
            "default": {
                "description": "Not done.",
                "schema": schema_of(operation["responses"]["4XX"], ("message",)),
            },
        },
    }


def _field(name: str, schema: Json, models: Json, fields: tuple[str, ...]) -> Json:
    return _schema(schema, models, fields) | {"x-ms-summary": name.replace("_", " ").capitalize()}


def _schema(schema: Json, models: Json, fields: tuple[str, ...]) -> Json:
    """A schema without references or alternatives. It has only `fields`, or all where none is named."""
    if "anyOf" in schema:  # only ever a type or null, which 2.0 spells as an extension
        [kind] = (each for each in schema["anyOf"] if each != {"type": "null"})
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return _schema(kind | rest, models, fields) | {"x-nullable": True}
    if "$ref" in schema:
        schema = models[schema["$ref"].rpartition("/")[2]] | schema
    converted = {key: schema[key] for key in _SAME_IN_BOTH_VERSIONS if key in schema}
    if "items" in schema:
        converted["items"] = _schema(schema["items"], models, fields)
    if "properties" in schema:
        names = dict.fromkeys(path.partition(".")[0] for path in fields) or schema["properties"]
        converted["properties"] = {}
        for name in names:
            below = tuple(path.partition(".")[2] for path in fields if path.startswith(f"{name}."))
            converted["properties"][name] = _field(name, schema["properties"][name], models, below)
        if required := [name for name in schema.get("required", ()) if name in names]:
            converted["required"] = required
    return converted
