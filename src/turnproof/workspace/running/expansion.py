"""The steps of planning for a set with rows, wordings or captures.

Each imports its code only if the set needs it, so that a plain run does not pay for them.
"""

from collections.abc import Sequence
from pathlib import Path

from turnproof.model.testset import TestSet
from turnproof.workspace.workspace import Workspace


def write_lacking_paraphrases(
    workspace: Workspace,
    test_set: TestSet,
    tags: Sequence[str],
    case_ids: Sequence[str],
    file: Path | None = None,
) -> list[str]:
    """Has the judge write the paraphrases that the chosen cases lack. Gives a notice if it did."""
    if not any(turn.vary for case in test_set.cases for turn in case.turns):
        return []
    from turnproof.model.variants import group_of
    from turnproof.workspace.running.paraphrases import complete_paraphrases

    cases = test_set.identify().cases
    if chosen := set(map(group_of, case_ids)):
        cases = [case for case in cases if group_of(case.id or "") in chosen]
    if tags:  # a tag with a placeholder may turn out to be one of them
        cases = [case for case in cases if any(tag in tags or "{{" in tag for tag in case.tags)]
    return complete_paraphrases(workspace, cases, file)


def with_variants(test_set: TestSet) -> TestSet:
    """The set with a case for each row and wording; itself, if it has none."""
    if not any(case.has_variants for case in test_set.cases):
        return test_set
    from turnproof.formats.expanding import expanded

    return expanded(test_set)


def template_warnings(test_set: TestSet) -> list[str]:
    """What its author probably did not mean, such as a misspelled placeholder."""
    if not any(case.has_variants or case.captured_names for case in test_set.cases):
        return []
    from turnproof.formats.expanding import set_warnings

    return set_warnings(test_set)
