"""Joins the pages to an application."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from turnproof.web.authoring import chat, editor, generating, importing, new_set, sets, setups
from turnproof.web.authoring import signing_in as profile_sign_in
from turnproof.web.operations import schedules
from turnproof.web.rendering import render
from turnproof.web.results import (
    case,
    compare,
    grading,
    home,
    matrix,
    monitoring,
    review,
    run,
    starting,
    studio,
)
from turnproof.web.team import account, administration, sharing, signing_in

_ROUTERS = (
    chat.router,
    editor.router,
    generating.router,
    importing.router,
    new_set.router,
    sets.router,
    setups.router,
    profile_sign_in.router,
    schedules.router,
    monitoring.router,
    account.router,
    administration.router,
    sharing.router,
    signing_in.router,
    studio.router,
    # The pages of results come last, or `/agents/{name}` would take `/agents/{name}/chat`.
    case.router,
    compare.router,
    grading.router,
    home.router,
    matrix.router,
    review.router,
    run.router,
    starting.router,
)
_TITLES = {
    HTTPStatus.UNAUTHORIZED: "Please sign in",
    HTTPStatus.FORBIDDEN: "This is not open to you",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong",
}


def install(app: FastAPI) -> None:
    """Adds the static files, and every page."""
    app.mount("/static", StaticFiles(packages=[("turnproof.web", "static"), ("turnproof.formats", "static")]))
    for router in _ROUTERS:
        app.include_router(router, include_in_schema=False)


def error_page(request: Request, status: int, message: str) -> Response:
    """The page that says why a request was not carried out."""
    title = _TITLES.get(HTTPStatus(status), "That could not be done")
    # No workspace is asked who this is, because the store may be what failed.
    actor = getattr(request.state, "actor", None)
    return render(request, None, "error.html", status=status, title=title, problem=message, actor=actor)
