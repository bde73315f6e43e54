"""The API's description, and a page to try it on that loads nothing from another host."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from turnproof.api.responses import as_json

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

    answers: dict[str, Callable[[], Response]] = {
        "openapi.json": lambda: as_json(description()),
        "docs": lambda: HTMLResponse(_PAGE),
        "docs.js": lambda: Response(_SCRIPT, media_type="text/javascript"),
    }
    for name, answer in answers.items():
        app.add_api_route(f"{api.prefix}/{name}", answer, name=name, include_in_schema=False)
    app.mount(f"{api.prefix}/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
