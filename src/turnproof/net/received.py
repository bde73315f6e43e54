"""Collecting the JSON that other machines send, for `doctor --report`. Otherwise nothing is collected."""

from contextvars import ContextVar
from typing import Any

RECEIVED: ContextVar[list[tuple[int | None, Any]] | None] = ContextVar("received", default=None)
"""Where each document is added, with its HTTP status if that was a failure. It holds text and secrets."""
