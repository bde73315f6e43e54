"""A reply as a table holds it: its text alone."""

from turnproof.evidence.platform_errors import fault_in
from turnproof.model.conversation import Cause, Fault, Message, Reply
from turnproof.model.limits import MAX_REPLY_BYTES


def recorded_reply(text: str | None) -> Reply:
    """The reply in a cell. A platform's error text is no answer, and nor is an empty cell."""
    if not text:
        return Reply(fault=Fault(cause=Cause.AGENT, message="The file holds no reply to this question."))
    if len(text.encode()) > MAX_REPLY_BYTES:
        message = f"The reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MB."
        return Reply(fault=Fault(cause=Cause.MALFORMED, message=message))
    return Reply(messages=[Message(text=text)], fault=fault_in(text))
