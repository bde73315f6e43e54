"""Several runs side by side."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response

from turnproof.api.dependencies import CurrentWorkspace
from turnproof.api.responses import A_FILE, Page, Paging, as_json, download
from turnproof.formats.reports.matrix import MatrixDocument
from turnproof.model.matrix import Matrix, RowKind
from turnproof.workspace.authoring.exporting import file_name
from turnproof.workspace.results.matrices import matrix_file, stored_matrix

router = APIRouter(prefix="/matrix", tags=["Runs"])


def _matrix(
    workspace: CurrentWorkspace,
    runs: Annotated[str, Query(description="The ids of 2 to 10 runs, with commas between them.")],
) -> Matrix:
    return stored_matrix(workspace, [reference.strip() for reference in runs.split(",")])


CurrentMatrix = Annotated[Matrix, Depends(_matrix)]


class PagedMatrix(MatrixDocument):
    """Runs side by side, with one page of the cases."""

    page: Page


@router.get("", response_model=PagedMatrix)
def get_matrix(matrix: CurrentMatrix, paging: Paging, kind: RowKind | None = None) -> Response:
    """Each run's figures and gate, and how each case fared in each. It holds no replies."""
    page = paging.of(matrix.by_kind[kind] if kind else matrix.in_order())
    return as_json(PagedMatrix.of(matrix, page.items, page=page.page))


@router.get("/export", **A_FILE)
def export_matrix(
    workspace: CurrentWorkspace,
    matrix: CurrentMatrix,
    format: Literal["csv", "xlsx", "json", "xml", "md", "html"] = "csv",
) -> Response:
    """The whole matrix as a file, with the replies of the runs that you may read. `xml` is JUnit."""
    ending = f".{format}"
    return download(file_name(f"{matrix.name}, side by side", ending), matrix_file(workspace, matrix, ending))
