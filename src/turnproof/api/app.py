"""The API's routes, under one prefix."""

from codecs import BOM_UTF8

from fastapi import APIRouter, Depends, FastAPI, Request
from pydantic_core import from_json

from turnproof.api import chats, files, generation, operations, results, runs, sets, setups, team
from turnproof.api.docs import install_docs
from turnproof.api.errors import Failure
from turnproof.model.errors import TurnproofError

PREFIX = "/api/v1"


def install(app: FastAPI) -> None:
    """Adds the API and its description to an application."""
    api = APIRouter(
        prefix=PREFIX,
        dependencies=[Depends(_require_strict_json)],
        responses={"4XX": {"model": Failure, "description": "The request was not carried out."}},
        generate_unique_id_function=lambda route: route.name,
    )
    # A name may hold a slash, so `/agents/{name}` of setups comes after the routes that go on from it.
    for module in (chats, sets, files, generation, runs, results, operations, team, setups):
        api.include_router(module.router)
    app.include_router(api)
    install_docs(app, api)


async def _require_strict_json(request: Request) -> None:
    """Python's own parser lets through NaN and halves of characters, which could not be stored."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith("json") and (body := await request.body()):
        try:
            from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
        except ValueError as error:
            raise TurnproofError(f"The body is not valid JSON in UTF-8: {error}.") from None
