"""Why a judge gave no answer."""

from collections.abc import Mapping

from turnproof.model.errors import TurnproofError


class JudgeError(TurnproofError):
    """The judge could not be reached, rejected the call, or gave an unreadable answer."""


class JudgeRefused(JudgeError):
    """The model, or the content filter in front of it, would not read the material."""

    def __init__(self, message: str, filtered: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.filtered = dict(filtered or {})
        """The severity of each category for which a filter blocked the request, where it says."""


class NoJudge(TurnproofError):
    """The judge that is needed is not set up, or the local models cannot be had."""
