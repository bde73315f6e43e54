"""Every public name has an example, and every example gives what it shows."""

import doctest

import pytest

import turnproof
from turnproof.checks.registry import CHECKS


@pytest.mark.parametrize("name", turnproof.__all__)
def test_the_example_of_a_public_name_works(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(CHECKS, "_loaded", dict(CHECKS._loaded))  # one example registers a check
    docstring = getattr(turnproof, name).__doc__
    example = doctest.DocTestParser().get_doctest(docstring, {"turnproof": turnproof}, name, None, None)
    outcome = doctest.DocTestRunner(verbose=False).run(example)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_a_schema_describes_a_case_without_the_python_example():
    assert turnproof.Case.model_json_schema()["description"] == "A conversation of one or more turns."
