"""Joins the pages to an application."""

from http import HTTPStatus
from importlib import import_module
from pkgutil import walk_packages

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from turnproof import web
from turnproof.web.rendering import render

_TITLES = {
    HTTPStatus.UNAUTHORIZED: "Please sign in",
    HTTPStatus.FORBIDDEN: "This is not open to you",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.INTERNAL_SERVER_ERROR: "Something went wrong",
}


def install(app: FastAPI) -> None:
    """Adds the static files, and the `router` of every module in this package or below it."""
    app.mount("/static", StaticFiles(packages=[("turnproof.web", "static"), ("turnproof.formats", "static")]))
    names = [module.name for module in walk_packages(web.__path__, f"{web.__name__}.")]
    # The results' pages come last: `/agents/{name}` would otherwise take `/agents/{name}/chat`.
    names.sort(key=lambda name: name.startswith(f"{web.__name__}.results"))
    routers = (getattr(import_module(name), "router", None) for name in names)
    for router in {id(each): each for each in routers if isinstance(each, APIRouter)}.values():
        app.include_router(router, include_in_schema=False)


def error_page(request: Request, status: int, message: str) -> Response:
    """The page that says why a request was not carried out."""
    title = _TITLES.get(HTTPStatus(status), "That could not be done")
    # No workspace is asked who this is, because the store may be what failed.
    actor = getattr(request.state, "actor", None)
    return render(request, None, "error.html", status=status, title=title, problem=message, actor=actor)
