"""A reply as a table holds it: its text alone."""

from turnproof.evidence.platform_errors import fault_in
from turnproof.model.conversation import Cause, Fault, Message, Reply
from turnproof.model.limits import MAX_REPLY_BYTES


def recorded_reply(text: str | None) -> Reply:
    """The reply in a cell. A platform's error text is no answer, and nor is an empty cell."""
    if not text:
        return Reply(fault=Fault(cause=Cause.AGENT, message="The file holds no reply to this question."))
    if len(text.encode()) > MAX_REPLY_BYTES:
        from turnproof.net.http import too_large

        return Reply(fault=too_large().fault)
    return Reply(messages=[Message(text=text)], fault=fault_in(text))
