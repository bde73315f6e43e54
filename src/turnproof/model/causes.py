"""A cause as users see it: some results that did not pass, and what they have in common."""

from collections.abc import Iterable

from pydantic import Field

from turnproof.model.base import Model


class SharedCause(Model):
    """What several results that did not pass have in common. A result has at most one."""

    id: str = Field(description="Selects its results as the filter `cause`.")
    title: str
    positions: list[int] = Field(description="The places of its results in the run, from 0.")


def titles_by_position(causes: Iterable[SharedCause]) -> dict[int, str]:
    """The title of each result's cause, for those that have one."""
    return {position: cause.title for cause in causes for position in cause.positions}
