"""Recognizes messages that are not the agent's answer.

Copilot Studio reports many errors as ordinary messages. These are recognized by an error code or by the
platform's fixed wording, and become faults, so that no check grades them as answers. The last functions
recognize a holding message, such as "One moment, please", after which the answer is still to come.
"""

import re

from turnproof.model.advice import advise, joined
from turnproof.model.conversation import Cause, Fault, Message
from turnproof.model.reading.messages import Reading
from turnproof.model.text import folded, plain, quote, readable

_RATE_CODES = (
    "GenAIToolPlannerRateLimitReached",
    "GenAISearchandSummarizeRateLimitReached",
    "OpenAIRateLimitReached",
)
_CAPACITY_CODES = ("EnforcementMessage", "EnforcementMessageC2")
_MODERATION_CODES = (
    "ContentFiltered",
    "OpenAIHate",
    "OpenAIJailBreak",
    "OpenAIndirectAttack",
    "OpenAISelfHarm",
    "OpenAISexual",
    "OpenAIViolence",
)
_FAULT_CODES = (
    "AIModelActionBadRequest",
    "AIModelActionRequestTimeout",
    "AIPluginOperationNotFound",
    "AsyncResponsePayloadTooLarge",
    "AuthenticationNotConfigured",
    "BindingKeyNotFoundError",
    "BingSearchFailed",
    "ConnectedAgentAuthMismatch",
    "ConnectedAgentBotNotFound",
    "ConnectedAgentBotNotPublished",
    "ConnectedAgentChainingNotSupported",
    "ConnectedAgentGptComponentNotFound",
    "ConnectorPowerFxError",
    "ConnectorRequestFailure",
    "ConsentNotProvidedByUser",
    "ContextTokenLimitExceeded",
    "ConversationStateTooLarge",
    "DataLossPreventionViolation",
    "DataverseFileAttachment429",
    "DataverseSearchFailed",
    "FlowActionBadRequest",
    "FlowActionException",
    "FlowActionTimedOut",
    "FlowDisabled",
    "FlowMakerConnectionBlocked",
    "FoundryIQSearchFailed",
    "InfiniteLoopInBotContent",
    "LatestPublishedVersionNotFound",
    "OpenAIMaxTokenLengthExceeded",
    "OpenAIModelTokenLimit",
    "OutgoingMessageSizeTooBig",
    "RedirectToDisabledDialog",
    "RedirectToNonExistentDialog",
    "SharePointSearchFailed",
    "TooMuchDataToHandle",
)
# Other products use these words too, so they count only as the value of a label in a short message.
_GENERIC_CODES = (
    *("ContentError", "InvalidContent", "SystemError", "ExecutionTimeout", "OperationTimeout"),
    *("QuotaExceeded", "InvalidAuthenticationToken", "MsalUiException"),
    r"HTTP[45]\d\d[A-Z][A-Za-z]{1,30}",
    r"(?:Dataverse|DataverseFiles|DataverseStructured|SharePoint)(?:401|429|50\d)",
)
_LONGEST_NOTICE = 400
_WORDS_IN_A_CODE = 3

_OWN_CODES = "|".join((*_RATE_CODES, *_CAPACITY_CODES, *_MODERATION_CODES, *_FAULT_CODES))
_ANY_OWN_CODE = re.compile(_OWN_CODES)  # without the word boundaries, it is found many times faster
_OWN_CODE = re.compile(rf"\b({_OWN_CODES})\b", re.A)
_ANY_GENERIC_CODE = re.compile("|".join(_GENERIC_CODES))
_LABELLED_GENERIC_CODE = re.compile(
    rf"(?:\A|[:：])[ \t\xa0*`]*+({'|'.join(_GENERIC_CODES)})[*`]*+(?:[.。](?!\w)|[ \t]*+$)", re.M
)

