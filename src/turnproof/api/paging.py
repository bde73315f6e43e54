"""Lists, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BaseModel, Field

LARGEST = 2**31 - 1
"""The largest number that both databases take."""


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
