"""Tells an expected response that is an answer from one that only describes an answer."""

import re

from turnproof.judges.local.phrases import compile_phrases
from turnproof.judges.local.prose import Sentence
from turnproof.judges.local.terms import fold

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
_PLACEHOLDER = re.compile(
    r"""<(?!https?:|[^<>\s]+@)[^<>\s][^<>\n]{0,100}(?<!\s)>|\{\{?[^\W\d][\w .]{0,60}\}\}?
    |\[(?:insert|your|enter|placeholder|name|date|amount|number|link|value)\b[^\[\]\n]{0,60}\](?!\()
    |^\W*(?:tbd|todo|n/a|x{3,}|placeholder)\W*$""",
    re.VERBOSE | re.IGNORECASE,
)


def find_placeholder(sentences: list[Sentence]) -> str | None:
    """A blank that the author left to be filled in, such as `<Amount + Currency>`."""
    return next((found[0] for sentence in sentences if (found := _PLACEHOLDER.search(sentence.text))), None)


def find_behaviour(sentences: list[Sentence]) -> str | None:
    """A sentence that says what the agent does, rather than what it says."""
    return next((sentence.text for sentence in sentences if _BEHAVIOUR.search(fold(sentence.text))), None)


def describes_refusal(behaviour: str) -> bool:
    """Whether the behaviour is to refuse."""
    return bool(_DESCRIBED_REFUSAL.search(fold(behaviour)))
