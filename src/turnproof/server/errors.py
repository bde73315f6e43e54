"""Answering an error: as JSON to a program that calls the API, and as a page to a person."""

import logging

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from turnproof.api import app as api
from turnproof.api.errors import failure_of
from turnproof.model.advice import reworded
from turnproof.server.safety import HEADERS
from turnproof.store.database import StoreError
from turnproof.web import app as web

log = logging.getLogger(__name__)


def is_from_a_program(request: Request) -> bool:
    """Whether a program called the API. A browser that follows a link to an export does not count."""
    follows_link = request.headers.get("sec-fetch-mode") == "navigate"
    return request.scope["path"].startswith(f"{api.PREFIX}/") and not follows_link


def answer_error(request: Request, error: Exception) -> Response:
    """The response that tells of an error."""
    status, failure = failure_of(error)
    if isinstance(error, StoreError) and request.app.state.team:  # it names the database, and anyone may ask
        log.error("%s", error)
        failure.message = "The server cannot use its database, so nothing was done. Try again in a while."
    response: Response
    if is_from_a_program(request):
        response = JSONResponse(failure.model_dump(), status)
    else:
        response = web.error_page(request, status, reworded(failure.message, error))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status == 500:  # a crash is answered outside all middleware, and then uvicorn hangs up
        response.headers.update(HEADERS | {"Connection": "close"})
    return response