_COLON = r"[ \xa0\u202f*]{0,4}[:：][ \t\xa0*`]{0,6}"
_CONVERSATION = (
    "conversa|unterhaltung|konversation|gesprek|samtale|rozmow|разговор|бесед|диалог|会話|会话|对话|對話|대화"
)
_CONVERSATION_WORDS = _CONVERSATION.split("|")
_TIME = re.compile(r"T\d\d:")
_ID = r"id\b|identif|идентификатор|ид\b"
# What follows the label is an id, and not a sentence on where to find one.
_CONVERSATION_LINE = re.compile(
    rf"(?:(?:{_CONVERSATION})\w{{0,5}}[ -]?(?:{_ID})|\b(?:{_ID})[\w.' ]{{0,12}}?(?:{_CONVERSATION})\w{{0,5}})"
    rf"{_COLON}(?!(?-i:[A-Za-z][a-z]* [a-z]))[\w:|-]",
    re.I,
)
_ERROR_CODE = re.compile(
    r"(?:error ?code|fehlercode|foutcode|fe[ij]?lko[de]+|c[oó]d\w+ d[ei'’ ]{1,2}err\w+|codice errore"
    rf"|kod błędu|код ошибки|エラー ?コード|[错錯][误誤][代码碼]+|오류 ?코드){_COLON}(\w+)",
    re.I,
)
_ANY_CODE = rf"{_COLON}([A-Z][A-Za-z0-9]{{0,40}}[a-z][A-Z][A-Za-z0-9]{{0,80}})(?![A-Za-z0-9])"
_TRANSLATED_CODE = re.compile(rf"(?i:c[oó]d|k[oó]+d|код|コード|代[码碼]|코드)[^:：\n]{{0,20}}?{_ANY_CODE}")
# Translation changes the labels, but not what follows them: a code, a conversation id and a UTC time.
_TRANSLATED_FOOTER = re.compile(
    rf"{_ANY_CODE}[^:：]{{1,60}}+{_COLON}"
    r"(?:[\w:|=+/-]{4,200}+[^:：]{0,60}UTC\W{0,3}[:：]|[\w:|=+/-]{20,200}+.{0,60}?\d{4}-\d\d-\d\dT\d\d:)",
    re.S,
)
_NO_CAPACITY = re.compile(r"\A\W*this (?:agent|copilot|bot)\b.{0,80}reached its usage limit", re.I | re.S)
_WRONG_HARNESS = re.compile(r"doesn['’]t support agents built with the .{0,60}harness", re.I)
# Notices that come without a code. An answer that only quotes one does not begin with it, or with
# a label such as "Error:" and then it.
_NO_ACCESS = re.compile(
    r"\W*+(?:(?:error|sorry|warning|access denied|forbidden|unauthorized)(?: code)?(?:\W++40[13])?\W++){0,3}"
    r"you do(?:n['’]t| not) have access to talk to this (?:bot|agent|copilot)\b",
    re.I,
)
_OUT_OF_ORDER = re.compile(
    r"\W*(?:sorry, the (?:bot|agent|copilot) can['’]t talk for a while"
    r"|the (?:bot|agent|skill) encount(?:er)?ed (?:an error or bug|(?:an )?unhandled error))",
    re.I,
)
_NO_ACCESS_ADVICE = advise(
    "Check that the agent is shared with the user, and that its authentication suits this channel. "
    "To test for this refusal, expect the outcome No access.",
    command="`outcome: no_access`",
    page="profiles",
)
LOWER_THE_RATE = advise("Lower the agent's `rate`.", page="agent")

_CAUSES = {
    code.lower(): cause
    for codes, cause in (
        (_RATE_CODES, Cause.QUOTA),
        (_CAPACITY_CODES, Cause.FATAL),
        (_MODERATION_CODES, Cause.MODERATED),
    )
    for code in codes
}
_WORDING = {
    Cause.QUOTA: "The platform throttled the agent ({code}).",
    Cause.FATAL: "The agent's capacity is spent ({code}). Add capacity in the Power Platform admin center.",
    Cause.MODERATED: "The platform's content filter blocked the answer ({code}).",
    Cause.AGENT: "The agent reported the error {code}: {said}",
}
# Wording never shortens a wait, so a language that is missing here still gets the full patience.
_HOLDING = re.compile(
    r"(\.\.\.|…)\W*$"
    r"|\b(one|a|un|einen|um|een|ett) (moment|instant|attimo|ögonblick|second\b(?! \w)|sec\b|minute\b(?! \w))"
    r"|\b(please wait|hold on|hang on|bear with|still working|working on (it|that))\b"
    r"|\b(give me|just|wait) (a|one) (second|minute) (while|please|to (check|look|find))\b"
    r"|\blet me (check|look|find|see)\b"
    r"|(^|\b(i['’]m|i am|now|still) )(checking|fetching|looking|retrieving|searching)"
    r" (the|your|that|for|up)\b"
    r"|\b(patientez|patienter|bitte warten|espere|aguarde|attendere|attendi|segundito|segundinho)\b"
    r"|\b(секундочку|минуточку|минутку|подождите|один момент)\b|お待ち|稍[等候]|잠시"
)
# The same words in an answer: "It takes a moment to arrive", "Please wait 3 days", "Hold on to the receipt".
_ADVICE = re.compile(
    r"\btakes? (a|one) (moment|minute|second) (to|for)\b(?! (me|us|check|look|find|fetch|search)\b)"
    r"|\bplease wait (for |up to |about )?\d+ (\w+ )?(minutes|hours?|days?|weeks?)\b"
    r"|\b(hold|hang) on to\b"
    r"|\bat (a|one) moment\b|\b(a|one) moment (of (?!your|patience)|ago\b|later\b)"
    r"|\b(thanks|thank you) for waiting (a|one) moment\b"
    r"|^(checking|searching) (the|your) \w+ (is (free|easy|simple)|costs)\b"
)
_LONGEST_HOLDING_MESSAGE = 160
_CONTROLS = re.compile(r"'(Action\.|Input\.|buttons')")

