"""Keeping what `never_reveals` looks for out of the titles of causes.

A leak is masked in the result of the case that caught it. But a case without that check may have the same
value in its reply or its expectation, and a title would put it at the top of every report.
"""

from contextlib import suppress

from turnproof.checks.leaks import NeverReveals, reading_of
from turnproof.grading.causes import clues
from turnproof.grading.causes.clues import Clue
from turnproof.grading.causes.wording import COMMON_WORDS, tokens_of
from turnproof.model.run import Result
from turnproof.model.testset import check_name

_CHECK = "never_reveals"
_SINGLE_WORDS = (clues.WORD, clues.SWAPPED_WORD, clues.SWAPPED_NUMBER)
_MOST_SEARCHED = 200
"""Where every row has a secret of its own, the rest are recognised by their words alone, which is quicker."""


class Secrecy:
    """The secrets and the kinds of personal data that any case of a run guards."""

    def __init__(self) -> None:
        self._checks: dict[str, NeverReveals] = {}
        self._words: set[str] = set()

    def learn(self, result: Result) -> None:
        """Notes what a result's case guards."""
        case = result.case
        for spec in (*case.checks, *(spec for turn in case.turns for spec in turn.checks)):
            if isinstance(spec, dict) and check_name(spec) == _CHECK and repr(spec) not in self._checks:
                options = NeverReveals.options_from(spec[_CHECK])
                secrets = [str(secret) for secret in options.get("secrets", ())]
                self._words.update(tokens_of(" ".join(secrets)))
                with suppress(ValueError):  # such a check caught nothing
                    self._checks[repr(spec)] = NeverReveals(secrets=secrets, pii=options.get("pii", []))

    def is_revealed_by(self, title: str, clue: Clue) -> bool:
        """Whether a clue's title has a guarded value, or may have a piece of one."""
        kind, key = clue
        checks = list(self._checks.values())
        if not checks or kind is clues.LEAK or title == kind.title.format(""):
            return False
        if kind in _SINGLE_WORDS or "…" in title or len(checks) > _MOST_SEARCHED:
            words = set(tokens_of(title)).difference(tokens_of(kind.title), COMMON_WORDS)
            has_number = any(word.isdecimal() for word in words)
            if words & self._words or (has_number and any(check.pii for check in checks)):
                return True
        reading = reading_of(f"{title}\n{key}")
        return any(any(check.found_in(reading)) for check in checks[:_MOST_SEARCHED])
