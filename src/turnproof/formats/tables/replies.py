"""A reply as a table holds it: its text alone."""

from turnproof.evidence.platform_errors import fault_in
from turnproof.model.conversation import Cause, Fault, Message, Reply


def recorded_reply(text: str | None) -> Reply:
    """The reply in a cell. A platform's error text is no answer, and nor is an empty cell."""
    if not text:
        return Reply(fault=Fault(cause=Cause.AGENT, message="The file holds no reply to this question."))
    return Reply(messages=[Message(text=text)], fault=fault_in(text))
