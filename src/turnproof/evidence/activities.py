"""The one reader of Bot Framework activities, live or recorded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from turnproof.evidence.cards import SIGN_IN_ANSWERS, sign_in_fault, without_sign_in_secrets
from turnproof.evidence.platform_errors import fault_in, fault_of
from turnproof.evidence.shapes import Activity, at, distinct, objects, text, trace_name
from turnproof.evidence.steps import Trail
from turnproof.evidence.streams import Streams, result_fault
from turnproof.evidence.traces import evidence_in
from turnproof.model.conversation import Cause, Fault, Message, Reply, SuggestedAction
from turnproof.model.evidence import Origin
from turnproof.model.text import quote

# Where a turn has several faults, the one that bears most on the rest of the run is reported.
_URGENCY = (
    *(Cause.FATAL, Cause.NO_ACCESS, Cause.QUOTA, Cause.SIGN_IN),
    *(Cause.MODERATED, Cause.AGENT, Cause.TIMEOUT),
)
# The Bot Framework's templates report an unhandled exception in a trace of this type and name.
_EXCEPTION_TRACES = ("https://www.botframework.com/schemas/error", "OnTurnError Trace")
_GOOD_ENDINGS = ("", "completedsuccessfully", "usercancelled", "unknown")
_TRACES = ("DynamicPlan", "DynamicServer", "DialogTracing", "UniversalSearch", "GenerativeAnswers", "turn.")


def read_turn(activities: Iterable[Any], *, origin: Origin = "live", streams: Streams | None = None) -> Reply:
    """The messages, evidence and fault in the agent's activities of one turn, typing included.

    A caller who has not kept the chunks of streamed messages gives the `streams` that heard them.
    """
    turn = _without_answered_cards(distinct(activities))
    messages = [without_sign_in_secrets(activity) for activity in turn if is_message(activity)]
    streams = streams or Streams(turn)
    trail = Trail(turn)
    evidence = evidence_in(trail, turn, messages, origin)
    fault = min(_faults(turn, messages, trail), key=lambda each: _URGENCY.index(each.cause), default=None)
    blocked = (fault_of(code, "") for code in trail.error_codes)
    if any(each and each.cause == Cause.MODERATED for each in (fault, *blocked)):
        evidence.outcome, evidence.origins["outcome"] = "moderated", origin
    shown = list(map(_message, messages))
    if shown:
        shown[-1].withdrawn = "\n\n".join(streams.withdrawn())
    return Reply(messages=shown, events=_event_names(turn), evidence=evidence, fault=fault or streams.fault())


def _event_names(turn: Sequence[Activity]) -> list[str]:
    sent = (
        activity for activity in turn if activity.get("type") in ("event", "handoff", "endOfConversation")
    )
    names = (text(activity.get("name")) or activity["type"] for activity in sent)
    return [name for name in names if not name.startswith(_TRACES)]


def is_message(activity: Activity) -> bool:
    """Whether the user sees it. Some diagnostics are typed as messages too."""
    return (
        activity.get("type") == "message"
        and trace_name(activity) != "GenerativeAnswersSupportData"
        and at(activity, "from", "role") != "debug"
        and bool(text(activity.get("text")) or objects(activity.get("attachments")) or _actions(activity))
    )


def suggested_action(action: str | Mapping[str, Any]) -> SuggestedAction:
    """A suggested action from its title or its Bot Framework form."""
    if isinstance(action, str):
        return SuggestedAction(title=action, value=action)
    title = action.get("title") or action.get("text") or action.get("value") or ""
    value = action.get("value")
    return SuggestedAction(title=str(title), type=text(action.get("type")) or "imBack", value=value)


def _actions(activity: Activity) -> list[dict[str, Any]]:
    return objects(at(activity, "suggestedActions", "actions"))


def _message(activity: Activity) -> Message:
    return Message(
        text=text(activity.get("text")),
        attachments=objects(activity.get("attachments")),
        suggested_actions=[suggested_action(action) for action in _actions(activity)],
    )


def _without_answered_cards(turn: list[Activity]) -> list[Activity]:
    """Drops the sign-in cards that were answered.

    That takes both a sign-in and a later message, since a message alone may only be urging the user to sign
    in.
    """
    kept: list[Activity] = []
    answered = signed_in = refused = False
    for activity in reversed(turn):
        if sign_in_fault(activity):
            if signed_in and answered:
                continue
        elif is_message(activity):
            answered = True
        elif activity.get("type") == "invokeResponse":
            refused = at(activity, "value", "status") != 200
            signed_in = signed_in or not refused
        elif trace_name(activity) in ("DynamicPlanReceived", *(() if refused else SIGN_IN_ANSWERS)):
            signed_in = True
        kept.append(activity)
    return kept[::-1]


def _faults(turn: Sequence[Activity], messages: Sequence[Activity], trail: Trail) -> Iterable[Fault]:
    for message in messages:
        said = text(message.get("text"))
        if fault := sign_in_fault(message) or fault_in(said):
            yield fault
        # The orchestrator can recover from a failed step, so its code counts only if the user is given it.
        for code in trail.error_codes:
            if code.isidentifier() and not code.islower() and code.lower() in said.lower():
                yield fault_of(code, said)
    for activity in turn:
        if fault := _reported_fault(activity) or result_fault(activity):
            yield fault


def _reported_fault(activity: Activity) -> Fault | None:
    """The failure that a trace, or the end of the conversation, reports."""
    value, code = activity.get("value"), text(activity.get("code"))
    if trace_name(activity) == "ErrorTraceData":
        return fault_of(text(at(value, "errorCode")) or "with no code", text(at(value, "errorMessage")))
    if activity.get("valueType") in _EXCEPTION_TRACES or activity.get("name") in _EXCEPTION_TRACES:
        message = f"The agent's code raised an exception: {quote(str(value or ''), 300)}"
        return Fault(cause=Cause.AGENT, code="OnTurnError", message=message)
    if activity.get("type") == "endOfConversation" and code.lower() not in _GOOD_ENDINGS:
        return fault_of(code, text(activity.get("text")) or "It ended the conversation.")
    return None
