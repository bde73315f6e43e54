"""Answers that are written as they are: JSON in the shape of `--json`, and files."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse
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


def as_json(data: Any, status: int = 200) -> Response:
    """The data, without the cost of validating what the command line prints unchecked too."""
    return Response(to_json(data, inf_nan_mode="null"), status, media_type="application/json")


def download(name: str, chunks: Iterable[bytes]) -> Response:
    """A file to save. It blocks for the first piece, so that a writer's refusal is still an error."""
    pieces = _joined(chunks)
    return StreamingResponse(
        chain([next(pieces)], pieces),
        media_type=_MEDIA_TYPES.get(PureWindowsPath(name).suffix.lower(), "application/octet-stream"),
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"},
    )


def _joined(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each piece costs a trip to a thread, and a writer gives one for each result."""
    piece = bytearray()
    for chunk in chunks:
        piece += chunk
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
