"""The route that a load balancer or a monitor asks."""

from fastapi import APIRouter, Request, Response

from turnproof.api.responses import as_json
from turnproof.store.database import StoreError
from turnproof.workspace.operations.health import live_workers

HEALTH = "/health"

router = APIRouter()


@router.get(HEALTH)
def health(request: Request) -> Response:
    """Whether the store answers, and how many workers there are. Anyone may ask, so it says no more."""
    try:
        return as_json({"status": "ok", "workers": live_workers(request.app.state.workspace)})
    except StoreError:
        return as_json({"status": "no database"}, 503)
