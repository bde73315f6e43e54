"""A set that uses every feature comes back unchanged from every file that it can be written to."""

import json
from importlib.metadata import distribution

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from turnproof.checks.registry import canonical_check
from turnproof.formats.reading import read_file
from turnproof.formats.sets.writing import set_schema
from turnproof.formats.writing import write_set
from turnproof.model.testset import Case, Event, Rubric, RubricExample, TestSet, Turn, check_name

ENDINGS = (".yaml", ".json", ".csv", ".xlsx")
AWKWARD = [
    *("007", "1.50", "1e3", "true", "No", "null", "~", "2026-01-02", "9:30", "<<", "", " ", " padded "),
    *("=1+1", "-5", "+1", "@here", "'=quoted", "# comment", "#", "a: b", "- item", "[x]", "{{ask}}", "*star"),
    *("two\nlines", "end\n", "\nstart", "a\r\nb", "a\tb", "a \nb", 'say "hi"', "a,b;c|d", "back\\slash"),
    *(
        'exact:"x"',
        "_x000D_",
        "<r>x</r>",
        "<b>&amp;",
        "\x00\x1b",
        "\x85\u2028",
        "\ufeff",
        "é日本😀",
        "Question",
    ),
]
texts = (
    st.sampled_from(AWKWARD)
    | st.text(max_size=12)
    | st.lists(st.sampled_from(AWKWARD), max_size=3).map("".join)
)
words = texts.filter(lambda text: text.strip() and text.strip("\x1c\x1d\x1e\x1f"))
numbers = st.integers(-(10**18), 10**18) | st.floats(allow_nan=False, allow_infinity=False)
data = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
objects = st.dictionaries(texts, data, max_size=2)

EVERY_CHECK = [
    *("not_empty", "quality", "meaning", "equals", "citations", {"similarity": 62.5}, {"latency": 0.5}),
    *({name: "25"} for name in ("contains", "not_contains", "not_equals", "starts_with", "not_starts_with")),
    *({name: {"text": "a.b", "ignore_case": True}} for name in ("ends_with", "not_ends_with", "not_matches")),
    {"matches": {"text": r"\d+ days", "message": "last"}},
    {"json": {"path": "order.status", "equals": "007"}},
    {"never_reveals": ["ZX-77", {"pii": ["email", "iban"]}]},
    {"retrieved": {"includes": "Leave policy", "top": 3}},
    *({"tokens": 500}, {"cost": 0.002}),
    {"keywords": {"all": ["a b"], "any": ["007"]}},
    {"events": {"all": ["handoff.initiate"], "none": ["endOfConversation"]}},
    {"outcome": {"is": "not_answered", "instructions": "Declines."}},
    {"judge": {"instructions": "Polite?", "labels": [{"name": n, "passes": n == "y"} for n in "yn"]}},
    {"rubric": {"name": "Tone", "pass_grade": 4}},
    {"safety": {"categories": ["hate"], "level": 0}},
    {"topic": ["Leave"]},
    {"tools": {"all": ["Send"], "arguments": {"Send": {"to": 7, "cc": None}}, "pass_percent": 50}},
    {"attachments": {"type": "AdaptiveCard", "version": "1.5", "body": [{"wrap": True}]}},
    {"suggested_actions": {"exactly": []}},
    {"incomplete": "No tools."},
]
own_checks = words.map(lambda text: {"contains": text}) | words.map(lambda text: {"keywords": [text, "x"]})
checks = st.lists((st.sampled_from(EVERY_CHECK) | own_checks).map(canonical_check), max_size=3)
actions = st.one_of(
    st.fixed_dictionaries({"ask": words}),
    st.fixed_dictionaries({"press": texts}, optional={"submit": objects, "which": texts.filter(bool)}),
    st.fixed_dictionaries({"submit": objects}),
    st.fixed_dictionaries({"event": st.builds(Event, name=texts, value=data)}),
)
opening = {"name": texts, "greet": st.booleans(), "variables": objects, "checks": checks}
of_turn = opening | {"expected": texts, "critical": st.booleans(), "wait": st.floats(0.001, 1e6)}
turns = st.builds(
    lambda action, more: Turn(**action, **more), actions, st.fixed_dictionaries({}, optional=of_turn)
)
of_case = opening | {"id": texts.filter(bool), "tags": st.lists(texts, max_size=2), "source": texts}
cases = st.fixed_dictionaries({"turns": st.lists(turns, min_size=1, max_size=3)}, optional=of_case)
examples = st.lists(st.builds(RubricExample, ask=texts, reply=texts, grade=st.integers(1, 5)), max_size=1)
rubrics = st.builds(
    Rubric, description=texts, grades=st.lists(texts, min_size=5, max_size=5), examples=examples
)
sets = st.fixed_dictionaries(
    {"name": texts.filter(bool), "cases": st.lists(cases, min_size=1, max_size=3)},
    optional={
        "description": texts,
        "draft": st.booleans(),
        "profile": texts,
        "rubrics": st.dictionaries(texts, rubrics, max_size=1),
        "checks": checks,
    },
).map(lambda given: TestSet(**given).identify())


