"""Converting the ways in which files spell a check to the one spelling that is stored."""

from typing import Any

from turnproof.checks.registry import CHECKS, canonical_check
from turnproof.formats.validation_messages import explain
from turnproof.model.base import as_data
from turnproof.model.testset import CheckSpec, check_name


class Spellings:
    """Remembers each spelling, as a large set repeats a few of them."""

    def __init__(self) -> None:
        self._known: dict[Any, CheckSpec] = {}

    def canonical(self, spec: Any, *, may_wait: bool = False) -> CheckSpec:
        """The stored spelling. Raises `ValueError`, in words for the user, if there is no such check.

        With `may_wait`, a check such as `latency: "{{seconds}}"` stays as written until a row fills it in.
        """
        key = _key(spec)
        if key in self._known:
            return self._known[key]
        try:
            canonical = canonical_check(spec)
        except ValueError as error:
            if may_wait and _awaits_a_value(spec):
                return dict(as_data(spec))
            raise ValueError(_explained(spec, error)) from None
        if key is not None:
            self._known[key] = canonical
        return canonical


def _awaits_a_value(spec: Any) -> bool:
    from turnproof.model.placeholders import names_in

    is_known = isinstance(spec, dict) and len(spec) == 1 and check_name(spec) in CHECKS.names()
    return is_known and any(names_in(spec))


def _key(spec: Any) -> Any:
    if isinstance(spec, dict) and len(spec) == 1:
        [(name, value)] = spec.items()
        return (name, type(value), value) if isinstance(value, str | int | float) else None
    return spec if isinstance(spec, str) else None


def _explained(spec: Any, error: ValueError) -> str:
    name = check_name(spec) if isinstance(spec, str) or (isinstance(spec, dict) and len(spec) == 1) else None
    known = name is not None and name in CHECKS.names()
    reasons = " ".join(message for _, message in explain(error, CHECKS[name] if name and known else None))
    return f'check "{name}": {reasons}' if known else reasons
