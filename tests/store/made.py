"""Small sets, runs and results."""

from secrets import token_hex

from turnproof.model.base import now
from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.grades import Grade, Status
from turnproof.model.run import Result, Run, RunSettings, RunStatus
from turnproof.model.testset import Case, Turn
from turnproof.model.testset import TestSet as Cases
from turnproof.store.results import Rows
from turnproof.store.snapshots import Snapshot

AWKWARD = "Ünï 🙂 100% a_b \\ 'quoted' :name \x00 end"


def snapshot(cases=10, name="Set"):
    return Snapshot.of(Cases(name=name, cases=[Case(turns=[Turn(ask=f"q{n}")]) for n in range(cases)]))


def open_run(store, cases=10, **fields):
    """A running run, and the lease on all of it."""
    frozen = snapshot(cases)
    usual = {
        "id": token_hex(5),
        "name": "Set",
        "agent": "bot",
        "set_id": None,
        "set_name": "Set",
        "set_version": None,
        "snapshot": frozen.id,
        "planned": cases,
        "settings": RunSettings(),
        "started_by": "local",
        "started_at": now(),
    }
    run = Run(**usual | fields)
    return run, store.leases.open(run, frozen)


def result(position, status=Status.PASSED, text="Hello", tags=(), **more):
    return Result(
        position=position,
        case=Case(id=f"c{position}", tags=list(tags), turns=[Turn(ask=f"q{position}")]),
        conversation=Conversation(replies=[Reply(messages=[Message(text=text)], latency_ms=position + 0.5)]),
        grades=[Grade(check="contains", status=status, reason="Because.")],
        **more,
    )


def commit(store, lease, *results, begun=()):
    return store.leases.commit(lease, [Rows.of(lease.run_id, each) for each in results], begun)


def ended_run(store, *results, **fields):
    run, lease = open_run(store, len(results) or 1, **fields)
    commit(store, lease, *results)
    store.leases.close(lease, RunStatus.COMPLETED, None)
    return store.runs.get(run.id)
