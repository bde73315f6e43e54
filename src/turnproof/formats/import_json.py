"""What was imported, as JSON: the shape of `import --json`."""

from typing import Any

from turnproof.checks.registry import effective_case
from turnproof.model.testset import Case, TestSet


def set_listing(test_set: TestSet) -> dict[str, Any]:
    """A set with every setting of its cases, and their effective checks."""
    cases = [_case_listing(effective_case(case, test_set)) for case in test_set.cases]
    return test_set.model_dump(exclude={"cases"}) | {"cases": cases}


def _case_listing(case: Case) -> dict[str, Any]:
    return vars(case) | {"name": case.title}
