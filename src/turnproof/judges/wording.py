"""What can be told of an expectation or a reply without loading the local models."""

from functools import lru_cache

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.expectations import describes_refusal, find_behaviour, find_placeholder
from turnproof.judges.local.phrases import compile_phrases
from turnproof.judges.local.prose import read_sentences
from turnproof.judges.local.terms import fold
from turnproof.model.text import quote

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


@lru_cache(maxsize=1024)
def beyond_local_models(expected: str) -> Assessment | None:
    """Why only a judge can hold a reply to this, if that is so."""
    sentences = read_sentences(expected)
    if placeholder := find_placeholder(sentences):
        return needs_judge(f"The expected response has a placeholder, {quote(placeholder)}.")
    if instruction := next((each.text for each in sentences if _TO_A_GRADER.search(fold(each.text))), None):
        return needs_judge(f"The expected response is an instruction to a grader: {quote(instruction)}.")
    if (behaviour := find_behaviour(sentences)) and not describes_refusal(behaviour):
        return needs_judge(f"The expected response describes behaviour: {quote(behaviour)}.")
    return None


def is_only_a_question(reply: str) -> bool:
    """Whether the reply asks the user something and says nothing else."""
    from turnproof.judges.local.quality import only_asks

    return only_asks(read_sentences(reply))
