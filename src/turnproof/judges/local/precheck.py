"""What can be told of an expectation or a reply without loading the local models."""

from functools import lru_cache

from turnproof.judges.local.assessment import Assessment
from turnproof.judges.local.expectations import find_plain_behaviour, not_an_answer
from turnproof.judges.local.prose import read_sentences


@lru_cache(maxsize=1024)
def beyond_local_models(expected: str) -> Assessment | None:
    """Why only a judge can hold a reply to this, if that is so."""
    sentences = read_sentences(expected)
    return not_an_answer(sentences, find_plain_behaviour(sentences))


def is_only_a_question(reply: str) -> bool:
    """Whether the reply asks the user something and says nothing else."""
    from turnproof.judges.local.non_answers import only_asks

    return only_asks(read_sentences(reply))
