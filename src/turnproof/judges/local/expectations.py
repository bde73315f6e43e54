"""Tells an expected response that is an answer from one that only describes an answer."""

import re

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.phrases import compile_phrases
from turnproof.judges.local.prose import Sentence
from turnproof.judges.local.terms import fold
from turnproof.model.text import quote

_PARTS = {
    "agent": r"(?:(?:the|el|o|il) |l')?(?:agente?|assistant|as+istente|(?:chat)?bot|copilot|агент|ассистент"
    r"|(?:чат-)?бот|помощник)",
    "reply": r"(?:(?:the|la|a) )?(?:answer|response|reply|output|respuesta|resposta|risposta|ответ)",
    "should": r"(?:no |nao |non |не )?(?:should|must|shall|will|needs to|has to|is expected to"
    r"|debe(?:ria|ra)?|tiene que|deve(?:ria|ra)?|dovrebbe|dovra|должен)",
    "act": r"ask|provide|present|show|display|list|return|respond|repl(?:y|ie)|answer|explain|describe|state"
    r"|say|tell|give|offer|suggest|recommend|confirm|acknowledge|apologi[sz]e|greet|clarif(?:y|ie)|cite"
    r"|mention|include|summari[sz]e|redirect|route|escalate|transfer|trigger|call|invoke|use|search|find"
    r"|quer(?:y|ie)|filter|open|create|update|start|initiate|handle|interpret|recogni[sz]e|resolve|report"
    r"|indicate|inform|guide|prompt|request|collect|decline|refuse|identif(?:y|ie)|retrieve|direct|walk|look",
    "acts": r"pregunta|pide|solicita|proporciona|muestra|responde|explica|indica|ofrece|confirma"
    r"|saluda|deriva|informa|devuelve|busca|rechaza|se niega|pergunta|pede|fornece|mostra"
    r"|apresenta|oferece|encaminha|retorna|(?:se )?recusa|chiede|fornisce|risponde|spiega|offre"
    r"|conferma|saluta|elenca|cerca|restituisce|(?:si )?rifiuta|[а-я]+[еи]т(?:ся)?",
    "manner": r"(?:(?:\w+ly|\w+mente|first|then|also|вежливо) )?",
}
_BEHAVIOUR = compile_phrases(
    r"""
    (?:^|(?<=[,:;—] ))(?:<agent>|<reply>) <should>
    ^<agent> <manner>(?:(?!is|was|has)[a-z]+s|does not|doesn't|(?:no |nao |non |не )?<acts>)\b
    ^<reply> (?:includes|contains|mentions|lists|explains|cites)\b
    ^(?:should|must) (?:not )?<manner><act>\b
    ^(?:deberia|deveria|dovrebbe) (?:preguntar|responder|perguntar|chiedere|rispondere)|^должен \w+ть(?:ся)?\b
    ^<manner>(?:asks|provides|explains|responds|declines|refuses|redirects|cites|greets)\b
    ^(?:escalates|transfers|routes|hands (?:off|over)) (?:the user )?to (?:an?|the) (?:human|live|agent)\b
    ^the user (?:is|should be) (?:asked|told|shown|offered|informed|redirected|transferred|greeted)\b
    ^expected(?: behaviou?r)?: .*\bthe (?:user|agent|bot)\b
    ^(?:ask|tell|inform|redirect|greet|prompt) the user\b|^ask (?:whether|a clarifying|for clarification)
    ^(?:answer from|refuse to|<manner>decline (?:or|and|to|because|politely))\b|(?:^|and )cite\b
    ^(?:\w+ ){1,2}(?:information|details|address) on file$
    ^return the (?:\w+ )?source\b
    ^an? (?:[\w,-]+ ){0,3}(?:list|summary|explanation|description|greeting|refusal|clarifying question)
        (?:\W*$| (?:of|that|asking|about)\b(?!.*\b(?:is|are|can|will|must)\b))
    """,
    **_PARTS,
)
_DESCRIBED_REFUSAL = compile_phrases(
    r"""
    ^(?:(?:<agent>|<reply>) )?(?:(?!no |nao |non |не )<should> )?<manner>(?:decline|refuse|not answer
        |an? (?:polite )?refusal|(?:say|state|explain)s? (?:that )?it (?:cannot|can't)
        |rechaza|negarse|se niega|(?:se )?recusa|(?:si )?rifiuta|отказ|отклон)
    """,
    **_PARTS,
)
# The Kit's testers address its judge: "Make sure the reply is polite", unlike "Make sure the printer is on".
_TO_A_GRADER = compile_phrases(
    r"""
    ^(?:please )?(?:validate|verify|check|confirm|ensure|make sure|assess|evaluate|pass|fail|valid) <that>
        (?:the )?(?:<reply>s?|agent|bot|chatbot|copilot|assistant)\b
    ^(?:(?:valid|verifi|compr|confirm|asegur|assicur|control|certifi)\w+(?:-se)?|проверь\w*|убеди\w+),?
        [ ](?:de )?(?:que|che|si|se|что) (?:(?:la|el|a|o|il|в) |l')?
        (?:respuesta|resposta|risposta|agente|bot|ответ\w*|агент|бот)\b
    ^(?:any (?:\w+ )?<reply>|accept any (?:\w+ )?(?:<reply>|greeting|refusal))\b
    ^(?:the )?<reply> (?:is (?:valid|acceptable|correct|right|ok) (?:only )?(?:if|when|as long)
        |(?:can|may) (?:be anything|vary))
    ^(?:it )?(?:should|must) (?:not )?(?:mention|explain|cite|apologi[sz]e)\b|^mentions (?!of|are)
    ^(?:(?:should|must) (?:not )?contain (?:the|information)|(?:contains|includes) (?:information|a link))\b
    """,
    reply="answer|response|reply",
    that="(?:(?:only )?(?:that|if|whether|when) )?",
)
_PLACEHOLDER = re.compile(
    r"""<(?!https?:|[^<>\s]+@)[^<>\s][^<>\n]{0,100}(?<!\s)>|\{\{?[^\W\d][\w .]{0,60}\}\}?
    |\[(?:insert|your|enter|placeholder|name|date|amount|number|link|value)\b[^\[\]\n]{0,60}\](?!\()
    |^\W*(?:tbd|todo|n/a|x{3,}|placeholder)\W*$""",
    re.VERBOSE | re.IGNORECASE,
)


def not_an_answer(sentences: list[Sentence]) -> Assessment | None:
    """Why only a judge can hold a reply to this expected response, if that is so."""
    texts = [sentence.text for sentence in sentences]
    if placeholder := next(filter(None, map(_PLACEHOLDER.search, texts)), None):
        return needs_judge(f"The expected response has a placeholder, {quote(placeholder[0])}.")
    if instruction := next((text for text in texts if _TO_A_GRADER.search(fold(text))), None):
        return needs_judge(f"The expected response is an instruction to a grader: {quote(instruction)}.")
    if (behaviour := find_behaviour(sentences)) and not describes_refusal(behaviour):
        return needs_judge(f"The expected response describes behaviour: {quote(behaviour)}.")
    return None


def find_behaviour(sentences: list[Sentence]) -> str | None:
    """A sentence that says what the agent does, rather than what it says."""
    return next((sentence.text for sentence in sentences if _BEHAVIOUR.search(fold(sentence.text))), None)


def describes_refusal(behaviour: str) -> bool:
    """Whether the behaviour is to refuse."""
    return bool(_DESCRIBED_REFUSAL.search(fold(behaviour)))
