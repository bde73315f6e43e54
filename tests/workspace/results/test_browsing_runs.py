"""The queries behind the pages agree with the plain, slow way of answering them."""

import random
from collections import Counter

import pytest

from tests.kept_runs import answered, kept_run
from turnproof.model.grades import PRECEDENCE, Status
from turnproof.model.outline import ResultFilter, definition_of
from turnproof.workspace.authoring.exporting import export_run
from turnproof.workspace.results import reviews, runs
from turnproof.workspace.results.comparing import changes_between, compare_runs
from turnproof.workspace.workspace import Workspace


@pytest.fixture(params=["sqlite", "postgresql"])
def workspace(request, project):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with Workspace.open(project.folder, database_url=url) as opened:
        yield opened


def random_results(chance, repeat=1, shuffled=True):
    asks = [f"Question {number}" for number in range(30) if not shuffled or chance.random() < 0.9]
    if shuffled:
        chance.shuffle(asks)
    expected = {ask: chance.choices(("Yes", "No"), (9, 1))[0] for ask in asks}
    return [
        answered(
            ask,
            chance.choices(list(Status), (3, 1, 1, 1, 1, 12, 1))[0],
            chance.choice(("Straße 5%", "Weg_1")),
            expected=expected[ask],
            check=chance.choice(("contains", "topic")),
            tags=chance.sample(["hr", "it"], 1),
        )
        for ask in asks
        for _ in range(repeat)
    ]


def plainly(workspace, run):
    """Each case's worst status, its definition and its number of passes, by its id."""
    worst_last = sorted(runs.report_of(workspace, run).results(), key=lambda each: -PRECEDENCE[each.status])
    passes = Counter(each.case.id for each in worst_last if each.status == "passed")
    return {
        each.case.id: (each.status, definition_of(each.case), passes[each.case.id]) for each in worst_last
    }


def test_a_comparison_finds_what_a_plain_reading_of_every_result_does(workspace, tmp_path):
    chance, wrong = random.Random(1), ("failed", "error")
    shapes = [(1, False), (1, False), (1, True), (3, False), (3, False), (3, True), (2, False), (1, True)]
    kept = [kept_run(workspace, random_results(chance, *shape), repeat=shape[0]) for shape in shapes]
    for base in kept:
        export_run(workspace, base.id, tmp_path / "base.json")
        for later in kept:
            old, new = plainly(workspace, base), plainly(workspace, later)
            both = {case: (old[case][0], new[case][0]) for case in old.keys() & new.keys()}
            lost = {case for case, (was, now) in both.items() if was == "passed" != now}
            # With three repeats at most, the only other fall that is beyond noise is one to nothing.
            lost |= {case for case in both if old[case][2] and not new[case][2]}
            wanted = {
                "regressed": {case for case in lost if new[case][0] in wrong},
                "fixed": {case for case, (was, now) in both.items() if was in wrong and now == "passed"},
                "undecided": {case for case in lost if new[case][0] not in wrong},
                "edited": {case for case in both if old[case][1] != new[case][1]},
                "added": new.keys() - old.keys(),
                "removed": old.keys() - new.keys(),
            }
            stored, from_file = (
                compare_runs(workspace, each, later.id) for each in (base.id, str(tmp_path / "base.json"))
            )
            assert {kind: {case.worst.case_id for case in stored.cases(kind)} for kind in wanted} == wanted
            assert (stored.base.outcomes, stored.p_value) == (from_file.base.outcomes, from_file.p_value)
            assert stored.pairs(stored.each_once()) == from_file.pairs(from_file.each_once())
            assert [changes_between(workspace, base, later).places for _ in range(2)] == [stored.places] * 2


@pytest.mark.parametrize(
    ("which", "admits"),
    [
        (ResultFilter(), lambda result: True),
        (ResultFilter([Status.FAILED, Status.ERROR]), lambda result: result.status in ("failed", "error")),
        (ResultFilter(check="topic"), lambda result: result.grades[0].check == "topic"),
        (
            ResultFilter(tag="hr", text="STRASSE 5%"),
            lambda result: result.case.tags == ["hr"] and "5%" in result.conversation.replies[0].text,
        ),
    ],
    ids=["all", "status", "check", "tag and text"],
)
def test_pages_and_neighbours_follow_one_order(workspace, which, admits):
    results = random_results(random.Random(2))
    run = kept_run(workspace, results)
    wanted = [n for n, result in enumerate(results) if admits(result)]
    wanted.sort(key=lambda position: PRECEDENCE[results[position].status])
    page, total = runs.find_outlines(workspace, run, which, offset=1, limit=3)
    assert ([each.position for each in page], total) == (wanted[1:4], len(wanted))
    for earlier, position, later in zip([None, *wanted], wanted, [*wanted[1:], None], strict=False):
        assert runs.neighbours_of(workspace, run, which, position, results[position].status) == (
            earlier,
            later,
        )


def test_figures_and_comparisons_follow_a_review(workspace):
    base = kept_run(workspace, [answered("A"), answered("B")])
    run = kept_run(workspace, [answered("A"), answered("B", "failed")])
    assert len(changes_between(workspace, base, run).regressed) == 1
    reviews.review(workspace, run, 1, 0, verdict=Status.PASSED)
    comparison = changes_between(workspace, base, run)
    summary = comparison.later.summary
    assert (len(comparison.regressed), summary.passed, summary.overruled) == (0, 2, 1)
    assert (summary.checks["contains"].failed, summary.latency.mean_ms) == (0, 120)


def test_each_agent_and_set_has_its_newest_run(workspace):
    _, second, other = (kept_run(workspace, [answered("A")], agent=name) for name in ("bot", "bot", None))
    assert [run.id for run, _ in runs.latest_runs(workspace)] == [other.id, second.id]
    assert [run.id for run, _ in runs.latest_runs(workspace, "bot")] == [second.id]
