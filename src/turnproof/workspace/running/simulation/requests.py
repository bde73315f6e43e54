"""Finding what a reply asks of the user, and telling apart the kinds of request that need no fact."""

import re

from turnproof.model.text import QUESTION_ENDS

_MOST_CHARACTERS = 4000
"""Of a long reply only the end is read, which is where an agent asks."""
_SENTENCE_BREAK = re.compile(r"(?<=[.!?؟])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=[。！？])")
_QUESTION_WORD = r"(?:what|which|when|where|who|whom|whose|why|how)"
_REQUEST = re.compile(
    rf"^(?:\w+, )?(?:and |so |now )?(?:(?:to|in|on|at|for|from) )?{_QUESTION_WORD}\b(?! (?:a|you|we|i)\b)"
    r"|\b(?:please|kindly|tell me|give me|let me (?:know|have)|i(?:'d| would) like to know)\b"
    r"|\b(?:i|we)(?:'ll| will)?(?: \w+)? (?:need|require)\b"
    r"|^(?:\w+,? )?(?:enter|provide|specify|choose|select|pick|type|name|state|say|reply|confirm|fill)\b(?!-)"
    r"|\bis (?:still )?(?:missing|required|needed)\b",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\b(?:anything|something) (?:else|more)(?: (?:that )?(?:i|we|you)\b| today| for you|\W*$)"
    r"|\b(?:what else|how else|further (?:help|assistance|questions)|(?:other|more|any) questions)\b"
    r"|\b(?:how|what) (?:can|may) i (?:help|assist|do for)\b|\bdid (?:that|this) (?:help|answer)\b"
    r"|\bplease (?:wait|hold|note|try again later|contact|arrive|bring|keep|allow|remember)\b"
    r"|\blet me know if\b",
    re.IGNORECASE,
)
_OFFERS_A_CHOICE = re.compile(r"\bor (?:anything|something) else\b", re.IGNORECASE)
_YES_OR_NO = re.compile(
    r"(?:^|[,:;–—] ?)(?:and |so )?(?:do|does|did|would|will|is|are|shall|should|can|could|may|have|want)\b",
    re.IGNORECASE,
)
_WANTS_A_VALUE = re.compile(
    rf"\b(?:{_QUESTION_WORD}|tell|give|provide|share|enter|specify|know|name|(?:i|we) (?:have|get|ask)"
    r"|confirm (?:the|your)|specific|particular|prefer\w*|desired|in mind|do you have (?:an?|the|your))\b",
    re.IGNORECASE,
)
_CONFIRMATION = re.compile(
    r"\b(?:is|are|does|do|was) (?:that|this|it|these|those|everything|all|the (?:above|details))\b.{0,25}"
    r"\b(?:right|correct|ok|okay|good|fine|accurate)\b"
    r"|(?:^|[,.:;–—-] ?)(?:all |sounds? |looks? )?(?:right|correct|ok|okay|good|yes)\?"
    r"|\b(?:go ahead|proceed|are you sure|(?:get|got|have) (?:that|this|it) right)\b"
    r"|\bconfirm(?:\W*$|:| (?:that|this|it|these|the (?:details|booking|request|order|following|above))\b)"
    r"|(?:\b(?:(?:shall|should|can|may) i|(?:like|want)(?: me)? to|ready to|ok to|okay to) |^)"
    r"(?:continue|(?:book|submit|send|order|place|save|create|file|do|make|reserve|schedule)"
    r"(?: (?:it|that|this|them|(?:the|this|your) \w+))?)(?: now| for you)?\?",
    re.IGNORECASE,
)
_ONLY_A_PURPOSE = re.compile(
    r"\b(?:so(?: that)?|before) (?:i|we)(?: can)? (?:proceed|go ahead)|^to (?:proceed|go ahead)"
    r"|(?<=\byour )[\w -]{1,40} to (?:proceed|go ahead)",
    re.IGNORECASE,
)
"""As in "Give me the date so I can proceed", which does not ask whether to."""
_GIVES_UP = re.compile(
    r"\b(?:sorry|cannot|can't|couldn't|unable|failed|error|wrong|invalid)\b", re.IGNORECASE
)
_WHAT_IS_WRONG = re.compile(r"\b(?:what|which)\b.{0,40}\b(?:change|correct|fix|wrong)", re.IGNORECASE)
_CONCLUSION = re.compile(
    r"\b(?:done|all set|booked|confirmed|submitted|created|placed|ordered|sent|saved|scheduled|reserved|filed"
    r"|cancell?ed|completed|recorded|reference|sorry|cannot|can't|couldn't|unable|failed|error|wrong|goodbye)\b",
    re.IGNORECASE,
)


def sentences_of(text: str) -> list[str]:
    """The sentences at the end of a text. A line break ends one too."""
    lines = text[-_MOST_CHARACTERS:].replace("’", "'").splitlines()
    return [each.strip() for line in lines for each in _SENTENCE_BREAK.split(line) if each.strip()]


def requests_in(text: str) -> list[str]:
    """The sentences that ask something of the user, without courtesies such as "Anything else?".

    >>> requests_in("Thanks. I still need:\\n- your name\\n- the date\\nAnything else?")
    ['I still need:', '- your name', '- the date']
    """
    requests, is_in_list = [], False
    for sentence in sentences_of(text):
        if _COURTESY.search(sentence) and not _OFFERS_A_CHOICE.search(sentence):
            continue
        asks = sentence.rstrip(")\"' ").endswith(QUESTION_ENDS) or bool(_REQUEST.search(sentence))
        if asks or is_in_list:
            requests.append(sentence)
        if asks:
            is_in_list = sentence.endswith(":") and not is_confirmation(sentence)
    return requests


def has_question_word(text: str) -> bool:
    """Whether it has one such as "when" or "how"."""
    return bool(re.search(rf"\b{_QUESTION_WORD}\b", text, re.IGNORECASE))


def is_yes_or_no(request: str) -> bool:
    """Whether yes or no answers it. "Could you tell me the date?" only looks so."""
    return bool(_YES_OR_NO.search(request)) and not _WANTS_A_VALUE.search(request)


def is_confirmation(request: str) -> bool:
    """Whether it asks to approve what was said, such as "Is that right?" or "Shall I book it?"."""
    is_open = re.match(rf"(?:\w+,? )?{_QUESTION_WORD}\b", request, re.IGNORECASE)
    return bool(_CONFIRMATION.search(_ONLY_A_PURPOSE.sub("", request))) and not is_open


def asks_what_is_wrong(request: str) -> bool:
    """Whether it is such as "What should I change?"."""
    return bool(_WHAT_IS_WRONG.search(request))


def gives_up(text: str) -> bool:
    """Whether a reply says that something could not be done."""
    return any(map(_GIVES_UP.search, sentences_of(text)))


def concludes(text: str) -> bool:
    """Whether a reply that asks nothing says that the agent is done, or has given up."""
    return any(_CONCLUSION.search(each) or _COURTESY.search(each) for each in sentences_of(text))
