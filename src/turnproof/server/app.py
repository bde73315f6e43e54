"""The application: the API and the pages over one workspace, with its background work."""

import warnings
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException

from turnproof.api import app as api
from turnproof.api.dependencies import Identify, Team
from turnproof.model.errors import TurnproofError
from turnproof.server import safety
from turnproof.server import team as signing_in
from turnproof.server.errors import answer_error
from turnproof.server.safety import SafetyMiddleware
from turnproof.web import app as web
from turnproof.workspace.access import LOCAL
from turnproof.workspace.authoring.open_chats import OpenChats
from turnproof.workspace.team.accounts import has_administrator
from turnproof.workspace.team.hosts import guarding_calls
from turnproof.workspace.workspace import Workspace


def create_app(
    workspace: Workspace,
    *,
    identify: Identify = lambda _: LOCAL,
    team: Team | None = None,
    jobs: bool = True,
    work: bool = True,
) -> FastAPI:
    """The application. Without `jobs` it starts no run, unless the workspace has a launcher already.

    Without `work` it leaves the runs that it starts to workers.
    """
    # FastAPI hides this false alarm while it builds a body's validator, but ours are built on first use.
    warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=partial(_lifespan, jobs=jobs, work=work),
    )
    app.state.workspace, app.state.team, app.state.chats = workspace, team, OpenChats()
    app.state.identify = signing_in.identify if team else identify
    app.state.stopping = False  # tells answers that never end by themselves, such as a run's events, to end
    app.include_router(safety.router)
    api.install(app)
    web.install(app)
    for kind in (TurnproofError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, answer_error)
    if team:
        app.add_middleware(signing_in.SignedIn)
    app.add_middleware(SafetyMiddleware, public_url=team.url if team else None)
    if team:  # the last to be added sees a request first
        app.add_middleware(signing_in.RequestLogging)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI, *, jobs: bool, work: bool) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        # On a team's database, a server for one person carries out the team's runs too.
        if app.state.team or has_administrator(app.state.workspace):
            stack.enter_context(guarding_calls(app.state.workspace))
        if jobs:
            from turnproof.jobs.background import background

            await stack.enter_async_context(background(app.state.workspace, work=work))
        stack.push_async_callback(app.state.chats.close)
        yield
