"""The API's routes, under one prefix."""

from fastapi import APIRouter, FastAPI

PREFIX = "/api/v1"


def install(app: FastAPI) -> None:
    """Adds the API to an application."""
    app.include_router(APIRouter(prefix=PREFIX))
