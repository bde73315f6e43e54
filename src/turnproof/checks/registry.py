"""Builds checks from how they are written in a test set, and writes them back.

A test set holds each check as plain data: a name, or a name with its options. That data is stored in one
canonical spelling, so that two ways to write a check compare as equal. A case's effective checks are its own
and its set's, plus a default one if none of those tests what the reply says.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from turnproof.checks.base import Check, CheckTraits
from turnproof.model.plugins import Registry
from turnproof.model.testset import Case, CheckSpec, TestSet, check_name

CHECKS = Registry[Check]("turnproof.checks", "check")


def check[C: Check](name: str) -> Callable[[type[C]], type[C]]:
    """A class decorator that lets test sets in this process use a check.

    Args:
        name: What test sets call the check.

    Example:
        >>> @turnproof.check("no_shouting")
        ... class NoShouting(turnproof.Check):
        ...     def grade(self, subject):
        ...         return turnproof.Verdict.of(not subject.text.isupper(), f"The reply is {subject.text!r}.")
        >>> turnproof.run([{"ask": "Hello", "checks": ["no_shouting"]}], lambda ask: "HI").summary.failed
        1
    """

    def register(kind: type[C]) -> type[C]:
        CHECKS.register(name, kind)
        _build_simple.cache_clear()  # a notebook may define it again
        return kind

    return register


def traits_of(name: str) -> CheckTraits:
    """The traits of the check of this name. One that is not installed here gets the defaults."""
    return (CHECKS.get(name) or Check).traits


def build_check(spec: CheckSpec) -> Check:
    """Builds the check that a test set describes. Raises `ValueError` if the description is bad."""
    if isinstance(spec, str):
        return _build_simple(spec, None)
    if not isinstance(spec, dict) or len(spec) != 1:
        raise ValueError(
            "a check is a name, or one name with its value, as in {contains: {text: …, message: 0}}"
        )
    [(name, value)] = spec.items()
    # YAML reads `not_contains: null` as no text, and the check could then hardly fail.
    if value is None and name.startswith("not_") and CHECKS[name].main == "text":
        raise ValueError(
            'it has no text. Put quotes around one such as "null". '
            "To compare with the expected response, write the name alone"
        )
    return _build_simple(name, value) if isinstance(value, str | int | float) else _build(name, value)


def _build(name: str, value: Any) -> Check:
    kind = CHECKS[name]
    return kind.model_validate({} if value is None else kind.options_from(value))


_build_simple = lru_cache(maxsize=4096, typed=True)(_build)


def spell_check(name: str, check: Check) -> CheckSpec:
    """The shortest spelling of a check, in plain JSON data."""
    options = check.model_dump(mode="json", exclude_defaults=True, by_alias=True)
    options = {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in options.items()
    }
    if not options:
        return name
    if check.main and list(options) == [check.main] and not isinstance(options[check.main], dict):
        return {name: options[check.main]}
    return {name: options}


def canonical_check(spec: CheckSpec) -> CheckSpec:
    """The one spelling that is stored, however the check was written. Raises `ValueError` for a bad one."""
    check = build_check(spec)
    return spell_check(check_name(spec), check)


def _is_on_content(name: str) -> bool:
    # A stored run may name a check that only its own process had.
    return (CHECKS.get(name) or Check).on_content


def effective_checks(case: Case, test_set: TestSet) -> list[CheckSpec]:
    """A case's own checks, its set's, and the default one if nothing checks its content."""
    own, turns, of_set = case.checks, case.turns, test_set.checks
    if of_set and case.variant:
        of_set = case.variant.filled_checks(of_set)
    checks = own + [spec for spec in of_set if spec not in own]
    for specs in (checks, *[turn.checks for turn in turns]):
        for spec in specs:
            if _is_on_content(check_name(spec)):
                return checks
    if any(turn.simulate for turn in turns):  # its end checks are the test
        return checks
    return [*checks, "meaning" if len(turns) == 1 and (turns[0].expected or "").strip() else "quality"]


def default_check(case: Case, test_set: TestSet) -> str | None:
    """The name of the default check, if the case gets one."""
    checks = effective_checks(case, test_set)
    is_default = checks[-1:] and checks[-1] not in case.checks and checks[-1] not in test_set.checks
    return check_name(checks[-1]) if is_default else None


def effective_case(case: Case, test_set: TestSet) -> Case:
    """The case with its effective checks."""
    checks = effective_checks(case, test_set)
    return case if len(checks) == len(case.checks) else case.model_copy(update={"checks": checks})
