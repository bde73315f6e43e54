"""Errors as HTTP gives them: a status, a message, and where each fault is."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import Field
from starlette.exceptions import HTTPException

from turnproof.model.base import Model
from turnproof.model.errors import BadInput, Conflict, Forbidden, NotFound, Problem, TurnproofError
from turnproof.store.database import StoreError
from turnproof.workspace.authoring.updating import CaseChange, Clashes
from turnproof.workspace.fields import BadFields

_STATUSES = {NotFound: 404, Forbidden: 403, Conflict: 409, BadInput: 422, BadFields: 422, StoreError: 503}
_CRASHED = "Something went wrong in Turnproof. The server's log has the details."


class Failure(Model):
    """Why a request was not carried out."""

    message: str
    fields: dict[str, str] = Field(default_factory=dict, description="By path, such as `turns.0.ask`.")
    problems: list[Problem] = Field(default_factory=list, description="The faults in an uploaded file.")
    clashes: list[CaseChange] = Field(
        default_factory=list, description="What an update from a file asks about."
    )


def failure_of(error: Exception) -> tuple[int, Failure]:
    """The status and the body that answer an error."""
    if isinstance(error, HTTPException):
        missing = error.detail == HTTPStatus.NOT_FOUND.phrase
        message = "There is nothing at this address." if missing else str(error.detail)
        return error.status_code, Failure(message=message)
    if isinstance(error, RequestValidationError) and isinstance(error.body, bytes):
        return 422, Failure(message='Send the body as JSON, with "Content-Type: application/json".')
    if isinstance(error, RequestValidationError):
        # What was sent is not repeated, because it may hold a secret.
        fields = {".".join(map(str, each["loc"][1:])): f"{each['msg']}." for each in error.errors()}
        message = "\n".join(f"{path or 'The body'}: {words}" for path, words in fields.items())
        return 422, Failure(message=message, fields=fields)
    if not isinstance(error, TurnproofError):
        return 500, Failure(message=_CRASHED)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    return status, Failure(
        message=str(error),
        fields=error.fields if isinstance(error, BadFields) else {},
        problems=error.problems if isinstance(error, BadInput) else [],
        clashes=error.clashes if isinstance(error, Clashes) else [],
    )
