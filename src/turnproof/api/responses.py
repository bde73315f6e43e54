"""The responses that routes share: serialized JSON, file downloads and pages of a list.

A download is streamed in pieces, so that a large export is not kept in memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import PureWindowsPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from pydantic_core import to_json

_PIECE_BYTES = 256 * 1024
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".md": "text/markdown",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".xml": "application/xml",
    ".yaml": "application/yaml",
    ".zip": "application/zip",
}
A_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The file.", "content": {"application/octet-stream": {}}}},
}
"""The options of a route that answers with a download."""
LARGEST = 2**31 - 1
"""The largest number that both databases take."""


def as_json(data: Any, status: int = 200) -> Response:
    """A JSON response that skips validation. It is the same data that the command line prints."""
    return Response(to_json(data, inf_nan_mode="null"), status, media_type="application/json")


def download(name: str, chunks: Iterable[bytes]) -> Response:
    """A file to save. The first piece is made at once, so that a writer's refusal is an HTTP error."""
    pieces = _joined(chunks)
    return StreamingResponse(
        chain([next(pieces)], pieces),
        media_type=_MEDIA_TYPES.get(PureWindowsPath(name).suffix.lower(), "application/octet-stream"),
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"},
    )


def _joined(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small chunks into large pieces, because each piece costs a switch to a thread."""
    piece = bytearray()
    for chunk in chunks:
        piece += chunk
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


class Page(BaseModel):
    """Where a page stands in its list."""

    total: int
    offset: int
    limit: int
    next: int | None = Field(description="The offset of the next page, if there is one.")


class Paged[T](BaseModel):
    """A page of a list."""

    items: list[T]
    page: Page


@dataclass(frozen=True, slots=True)
class Window:
    """The part of a list that is asked for."""

    offset: Annotated[int, Query(ge=0, le=LARGEST - 1000)] = 0
    limit: Annotated[int, Query(ge=0, le=1000)] = 100

    def page(self, total: int) -> Page:
        """Its place among so many items."""
        stop = self.offset + self.limit
        return Page(
            total=total,
            offset=self.offset,
            limit=self.limit,
            next=stop if self.offset < stop < total else None,
        )

    def of[T](self, items: Sequence[T]) -> Paged[T]:
        """Its part of a whole list."""
        return Paged(items=list(items[self.offset : self.offset + self.limit]), page=self.page(len(items)))


Paging = Annotated[Window, Depends()]
