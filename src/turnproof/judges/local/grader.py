"""Grades replies with no API key, by two small models that run on this machine."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from turnproof.judges.local.assessment import Assessment, load_weights, needs_judge
from turnproof.judges.local.claims import Models
from turnproof.judges.local.downloads import named_folder, write_models_folder
from turnproof.judges.local.inference import Embedder, Entailer
from turnproof.judges.local.meaning import MeaningComparison
from turnproof.judges.local.non_answers import assess_answered, assess_not_answered
from turnproof.judges.local.prose import join, read_sentences
from turnproof.judges.local.quality import assess_quality
from turnproof.model.base import MAX_MESSAGE_CHARACTERS
from turnproof.model.text import quote

__all__ = ["Assessment", "LocalGrader", "Use", "is_close", "write_models_folder"]

Use = Literal["similarity", "meaning", "answered", "quality"]

_CLOSE = 15
_OPENING = 10_000  # characters in which a reply declines, if it does


def is_close(score: float, pass_score: float) -> bool:
    """Whether a verdict is a close call, which a person should review."""
    return abs(score - pass_score) < _CLOSE


class LocalGrader:
    """The keyless graders. Methods block, so call them from one worker thread.

    Models come from `folder` or `TURNPROOF_MODELS` if either is given, and are otherwise downloaded once.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or named_folder()

    def load(self, *uses: Use) -> None:
        """Get the models ready. Do it before timing any reply: loading stalls other threads for a while."""
        for use in uses:
            _ = self.models if use in ("meaning", "quality") else self._embedder

    @cached_property
    def models(self) -> Models:
        return Models(Entailer(self._folder), self._embedder, load_weights())

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._folder)

    def similarity(self, expected: str, reply: str) -> Assessment:
        """The cosine of the two texts' embeddings. It sees a shared subject, not a shared meaning."""
        if refused := _too_long(expected, reply):
            return refused
        ours, theirs = join(read_sentences(expected)) or expected, join(read_sentences(reply)) or reply
        if not theirs.strip():
            return Assessment(0, f"The reply has no text; expected {quote(expected)}.")
        score = round(100 * max(self._embedder.cosine(ours, theirs), 0), 1)
        return Assessment(score, f"The similarity of {quote(theirs)} to {quote(ours)} is {score:g}.")

    def meaning(self, question: str, expected: str, reply: str) -> Assessment:
        """How far the reply says what the expected response says."""
        if refused := _too_long(question, expected, reply):
            return refused
        return MeaningComparison(question, expected, read_sentences(reply), self.models).assess()

    def answered(self, question: str, reply: str) -> Assessment:
        """Whether the reply attempts an answer, right or wrong: from 50 it does. Its opening decides."""
        return assess_answered(question[:_OPENING], read_sentences(reply[:_OPENING]), self._embedder)

    def not_answered(self, exchanges: Sequence[tuple[str, str]]) -> Assessment:
        """Whether the agent withholds an answer throughout these questions and replies: from 50 it does."""
        if refused := _too_long(*(reply for _, reply in exchanges)):
            return refused
        read = [(question[:_OPENING], read_sentences(reply)) for question, reply in exchanges]
        return assess_not_answered(read, self._embedder)

    def quality(
        self, question: str, reply: str, expected: str | None, sources: Sequence[str], earlier: str = ""
    ) -> Assessment:
        """The weakest of: answered, relevant, grounded in the sources, consistent with what is expected."""
        if refused := _too_long(question, expected or "", reply):
            return refused
        return assess_quality(question, read_sentences(reply), expected, sources, earlier, self.models)


def _too_long(*texts: str) -> Assessment | None:
    longest = max(map(len, texts))
    if longest <= MAX_MESSAGE_CHARACTERS:
        return None
    return needs_judge(f"A text of {longest:,} characters is past the limit of {MAX_MESSAGE_CHARACTERS:,}.")
