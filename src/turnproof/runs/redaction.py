"""Masking secrets in a result. It happens after grading, so that it never changes a verdict."""

from pydantic_core import to_json

from turnproof.model.run import Result
from turnproof.net.secrets import Secrets
from turnproof.store.results import Rows


def redacted(run_id: str, result: Result, secrets: Secrets) -> tuple[Result, Rows]:
    """The result without secrets, and its rows."""
    rows = Rows.of(run_id, result)
    if suspects := secrets.suspects_in(rows.record["body"]):
        # A value that the case itself spells out, such as a department's name in a header, is no secret.
        case = result.case.model_dump_json()
        found = Secrets(value for value in suspects if to_json(value).decode()[1:-1] not in case)
        scrubbed = {"conversation": found.scrub(result.conversation), "grades": found.scrub(result.grades)}
        result = result.model_copy(update=scrubbed)
        rows = Rows.of(run_id, result)
    return result, rows
