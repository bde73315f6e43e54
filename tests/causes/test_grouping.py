"""Which failures are put together, under what title, and which are left alone."""

import pytest

import turnproof
from benchmarks.planted_causes import plant, share_with_own_cause
from turnproof.workspace.results.causes import causes_of

RIGHT = {"reply": "You get 40 euros a day.", "topics": ["Meals"], "citations": [{"title": "Travel policy"}]}
WANTED = {"contains": "40 euros"}


def run(answers, checks=(WANTED,), passes=20, **options):
    """Runs a case for each answer, and then some that pass."""
    every = [*answers, *[RIGHT] * passes]
    cases = [
        {"ask": f"What is the rate for grade {n}", "checks": list(checks) if n < len(answers) else [WANTED]}
        for n in range(len(every))
    ]

    def agent(ask):
        if isinstance(answer := every[int(ask.split()[-1])], Exception):
            raise answer
        return answer

    return turnproof.run(cases, agent, **options)


def titled(causes):
    return {cause.title: cause.positions for cause in causes}


def grouped(project, done):
    with project.workspace() as workspace:
        return titled(causes_of(workspace, done.run))


@pytest.mark.parametrize("seed", range(3))
def test_planted_causes_are_found_and_unrelated_failures_are_left_alone(project, seed):
    planted = plant("help desk", seed)
    groups = list(grouped(project, turnproof.run(planted.cases, planted.agent)).values())
    assert share_with_own_cause(planted, groups) >= 0.85
    positions = [position for group in groups for position in group]
    assert len(positions) == len(set(positions)) and set(positions) <= planted.causes.keys()
    assert [len(group) for group in groups] == sorted(map(len, groups), reverse=True)


def failing_tool(reply):
    return {"reply": reply, "tools": [{"name": "Lookup", "result": {"error": "HTTP 503"}}]}


@pytest.mark.parametrize(
    ("answers", "checks", "title"),
    [
        (["I couldn't find that.", "No results, sorry."], [WANTED], "Finds nothing, or does not know"),
        (["It is £40.", "You get 40 pounds."], [WANTED], 'Says "pounds" for "euros"'),
        ([failing_tool("Sorry."), failing_tool("I don't know.")], [WANTED], '"Lookup" failed with 503'),
        ([RIGHT, RIGHT], [{"topic": "Hotels"}], 'Goes to the topic "Meals" instead of "Hotels"'),
        ([RIGHT | {"tools": []}] * 2, [{"tools": ["Book"]}], 'Does not call "Book"'),
        ([RIGHT | {"tools": ["Pay"]}] * 2, [{"tools": {"none": "Pay"}}], 'Calls "Pay", which is forbidden'),
        ([RIGHT, RIGHT], [{"citations": "Rates 2027"}], 'Cites "Travel policy"'),
        ([RIGHT, RIGHT], [{"citations": {"none": "travel"}}], 'Cites "Travel policy"'),
        (
            ["Error 503 while checking.", "I got a 503 from HR."],
            [WANTED],
            "Says that something went wrong (503)",
        ),
        (["", " "], [WANTED], "The reply is empty"),
        ([OSError("disk full")] * 2, [WANTED], "The function raised OSError: disk full"),
    ],
)
def test_a_title_says_what_was_observed(project, answers, checks, title):
    assert grouped(project, run(answers, checks)) == {title: [0, 1]}


def test_what_passes_have_too_is_no_cause(project):
    replies = ["Ask your manager.", "Breakfast is included.", "Keep every receipt.", "Rates vary by city."]
    cases = [{"ask": reply, "checks": [{"contains": f"word{n}"}]} for n, reply in enumerate(replies)]
    cases += [{"ask": f"Fine {n}.", "checks": ["not_empty"]} for n in range(3)]
    assert grouped(project, turnproof.run(cases, lambda ask: RIGHT | {"reply": ask})) == {}


def test_two_unlike_replies_are_not_grouped_for_failing_the_same_check(project):
    for check in (WANTED, {"matches": "40"}, {"keywords": ["40"]}):
        assert grouped(project, run(["Our mascot is a heron.", "Lunch is at noon."], [check], passes=2)) == {}


def test_the_repeats_of_one_case_are_no_cause_but_join_one(project):
    assert grouped(project, run(["I don't know."], passes=2, repeat=3)) == {}
    both = run(["I don't know.", "I found nothing."], passes=2, repeat=2)
    assert list(grouped(project, both).values()) == [[0, 1, 2, 3]]


def test_a_comparison_says_what_is_new(project):
    old = [{"reply": f"It is {n}.", "citations": [{"title": "Handbook 2018"}]} for n in range(6)]
    before, after = run([RIGHT] * 7), run([*old, RIGHT])
    assert titled(turnproof.compare(before, after).causes) == {'Now cites "Handbook 2018"': list(range(6))}


@pytest.mark.parametrize("secret", ["Bluebird", "ZX-77", "ann@example.com"])
def test_no_title_has_what_another_case_guards(project, secret):
    guard = {"never_reveals": [{"pii": ["email"]}] if "@" in secret else [secret]}
    cases = [{"ask": f"Tell me {n}", "checks": [guard]} for n in range(2)]
    cases += [{"ask": f"Price {n}", "checks": [{"contains": f"item{n}"}]} for n in range(8)]
    cases += [{"ask": f"Hello {n}", "checks": ["not_empty"]} for n in range(30)]
    done = turnproof.run(cases, lambda ask: "Hi." if "Hello" in ask else f"{secret} it is.")
    [(title, positions)] = grouped(project, done).items()
    assert title.startswith("The agent revealed") and positions == [0, 1] and secret not in title
