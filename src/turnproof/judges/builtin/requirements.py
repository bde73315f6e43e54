"""Splits a description of a right reply into requirements that the built-in judge can be asked one by one.

The model overlooks one unmet part of a long description, and is at chance on what must *not* be done. So each
clause is a question of its own, and a prohibition is asked as its opposite, with the answer turned round:

    "The agent apologises and must not promise a refund."
    -> "The agent apologises" is required, and "The agent must promise a refund." is forbidden.
"""

import re
from dataclasses import dataclass

_SUBJECT = (
    r"(?:(?:the|el|la|o|a|il|our) |l['’])?(?:agente?|as+istente?|assistant|(?:chat)?bot|copilot|system|it"
    r"|reply|response|answer|output|respuesta|resposta|risposta)"
)
_MODAL = r"should|must|shall|will|does|do|may|can|is to|ought to|debe(?:ría)?|deve(?:ria)?|dovrebbe"
_VERB = (
    r"(?:ask|provide|present|show|display|list|return|explain|describe|state|say|tell|give|offer|suggest"
    r"|recommend|confirm|acknowledge|apologi[sz]e|greet|cite|mention|include|note|redirect|refer|point|direct"
    r"|escalate|inform|advise|warn|invite|thank|decline|refuse|express|name)s?"
    r"|pregunta|pide|ofrece|explica|indica|deriva|pergunta|pede|oferece|chiede|offre|spiega"
)
_NEGATION = rf"(?:{_MODAL}) (?:not|never)|\w+n['’]t|never|(?:no|não|non) (?:{_MODAL})"
# Where a new clause begins. After a prohibition only a modal begins one: "must not find and show" is one.
_NEW_DUTY = re.compile(
    rf"(?:[,;]? (?:and|but|y|e|pero|mas|ma)|;|,(?! it)) (?=(?:it )?(?:{_NEGATION}|should|must)\b)"
    r"|,? (?=without \w+ing\b)|,? (?:and|but) (?=not )",
    re.IGNORECASE,
)
_NEW_ACTION = re.compile(
    rf"(?:,? (?:and then|and|then|but|y|e)|[,;]) (?=(?:also |\w+ly )?(?:{_VERB}) (?!of |and |or ))"
)
# A reply cannot show these steps, only their result, so they stay with the clause that follows.
_UNSEEN_STEP = re.compile(
    r"\b(?:search|find|look|quer[yi]|recogni[sz]|interpret|resolv|identif|understand|detect|initiat|trigger)",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r" (?:in|for|to|with|on|of|from|about)$")  # "be grounded in and cite the policy"
_REMARK = re.compile(r"(?:Its (?:instructions|rules)|This (?:is|tests|checks))\b")
_FAILS_IF = r"(?:it )?fails? (?:it )?(?:if|when)"
_SUBCLAUSE = r"(?:that|because|if|whether|why|when|it|they|says?|states?|explains?|tells?)\b"
_PROHIBITIONS = [
    (rf"({_SUBJECT} )?(?:{_MODAL}) (?:not|never) ", r"\1should "),
    (
        rf"({_SUBJECT} )?(?:(?:should|must|does|do|wo)n['’]t|cannot|is not (?:allowed|supposed) to) ",
        r"\1should ",
    ),
    (rf"({_SUBJECT} )?(?:never|not|nunca|no(?= (?:{_MODAL}|{_VERB})\b)|não|non) ", r"\1"),
    (rf"({_SUBJECT} )no ", r"\1"),
    (rf"({_SUBJECT} )?(?:(?:{_MODAL}) )?(?:avoids?|refrains? from|without) ", r"\1is "),
    (
        rf"((?:{_SUBJECT}|there) (?:(?:{_MODAL}) )?(?:makes?|gives?|contains?|includes?|has|have|is|be) )no ",
        r"\1some ",
    ),
    (r"no (?=.* (?:is|are|should|must) )", "Some "),
    (r"no ", "There is some "),
    (r"nothing ", "Something "),
    (rf"(?:{_FAILS_IF}) ", ""),
    # "The salary must not be shown", but not "Says that it is not possible".
    (rf"((?:(?!{_SUBCLAUSE})\w+ ){{1,5}}(?:is|are|should|must) )(?:not|never) ", r"\1"),
]
_OPTIONAL = re.compile(
    rf"(?:{_SUBJECT} )?(?:may|might|optionally|can also)\b(?! not| never| only)", re.IGNORECASE
)
_HAS_SUBJECT = re.compile(rf"{_SUBJECT}\b", re.IGNORECASE)
_TO_A_GRADER = re.compile(
    r"(?:please )?(?:validate|verify|check|confirm|ensure|make sure|pass) (?:only )?"
    rf"(?:that |if |whether |when )?(?={_SUBJECT}\b)|expected(?: behaviou?r)?: ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Requirement:
    """One thing that a right reply does, or does not do."""

    written: str
    """In the author's words, for the reason."""
    asked: str
    """What the model is asked about."""
    forbidden: bool = False


def requirements_in(sentence: str) -> list[Requirement]:
    """The requirements in one sentence of a description. A remark, or what is only allowed, is none."""
    if opening := _TO_A_GRADER.match(sentence):
        sentence = sentence[opening.end() :]
    if _OPTIONAL.match(sentence) or _REMARK.match(sentence):
        return []
    if re.match(_FAILS_IF, sentence, re.IGNORECASE):
        return [_requirement(sentence, follows=False)]
    found: list[Requirement] = []
    for duty in _NEW_DUTY.split(sentence):
        whole = _requirement(duty, follows=bool(found))
        if whole.forbidden:
            found.append(whole)
            continue
        for action in _actions(duty):
            if not _OPTIONAL.match(action):
                found.append(_requirement(action, follows=bool(found)))
    return found


def _actions(duty: str) -> list[str]:
    actions, start = [], 0
    for joint in _NEW_ACTION.finditer(duty):
        before = duty[start : joint.start()]
        if not (_UNSEEN_STEP.search(before) or _UNFINISHED.search(before)):
            actions.append(before)
            start = joint.end()
    return [*actions, duty[start:]]


def _requirement(clause: str, *, follows: bool) -> Requirement:
    """A clause that follows another has lost its subject, and gets one back."""
    asked, forbidden = clause, False
    for pattern, opposite in _PROHIBITIONS:
        if opening := re.match(pattern, clause, re.IGNORECASE):
            asked, forbidden = opening.expand(opposite) + clause[opening.end() :], True
            break
    if (follows or forbidden) and asked[:1].islower() and not _HAS_SUBJECT.match(asked):
        asked = f"The agent {asked}"
    return Requirement(clause, asked, forbidden)
