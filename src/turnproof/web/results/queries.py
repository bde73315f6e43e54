"""The query parameters of the pages of results."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.model.grades import parse_statuses
from turnproof.model.outline import ResultFilter
from turnproof.model.run import Run
from turnproof.workspace.results.runs import find_run

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def _run(workspace: CurrentWorkspace, run_id: str) -> Run:
    return find_run(workspace, run_id)


CurrentRun = Annotated[Run, Depends(_run)]


@dataclass(frozen=True, slots=True)
class Filters:
    """The filters of a run's table. A case's page carries them on, to step through the same list."""

    q: Annotated[str, Query(max_length=500)] = ""
    status: str = ""
    check: str = ""
    tag: str = ""
    close_calls: bool = False
    cause: Annotated[str, Query(max_length=100)] = ""

    @property
    def which(self) -> ResultFilter:
        """The same for the store."""
        statuses = parse_statuses(self.status) if self.status else ()
        return ResultFilter(statuses, self.check, self.tag, self.q.strip(), self.close_calls, self.cause)

    @property
    def given(self) -> dict[str, object]:
        """Those that are set, as parameters of an address."""
        return {name: value for name in self.__slots__ if (value := getattr(self, name))}


CurrentFilters = Annotated[Filters, Depends()]
