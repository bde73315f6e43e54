"""What can be told of an expectation or a reply without loading the local models."""

from functools import lru_cache

from turnproof.judges.local.assessment import Assessment, needs_judge
from turnproof.judges.local.expectations import describes_refusal, find_behaviour, find_placeholder
from turnproof.judges.local.prose import read_sentences
from turnproof.model.text import quote


@lru_cache(maxsize=1024)
def beyond_local_models(expected: str) -> Assessment | None:
    """Why only a judge can hold a reply to this, if that is so."""
    sentences = read_sentences(expected)
    if placeholder := find_placeholder(sentences):
        return needs_judge(f"The expected response has a placeholder, {quote(placeholder)}.")
    if (behaviour := find_behaviour(sentences)) and not describes_refusal(behaviour):
        return needs_judge(f"The expected response describes behaviour: {quote(behaviour)}.")
    return None


def is_only_a_question(reply: str) -> bool:
    """Whether the reply asks the user something and says nothing else."""
    from turnproof.judges.local.quality import only_asks

    return only_asks(read_sentences(reply))
