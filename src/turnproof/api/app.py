"""Adds the REST API to an application: its routes, its OpenAPI description and a page to try it on.

Each resource has a module of routes in this package. A route only translates between HTTP and an operation of
`workspace`, which checks the caller's rights.
"""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic_core import from_json, to_json

from turnproof.api import (
    chats,
    connector,
    files,
    generation,
    matrix,
    monitoring,
    operations,
    results,
    reviewing,
    runs,
    sets,
    setups,
    studio,
    team,
)
from turnproof.api.dependencies import Site
from turnproof.api.errors import Failure
from turnproof.api.responses import as_json, download
from turnproof.model.errors import TurnproofError

# FastAPI's own page starts Swagger UI from an inline script, which the content security policy forbids.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Turnproof API</title>
<link rel="icon" href="swagger/favicon-32x32.png">
<link rel="stylesheet" href="swagger/swagger-ui.css">
<main id="api"></main>
<script src="swagger/swagger-ui-bundle.js"></script>
<script src="docs.js"></script>
</html>
"""
_SCRIPT = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#api", deepLinking: true, validatorUrl: null});\n'
PREFIX = "/api/v1"


def install_docs(app: FastAPI, api: APIRouter) -> None:
    """Describes the routes of the API, and none of the pages."""

    @cache
    def description() -> dict[str, Any]:
        return get_openapi(
            title="Turnproof",
            version=version("turnproof"),
            description="Test conversational agents: run test sets, grade the replies, see what changed.",
            routes=api.routes,
        )

    def for_power_automate(site: Site) -> Response:
        definition = connector.connector(description(), site, PREFIX)
        return download("turnproof-connector.json", [to_json(definition, indent=2)])

    answers: dict[str, Callable[..., Response]] = {
        "connector.json": for_power_automate,
        "openapi.json": lambda: as_json(description()),
        "docs": lambda: HTMLResponse(_PAGE),
        "docs.js": lambda: Response(_SCRIPT, media_type="text/javascript"),
    }
    for name, answer in answers.items():
        app.add_api_route(f"{api.prefix}/{name}", answer, name=name, include_in_schema=False)
    app.mount(f"{api.prefix}/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))


def install(app: FastAPI) -> None:
    """Adds the API and its description to an application."""
    api = APIRouter(
        prefix=PREFIX,
        dependencies=[Depends(_require_strict_json)],
        responses={"4XX": {"model": Failure, "description": "The request was not carried out."}},
        generate_unique_id_function=lambda route: route.name,
    )
    # A name may hold a slash, so `/agents/{name}` of setups comes after the routes that go on from it.
    for module in (
        chats,
        sets,
        files,
        generation,
        runs,
        results,
        connector,
        reviewing,
        matrix,
        monitoring,
        operations,
        studio,
        team,
        setups,
    ):
        api.include_router(module.router)
    app.include_router(api)
    install_docs(app, api)


async def _require_strict_json(request: Request) -> None:
    """Refuses NaN and lone surrogates, which Python's parser accepts and the store cannot hold."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith("json") and (body := await request.body()):
        try:
            from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
        except ValueError as error:
            raise TurnproofError(f"The body is not valid JSON in UTF-8: {error}.") from None
