"""The operations' messages, for someone who has no terminal."""

import re

from turnproof.model.conversation import Reply
from turnproof.model.grades import Status
from turnproof.model.run import Result, Run

_VERDICTS = (Status.PASSED, Status.FAILED)
_IN_BRACKETS = re.compile(r" \((?:`turnproof |(?:or use )?--[a-z])[^()]{0,200}\)")
_LOGIN = re.compile(r"([Rr])un `turnproof login [^`]{1,200}` or sign")


def for_makers(message: str) -> str:
    """Messages give the way out in words, and its command or option in brackets. This drops the latter."""
    message = _LOGIN.sub(lambda run: "Sign" if run[1] == "R" else "sign", message)
    return _IN_BRACKETS.sub("", message)


def run_for_makers(run: Run) -> Run:
    """A run whose stored messages are put so."""
    stages = {
        name: stage.model_copy(update={"message": stage.message and for_makers(stage.message)})
        for name, stage in run.stages.items()
    }
    return run.model_copy(update={"message": run.message and for_makers(run.message), "stages": stages})


def result_for_makers(result: Result) -> Result:
    """A result whose advice is put so. The reason of a verdict stays, as it quotes what was compared."""
    grades = [
        grade if grade.status in _VERDICTS else grade.model_copy(update={"reason": for_makers(grade.reason)})
        for grade in result.grades
    ]
    replies = list(map(reply_for_makers, result.conversation.replies))
    conversation = result.conversation.model_copy(update={"replies": replies})
    return result.model_copy(update={"grades": grades, "conversation": conversation})


def reply_for_makers(reply: Reply) -> Reply:
    """A reply whose fault, and whose reasons for lacking evidence, are put so."""
    fault = reply.fault and reply.fault.model_copy(update={"message": for_makers(reply.fault.message)})
    unavailable = {field: for_makers(why) for field, why in reply.evidence.unavailable.items()}
    evidence = reply.evidence.model_copy(update={"unavailable": unavailable})
    return reply.model_copy(update={"fault": fault, "evidence": evidence})
