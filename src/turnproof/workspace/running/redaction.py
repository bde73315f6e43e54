"""Masking secrets in a result. It happens after grading, so that it never changes a verdict."""

from pydantic_core import to_json

from turnproof.model.grades import DECIDED, Grade
from turnproof.model.run import Result
from turnproof.net.secrets import (
    Secrets,
    mask_fields,
    mask_fields_in_text,
    mask_traffic,
    may_hold_credentials,
    replace_texts,
)
from turnproof.store.results import Rows


def redacted(
    run_id: str, result: Result, secrets: Secrets, *, with_words: bool = True
) -> tuple[Result, Rows]:
    """The result without secrets, and its rows."""
    rows = Rows.of(run_id, result, with_words=with_words)
    masked = _masked(result, rows.record["body"], secrets)
    return masked, rows if masked is result else Rows.of(run_id, masked)


def redacted_for_display(result: Result, secrets: Secrets) -> Result:
    """A result that is shown and not stored, without secrets even where its case spells them out."""
    return secrets.scrub(_masked(result, result.model_dump_json(), secrets))


def _masked(result: Result, as_json: str, secrets: Secrets) -> Result:
    """The result itself, unless its JSON shows that there may be something to mask."""
    if suspects := secrets.suspects_in(as_json):
        result = _without_secrets(result, suspects)
    if may_hold_credentials(as_json):
        result = _without_credential_fields(result)
    if '"never_reveals"' in as_json:
        from turnproof.grading.concealing import concealed

        result = concealed(result)
    return result


def _without_secrets(result: Result, suspects: list[str]) -> Result:
    # A value that the case itself spells out, such as a department's name in a header, is no secret.
    case = result.case.model_dump_json()
    hidden = [value for value in suspects if to_json(value).decode()[1:-1] not in case]
    found = Secrets(hidden)
    # A pattern may have captured a piece of a secret, which later turns then sent and checks quote.
    captured = [value for sent in result.conversation.sent for value in sent.captured.values()]
    if pieces := [value for value in captured if found.scrub_pieces(value) != found.scrub(value)]:
        found = Secrets([*hidden, *pieces])
    conversation, grades = found.scrub(result.conversation), found.scrub(result.grades)
    if conversation != result.conversation:
        grades = [_without_pieces(grade, found) for grade in grades]
    return result.model_copy(update={"conversation": conversation, "grades": grades})


def _without_pieces(grade: Grade, secrets: Secrets) -> Grade:
    """A reason may quote any piece of a reply, such as what a pattern matched, and so a piece of a secret."""
    details = replace_texts(grade.details, secrets.scrub_pieces)
    return grade.model_copy(update={"reason": secrets.scrub_pieces(grade.reason), "details": details})


def _without_credential_fields(result: Result) -> Result:
    replies = [mask_traffic(reply) for reply in result.conversation.replies]
    transcript = mask_fields(result.conversation.transcript)
    conversation = result.conversation.model_copy(update={"replies": replies, "transcript": transcript})
    grades = []
    for grade in result.grades:
        # The reason of an error quotes the traffic. That of a verdict quotes what was compared.
        reason = grade.reason if grade.status in DECIDED else mask_fields_in_text(grade.reason)
        grades.append(grade.model_copy(update={"reason": reason}))
    return result.model_copy(update={"conversation": conversation, "grades": grades})
