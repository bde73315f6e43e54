"""Routes that read a number in their body as a test set's file would, so that the text 1.10 is not 1.1."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute

from turnproof.model.base import Bare


class _Request(Request):
    async def json(self) -> Any:
        return json.loads(await self.body(), parse_float=Bare)


class AsWritten(APIRoute):
    """A route whose body may hold cases or checks."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_written(request: Request) -> Response:
            return await handle(_Request(request.scope, request.receive))

        return handle_as_written
