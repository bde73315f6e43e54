from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.store.made import AWKWARD, commit, ended_run, open_run, result
from turnproof.model.base import now
from turnproof.model.grades import Status
from turnproof.model.outline import ResultFilter
from turnproof.model.run import RunSettings, RunStatus, Stage
from turnproof.store.runs import RunFilter
from turnproof.workspace.results.summaries import summaries_of

PASSED, FAILED, ERROR = Status.PASSED, Status.FAILED, Status.ERROR


def test_a_run_and_its_results_come_back_as_they_went_in(store):
    given = result(0, text=AWKWARD, tags=[AWKWARD])
    run, lease = open_run(store, settings=RunSettings(agent={"body": AWKWARD}))
    commit(store, lease, given)
    assert (store.runs.get(run.id), list(store.results.every(run.id))) == (run, [given])
    assert store.results.find(run.id, ResultFilter(tag=AWKWARD)) == ([0], 1)
    assert store.runs.get(AWKWARD) is None


def test_results_are_filtered_searched_and_listed_failures_first(store):
    texts = [
        result(0, tags=["a%:x"]),
        result(1, ERROR, "100% ÜBER"),
        result(2, FAILED, "1000 a_b"),
        result(3),
    ]
    run, results = ended_run(store, *texts), store.results

    def found(**which):
        return results.find(run.id, ResultFilter(**which))[0]

    assert found() == [2, 1, 0, 3]
    assert (found(statuses=[PASSED]), found(tag="a%:x"), found(tag="none")) == ([0, 3], [0], [])
    assert (found(text="0%"), found(text="über"), found(text="_"), found(text="\x00")) == ([1], [1], [2], [])
    assert found(check="contains", statuses=[FAILED]) == [2]
    assert results.find(run.id, ResultFilter(), failures_first=False, offset=1, limit=2) == ([1, 2], 4)
    assert results.neighbours(run.id, ResultFilter(), 1, ERROR) == (2, 0)
    assert [each.position for each in results.outlines(run.id, positions=[3, 1])] == [1, 3]
    assert results.outlines(run.id, positions=[]) == []


def test_a_tag_stays_text_in_a_filter(store):
    tag = f"__[POSTCOMPILE_x] %(x)s {AWKWARD}"
    run = ended_run(store, result(0), result(1, tags=[tag]))
    assert store.results.find(run.id, ResultFilter(tag=tag))[0] == [1]


def test_figures_are_derived_again_after_a_change(store):
    run = ended_run(store, result(0), result(1, FAILED), result(2))
    [before] = summaries_of(store, [run])
    assert (before.passed, before.failed, before.latency.median_ms) == (2, 1, 1.5)
    store.results.amend(run.id, [1], lambda _: result(1))
    assert summaries_of(store, [run])[0].passed == 3


def test_changes_to_one_result_from_many_threads_all_stand(store):
    run = ended_run(store, result(0))

    def add_a_grade(_):
        store.results.amend(
            run.id, [0], lambda old: old.model_copy(update={"grades": [*old.grades, old.grades[0]]})
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_a_grade, range(20)))
    assert len(next(store.results.every(run.id)).grades) == 21


@pytest.mark.parametrize(
    ("repeat", "outcomes"),
    [
        (1, [(PASSED, 1, 1), (FAILED, 0, 1), (PASSED, 1, 1), (PASSED, 1, 1)]),
        (2, [(FAILED, 1, 2), (PASSED, 2, 2)]),
    ],
)
def test_outcomes_and_definitions_go_by_the_number_of_the_case(store, repeat, outcomes):
    results = result(0), result(1, FAILED), result(2), result(3)
    run = ended_run(store, *results, settings=RunSettings(repeat=repeat))
    assert store.results.outcomes(run) == outcomes
    assert list(map(bool, store.results.definitions(run))) == [True] * len(outcomes)
    assert store.snapshots.ids(run.snapshot) == [case.id for case in store.snapshots.read(run.snapshot).cases]


def test_runs_are_listed_filtered_and_deleted(store):
    old = ended_run(store, id="aa1", started_at=now() - timedelta(days=1))
    new, other = ended_run(store, id="aa2"), open_run(store, id="bb", agent="other")[0]
    runs = store.runs
    assert runs.newest(RunFilter(["bot"])) == [new, old]
    assert (runs.newest(RunFilter(prefix="aa"), 1, 1), runs.newest(RunFilter(prefix="a_"))) == ([old], [])
    assert (runs.count(RunFilter([])), runs.count(RunFilter(status=RunStatus.RUNNING))) == (0, 1)
    assert runs.latest_of_each_set(RunFilter()) == [other, new]
    runs.set_stage("bb", "one", Stage(status="pending"))
    runs.set_stage("bb", "two", Stage(status="error", message=AWKWARD))
    assert [stage.message for stage in runs.get("bb").stages.values()] == [None, AWKWARD]
    runs.delete("aa2")
    assert (runs.get("aa2"), runs.stop_requested("aa2"), runs.stop_requested("bb")) == (None, True, False)