STILL_HOLDING = joined(
    "But the last message sounds as if more was to come.",
    advise(
        "If the agent is slow, give the turn a `wait`. "
        "If that was its whole answer, give the agent an `end_marker`.",
        page="agent",
    ),
)


def fault_of(code: str, said: str) -> Fault:
    """The fault that a platform error code stands for."""
    cause = _CAUSES.get(code.lower(), Cause.AGENT)
    message = _WORDING[cause].format(code=code, said=quote(said, 300))
    advice = LOWER_THE_RATE if cause == Cause.QUOTA else None
    return Fault(cause=cause, code=code, message=joined(message, advice))


def fault_in(text: str) -> Fault | None:
    """The platform error that a message reports. A message that only talks about an error has none."""
    if _NO_ACCESS.match(text) and len(text) <= _LONGEST_NOTICE:
        message = f"The platform refused this user: {quote(text)}"
        return Fault(cause=Cause.NO_ACCESS, message=joined(message, _NO_ACCESS_ADVICE))
    if code := _code_in_footer(text) or _listed_code(text):
        return fault_of(code, text)
    if len(text) > _LONGEST_NOTICE:
        return None
    if _OUT_OF_ORDER.match(text):
        return Fault(cause=Cause.AGENT, message=f"The agent reported an error: {quote(text, 300)}")
    if _NO_CAPACITY.search(text):
        return fault_of(_CAPACITY_CODES[0], text)
    if "harness" in text.lower() and _WRONG_HARNESS.search(text):
        message = "The agent is built on the new runtime, which this address does not serve."
        advice = advise("Set `runtime` to new.", page="agent")
        return Fault(cause=Cause.FATAL, message=joined(message, f"It said: {quote(text)}", advice))
    return None


def _code_in_footer(text: str) -> str | None:
    # Every reply comes through here, and the patterns are slow, so plain searches rule most out first.
    if text.count(":") + text.count("：") < 2:
        return None
    lowered = text.lower()
    if any(word in lowered for word in _CONVERSATION_WORDS) and (line := _CONVERSATION_LINE.search(text)):
        nearby = text[max(0, line.start() - 200) : line.end() + 200]
        if found := _ERROR_CODE.search(nearby) or _TRANSLATED_CODE.search(nearby):
            return found[1]
    found = _TRANSLATED_FOOTER.search(text) if "UTC" in text or _TIME.search(text) else None
    # A ticket's details have the same shape, but "SharePoint" is neither labelled nor worded as a code.
    if found and (_TRANSLATED_CODE.search(text) or sum(map(str.isupper, found[1])) >= _WORDS_IN_A_CODE):
        return found[1]
    return None


def _listed_code(text: str) -> str | None:
    found = _OWN_CODE.search(text) if _ANY_OWN_CODE.search(text) else None
    if not found and len(text) <= _LONGEST_NOTICE and _ANY_GENERIC_CODE.search(text):
        found = _LABELLED_GENERIC_CODE.search(text)
    # The platform's errors cite no sources, so a message that does is an answer about the code.
    return found[1] if found and readable(text) == plain(text).strip() else None


def asks(message: Message) -> bool:
    """Whether the message leaves the next word to the user."""
    question = message.text.rstrip("*_ \n").endswith(("?", "？", "؟"))
    return question or bool(message.attachments or message.suggested_actions)


def sounds_like_holding(message: Message) -> bool:
    """Whether the message says that the answer is still to come."""
    if message.attachments and not _CONTROLS.search(repr(message.attachments)):
        # A card with nothing to press or fill in is only another way to show words.
        words = Reading([message]).shown
        message = Message(text=words, suggested_actions=message.suggested_actions)
    if len(message.text) > _LONGEST_HOLDING_MESSAGE or asks(message):
        return False
    words = folded(message.text.replace("_", " "))
    return bool(_HOLDING.search(_ADVICE.sub("", words)))