def trip(test_set, ending):
    imported = read_file(f"set{ending}", b"".join(write_set(test_set, ending)))
    assert imported.notes == []
    [back] = imported.sets
    return back.identify()


def exactly(test_set):
    """In Python, 1 == 1.0 == True."""
    return json.dumps(test_set.model_dump(), indent=1)


@settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(sets)
def test_any_set_survives_every_format(test_set):
    for ending in ENDINGS:
        assert exactly(trip(test_set, ending)) == exactly(test_set), ending


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_awkward_text_and_every_check_survives(ending):
    every = [
        Case(name=text, tags=[text], turns=[Turn(ask=text if text.strip() else "?", expected=text)])
        for text in AWKWARD
    ]
    specs = list(map(canonical_check, EVERY_CHECK))
    assert (
        set(map(check_name, specs))
        == distribution("turnproof").entry_points.select(group="turnproof.checks").names
    )
    test_set = TestSet(name="All", checks=specs, cases=[*every, Case(turns=[Turn(ask="?", checks=specs)])])
    assert exactly(trip(test_set.identify(), ending)) == exactly(test_set)


@pytest.mark.parametrize("ending", ENDINGS)
def test_texts_longer_than_a_cell_survive(ending):
    long = "=😀 - " * 19_000 + "."
    turn = Turn(ask=long, expected="x" * 15_999 + "  = y", checks=[{"contains": long}])
    test_set = TestSet(
        name="Long", description=long, cases=[Case(turns=[turn, Turn(ask="Short")])]
    ).identify()
    assert trip(test_set, ending) == test_set


def test_twins_keep_their_identities_when_the_first_is_removed():
    test_set = TestSet(name="Twins", cases=[Case(turns=[Turn(ask="Hi")]) for _ in range(3)]).identify()
    assert b"id:" not in b"".join(write_set(test_set, ".yaml"))
    del test_set.cases[0]
    assert trip(test_set, ".yaml") == test_set


def test_the_schema_accepts_what_is_written_and_the_short_forms_and_refuses_mistakes():
    validator = jsonschema.Draft7Validator(set_schema())
    validator.check_schema(validator.schema)
    full = TestSet(
        name="All", cases=[Case(turns=[Turn(ask="?", checks=[*map(canonical_check, EVERY_CHECK)])] * 2)]
    )
    validator.validate(json.loads(b"".join(write_set(full, ".json"))))
    short = [
        {"ask": 7, "tags": "smoke", "checks": [{"contains": 25}, {"topic": "Leave"}]},
        {"turns": ["Hi"]},
        "Hi",
    ]
    validator.validate({"cases": short, "checks": "meaning"})
    for case in (
        {"aks": "Hi"},
        {"expected": "x"},
        *({"ask": "Hi", "checks": [c]} for c in ("contians", "latency")),
    ):
        assert not validator.is_valid({"cases": [case]}), case
