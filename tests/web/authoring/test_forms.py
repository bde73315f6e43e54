"""Forms that are made from settings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turnproof.checks.registry import CHECKS
from turnproof.model.errors import TurnproofError
from turnproof.model.testset import Case, Turn
from turnproof.web.authoring.forms.checks import check_fields, check_groups, check_in_brief
from turnproof.web.authoring.forms.fields import Field
from turnproof.web.authoring.forms.subjects import case_data, case_form, setup_fields
from turnproof.web.authoring.forms.texts import as_value
from turnproof.workspace.setup.validate_settings import agent_kinds

TEXTS = st.text(' ,:\n\r\t{"aé1', max_size=6)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.none() | TEXTS, st.lists(TEXTS, max_size=3), st.dictionaries(TEXTS, DATA, max_size=2))
def test_a_case_comes_out_of_its_form_as_it_went_in(text, tags, data):
    turns = [
        Turn(ask=f"{text}?", expected=text, name=text),
        Turn(submit=data),
        Turn(press=text or "", submit=data),
    ]
    case = Case(name=text, tags=tags, variables=data, turns=turns)
    assert Case.model_validate(case_data(case_form(case))) == case


def test_every_setting_of_every_check_and_kind_has_a_field():
    for name in CHECKS.names():
        keys = {field.alias or key for key, field in CHECKS[name].model_fields.items()}
        assert {field.key for field in check_fields(name)} == keys
    for name, kind in agent_kinds().items():
        assert {field.key for field in setup_fields("agents", name)} == {*kind.model_fields, "evidence"}


def test_every_check_that_can_pass_is_offered():
    offered = [name for names in check_groups().values() for name in names]
    assert sorted([*offered, "incomplete"]) == CHECKS.names()


@pytest.mark.parametrize(
    ("kind", "text", "advice"),
    [
        ("number", "1,000", "Enter a number"),
        ("number", "inf", "Enter a number"),
        ("pairs", "A: 1\nA: 2", "each name once"),
        ("pairs", "no colon", "Name: value"),
        ("json", '{"a": }', "line 1, column 7"),
        ("json", "NaN", "no NaN"),
        pytest.param("json", "[" * 5000 + "]" * 5000, "nested", id="deep"),
        pytest.param("json", "[" * 500_000, "too deep", id="deeper-than-the-stack"),
    ],
)
def test_a_text_that_is_no_value_says_how_to_write_it(kind, text, advice):
    with pytest.raises(ValueError, match=advice):
        as_value(Field("key", kind, "Label"), text)


@pytest.mark.parametrize("order", ["remove:turns:1", "add:name", "up:turns.9.checks:0", "nonsense"])
def test_a_part_that_the_form_lacks_is_refused(order):
    with pytest.raises(TurnproofError, match="no such part"):
        case_form(None).rearrange(order)


def test_a_check_in_brief_does_not_read_as_its_opposite():
    assert check_in_brief({"tools": {"none": ["Delete"]}}) == "Tools: none Delete"
