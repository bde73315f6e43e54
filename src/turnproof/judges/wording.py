"""What can be told of an expectation or a reply without loading the local models."""

import re
from functools import lru_cache

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.expectations import describes_refusal, find_behaviour, find_placeholder
from turnproof.judges.local.prose import read_sentences
from turnproof.judges.local.terms import fold
from turnproof.model.text import quote

# The Kit's testers address its judge. "Make sure the printer is on" is an answer; "...the reply is polite" is not.
_GRADED = r"(?:answers?|responses?|repl(?:y|ies)|agent|bot|chatbot|copilot|assistant)"
_GRADED_ELSEWHERE = r"(?:respuesta|resposta|risposta|agente|bot|ответ\w*|агент|бот)"
_TO_A_GRADER = re.compile(
    rf"""^\W*(?:please\ )?(?:validate|verify|check|confirm|ensure|make\ sure|assess|evaluate|pass|fail|success|valid)
        \ (?:only\ )?(?:that\ |if\ |whether\ |when\ )?(?:the\ )?{_GRADED}\b
    |^\W*(?:(?:valid|verifi|compr|confirm|asegur|assicur|control|certifi)\w+(?:-se)?|проверь\w*|убеди\w+),?
        \ (?:de\ )?(?:que|che|si|se|что)\ (?:(?:la|el|a|o|il|в)\ |l')?{_GRADED_ELSEWHERE}\b
    |^\W*any\ (?:\w+\ )?(?:answer|response|reply)\b|^\W*accept\ any\ (?:\w+\ )?(?:answer|response|reply|greeting|refusal)
    |^\W*(?:the\ )?(?:answer|response|reply)\ (?:is\ (?:valid|acceptable|correct|right|ok)\ (?:only\ )?(?:if|when|as\ long)
        |(?:can|may)\ (?:be\ anything|vary))
    |^\W*(?:it\ )?(?:should|must)\ (?:not\ )?(?:mention|explain|cite|apologi[sz]e)\b|^\W*mentions\ (?!of|are)
    |^\W*(?:(?:should|must)\ (?:not\ )?contain\ (?:the|information)|(?:contains|includes)\ (?:information|a\ link))\b""",
    re.VERBOSE,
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
