"""Several runs side by side."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.matrix import CurrentMatrix
from turnproof.formats.reports.matrix import matrix_figures, with_results
from turnproof.model.errors import TurnproofError
from turnproof.model.matrix import KIND_TITLES, RowKind, check_run_count
from turnproof.web.rendering import Paging, redirect, render, url
from turnproof.web.results.queries import PageNumber
from turnproof.workspace.results.matrices import reports_of

router = APIRouter()
_ROWS = 25


@router.get("/matrix")
def matrix_page(
    request: Request,
    workspace: CurrentWorkspace,
    matrix: CurrentMatrix,
    show: RowKind | None = None,
    page: PageNumber = 1,
) -> Response:
    """The figures of each run, and a page of cases with the differences first."""
    indexes = matrix.by_kind[show] if show else matrix.in_order()
    paging, reports = Paging(page, _ROWS, len(indexes)), reports_of(workspace, matrix)
    return render(
        request,
        workspace,
        "results/matrix.html",
        matrix=matrix,
        figures=matrix_figures(matrix),
        rows=list(with_results(matrix.rows(indexes[paging.offset : paging.offset + _ROWS]), reports)),
        is_partly_hidden=None in reports,
        show=show,
        titles=KIND_TITLES,
        paging=paging,
    )


@router.get("/matrix/chosen")
def open_chosen(run: Annotated[list[str] | None, Query()] = None) -> Response:
    """Opens the matrix of the runs that were ticked in a list, which has the newest first."""
    oldest_first = (run or [])[::-1]
    try:
        check_run_count(len(oldest_first))
    except TurnproofError as error:
        return redirect(url("runs"), str(error), is_success=False)
    return redirect(url("matrix", runs=",".join(oldest_first)))
