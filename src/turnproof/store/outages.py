"""Retrying while the database is unreachable, and telling an outage from other failures."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from turnproof.model.errors import TurnproofError
from turnproof.store.database import StoreError

log = logging.getLogger(__name__)


_RETRY_SECONDS = 0.5


async def retry_async_on_outage[T](attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeats an action until the database is reachable again. The action must be safe to repeat."""
    while True:
        try:
            return await attempt()
        except StoreError as error:
            if not error.passing:
                raise
        await asyncio.sleep(_RETRY_SECONDS)


async def retry_on_outage[**P, T](call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The same for a blocking call."""
    return await retry_async_on_outage(lambda: asyncio.to_thread(call, *args, **kwargs))


def user_message(error: Exception) -> str:
    """The message to store for a failure of background work. An outage is raised again, to be retried."""
    if isinstance(error, StoreError) and error.passing:
        raise error
    if isinstance(error, TurnproofError):
        return str(error)
    log.error("Background work failed.", exc_info=error)
    return "Something went wrong in Turnproof. The worker's log has the details."
