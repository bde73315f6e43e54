"""Runs with chosen results, stored without asking an agent."""

from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.grades import Grade
from turnproof.model.run import Result
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.store.snapshots import Snapshot
from turnproof.workspace.access import LOCAL
from turnproof.workspace.running.driver import keep
from turnproof.workspace.running.planning import RunOptions, new_plan


def answered(ask, status="passed", reply="An answer.", *, check="contains", expected=None, tags=(), **grade):
    """A case of one turn with one grade. The reply is a text or a `Reply`."""
    if isinstance(reply, str):
        reply = Reply(messages=[Message(text=reply)], latency_ms=120)
    grade = Grade(**{"check": check, "turn": 0, "status": status, "reason": f"It is {status}.", **grade})
    case = Case(tags=list(tags), turns=[Turn(ask=ask, expected=expected)])
    return Result(position=0, case=case, conversation=Conversation(replies=[reply]), grades=[grade])


def kept_run(workspace, results, *, agent="bot", name="Questions", repeat=1):
    """A finished run of the stored set of this name, which is made or brought up to date."""
    cases = [result.case for result in results[::repeat]]
    snapshot, sets = Snapshot.of(TestSet(name=name, cases=cases)), workspace.store.sets
    if known := [each for each in sets.current() if (each.name, each.agent) == (name, agent)]:
        stored = sets.update(known[0].id, snapshot, based_on=None, origin="edit", author=LOCAL)
    else:
        stored = sets.create(snapshot, agent=agent, origin="edit", author=LOCAL)
    plan = new_plan(workspace, snapshot.test_set, stored, None, RunOptions(repeat=repeat))
    plan.run.agent = agent
    plan.given = [
        result.model_copy(update={"position": position, "case": cases[position // repeat]})
        for position, result in enumerate(results)
    ]
    return keep(workspace, plan)
