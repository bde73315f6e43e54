import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store.made import commit, open_run, result
from turnproof.model.errors import Conflict
from turnproof.model.rate import Limit
from turnproof.model.run import RunStatus
from turnproof.store.leases import LeaseLost

PATIENT, AT_ONCE = math.inf, 0
"""Expiries: nobody counts as lost, or everybody else does."""


def shared_out(store, cases=10):
    run, lease = open_run(store, cases, background=True)
    store.leases.release(lease)
    return run, store.slices(run)


def test_a_held_run_is_refused_and_reopening_clears_only_the_unfinished(store):
    run, lease = open_run(store)
    commit(store, lease, result(0), result(1, unfinished=True))
    with pytest.raises(Conflict, match="still running"):
        store.leases.reopen(run, background=False)
    store.leases.close(lease, RunStatus.STOPPED, None)
    with pytest.raises(LeaseLost):
        commit(store, lease, result(2))
    store.leases.reopen(run, background=False)
    assert (store.results.positions(run.id), store.leases.held(run)) == ([0], [range(10)])


def test_workers_that_take_at_once_get_every_position_once(store):
    _, slices = shared_out(store, 100)

    def work(_):
        taken, lease = [], slices.take(3, PATIENT)
        first = lease
        while lease:
            taken += lease.positions
            commit(store, first, *map(result, lease.positions))
            lease = slices.take(3, PATIENT, first)
        if first:
            slices.give_back(first)
        return taken

    with ThreadPoolExecutor(4) as pool:
        assert sorted(position for taken in pool.map(work, range(4)) for position in taken) == list(
            range(100)
        )
    whole = slices.take_to_end(PATIENT)
    assert slices.take_to_end(PATIENT) is None
    store.leases.close(whole, RunStatus.COMPLETED, None)
    assert slices.need(PATIENT) == "nothing"


def test_a_lost_worker_loses_all_its_slices_and_each_remembers_what_had_begun(store):
    _, slices = shared_out(store)
    lost = slices.take(4, PATIENT)
    slices.take(4, PATIENT, lost)
    commit(store, lost, begun=[0, 1, 2, 4])
    heir = slices.take(2, AT_ONCE)
    for too_late in (lambda: commit(store, lost, result(5)), lambda: slices.take(1, PATIENT, lost)):
        with pytest.raises(LeaseLost):
            too_late()
    taken = [heir, *(slices.take(4, AT_ONCE, heir) for _ in range(3))]
    assert [(each.positions, each.begun) for each in taken] == [
        (range(2), 2),
        (range(2, 4), 3),
        (range(4, 8), 5),
        (range(8, 10), 8),
    ]


def test_a_stopped_run_ends_once_its_holders_have_let_go(store):
    run, slices = shared_out(store)
    lease = slices.take(2, PATIENT)
    store.runs.update(run.id, stop_requested=True)
    assert (commit(store, lease), slices.take(2, PATIENT), slices.need(PATIENT)) == (True, None, "wait")
    slices.give_back(lease)
    assert slices.need(PATIENT) == "end"


def test_workers_leave_a_command_s_run_alone(store):
    run, _ = open_run(store)
    assert store.slices(run).take(1, AT_ONCE) is None


def test_a_rate_holds_across_threads_and_a_refund_makes_room(store):
    def reserve(agent="bot"):
        return store.sends.reserve(agent, [Limit(5, 3600)])

    with ThreadPoolExecutor(4) as pool:
        waits = list(pool.map(reserve, ["bot"] * 20))
    assert (waits.count(0), min(filter(None, waits)) > 3500, reserve("other")) == (5, True, 0)
    store.sends.refund("bot")
    assert [reserve() == 0, reserve() == 0] == [True, False]


def test_a_worker_is_listed_until_it_is_silent_or_leaves(store):
    workers = store.workers
    for name in ("a", "b"):
        workers.beat(name)
    workers.leave("a")
    workers.forget_silent(3600)
    assert (workers.live(), workers.live(AT_ONCE)) == ({"b"}, set())
