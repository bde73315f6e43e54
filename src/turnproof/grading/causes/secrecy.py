"""Keeping what `never_reveals` looks for out of the titles of causes.

A leak is masked in the result of the case that caught it. But a case without that check may have the same
value in its reply or its expectation, and a title would put it at the top of every report.
"""

from contextlib import suppress

from turnproof.checks.leaks import NeverReveals, reading_of
from turnproof.grading.causes.wording import COMMON_WORDS, tokens_of
from turnproof.model.run import Result
from turnproof.model.testset import check_name

_CHECK = "never_reveals"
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

    def is_revealed_by(self, title: str, key: str) -> bool:
        """Whether a title, or the text that it was cut from, has a guarded value or a word of one."""
        text = f"{title}\n{key}"
        quoted = " ".join(title.split('"')[1::2]) or title
        if not (self._words - COMMON_WORDS).isdisjoint(tokens_of(quoted)):
            return True
        reading = reading_of(text)
        return any(any(check.found_in(reading)) for check in list(self._checks.values())[:_MOST_SEARCHED])
