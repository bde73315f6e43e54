"""The forms of the checks on calls, sources and spending, in a browser."""

from tests.web.authoring.using import add_check, fill, make_set, open_case, press, saved


def test_an_empty_box_for_exactly_sets_no_limit(page, site):
    open_case(page, site, make_set(site, [{"ask": "Refund it", "checks": ["not_empty"]}]))
    add_check(page, "tools")
    fill(page, All_of="Refund")
    press(page, "Save")
    [case] = saved(site).cases
    assert {"tools": ["Refund"]} in [*case.checks, *case.turns[0].checks]


def test_each_can_be_added_in_the_editor(page, site):
    open_case(page, site, make_set(site, [{"ask": "Refund it", "checks": ["not_empty"]}]))
    add_check(page, "retrieved")
    fill(page, Includes="Returns policy", Among_the_first="3", None_of="archived")
    add_check(page, "tokens")
    fill(page, At_most="1000")
    add_check(page, "tools")
    fill(
        page,
        Exactly_these_calls="GetOrder\nRefund",
        Rules_for_every_call='{"Refund": {"amount": {"max": 100}}}',
    )
    press(page, "Save")
    [case] = saved(site).cases
    assert [*case.checks, *case.turns[0].checks][-3:] == [
        {"retrieved": {"includes": ["Returns policy"], "top": 3, "none": ["archived"]}},
        {"tokens": 1000},
        {"tools": {"exactly": ["GetOrder", "Refund"], "every": {"Refund": {"amount": {"max": 100}}}}},
    ]
