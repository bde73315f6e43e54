"""The application: the API and the pages over one workspace, with its background work."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from turnproof.api import app as api
from turnproof.api.dependencies import Identify
from turnproof.api.errors import failure_of
from turnproof.model.errors import TurnproofError
from turnproof.server.safety import HEADERS, Safety
from turnproof.web import app as web
from turnproof.workspace.access import LOCAL
from turnproof.workspace.chat import OpenChats
from turnproof.workspace.workspace import Workspace


def create_app(
    workspace: Workspace,
    *,
    identify: Identify = lambda _: LOCAL,
    public_url: str | None = None,
    jobs: bool = True,
) -> FastAPI:
    """The application. Without `jobs` it starts no run, unless the workspace has a launcher already."""
    app = FastAPI(openapi_url=None, lifespan=partial(_lifespan, jobs=jobs))
    app.state.workspace, app.state.identify, app.state.chats = workspace, identify, OpenChats()
    app.state.stopping = False  # tells answers that never end by themselves, such as a run's events, to end
    api.install(app)
    web.install(app)
    for kind in (TurnproofError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer_error)
    app.add_middleware(Safety, public_url=public_url)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI, *, jobs: bool) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        if jobs:
            from turnproof.jobs.background import background

            await stack.enter_async_context(background(app.state.workspace))
        stack.push_async_callback(app.state.chats.close)
        yield


def _answer_error(request: Request, error: Exception) -> Response:
    status, failure = failure_of(error)
    response: Response
    if request.url.path.startswith(f"{api.PREFIX}/"):
        response = JSONResponse(failure.model_dump(), status)
    else:
        response = web.error_page(request, status, failure.message)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status == 500:  # a crash is answered outside all middleware, and then uvicorn hangs up
        response.headers.update(HEADERS | {"Connection": "close"})
    return response
