"""Waiting out a database that is away, and telling that from other failures."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from turnproof.model.errors import TurnproofError
from turnproof.store.database import StoreError

log = logging.getLogger(__name__)


_RETRY_SECONDS = 0.5


async def retry_async_on_outage[T](attempt: Callable[[], Awaitable[T]]) -> T:
    """Does something that is safe to repeat, again and again for as long as the database is away."""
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
    """What to tell a user who is not there of a failure. An outage is raised again, to be outlasted."""
    if isinstance(error, StoreError) and error.passing:
        raise error
    if isinstance(error, TurnproofError):
        return str(error)
    log.error("Background work failed.", exc_info=error)
    return "Something went wrong in Turnproof. The worker's log has the details."
