"""A command regrades a stored run without copying its replies first, and can still be resumed."""

import pytest

from tests.kept_runs import answered, kept_run
from turnproof.model.errors import Conflict
from turnproof.model.outline import ResultFilter
from turnproof.workspace.results.runs import delete_run, find_run
from turnproof.workspace.running.planning import RunOptions
from turnproof.workspace.running.replanning import plan_regrade
from turnproof.workspace.running.run_start import store_run


@pytest.fixture
def earlier(project):
    with project.workspace() as workspace:
        return kept_run(workspace, [answered(f"q{n}", reply=f"reply {n}") for n in range(20)])


def begin_regrade(workspace, earlier):
    plan = plan_regrade(workspace, earlier, RunOptions(checks=[{"contains": "reply 7"}]))
    return plan.run, store_run(workspace, plan, background=False)


def test_a_killed_regrade_is_resumed_even_if_the_earlier_run_is_deleted(project, earlier):
    with project.workspace() as workspace:
        regrade, lease = begin_regrade(workspace, earlier)
        with pytest.raises(Conflict, match="is regrading"):
            delete_run(workspace, earlier)
        workspace.store.leases.release(lease)  # as after a kill
        delete_run(workspace, earlier)
    assert project("show", regrade.id, "--json").statuses == ["pending"] * 20
    assert project("resume", regrade.id, "--json").statuses == ["failed"] * 7 + ["passed"] + ["failed"] * 12


def test_a_killed_regrade_whose_replies_have_expired_says_so(project, earlier):
    with project.workspace() as workspace:
        regrade, lease = begin_regrade(workspace, earlier)
        workspace.store.leases.release(lease)
        workspace.store.runs.delete(earlier.id)
    ran = project("resume", regrade.id)
    assert (ran.code, "cannot be resumed" in ran.err) == (2, True)


@pytest.mark.parametrize("deletes_earlier", [False, True])
def test_a_regrade_can_be_searched(project, earlier, deletes_earlier):
    project("grade", earlier.id)
    with project.workspace() as workspace:
        regrade = find_run(workspace, "last")
        if deletes_earlier:
            delete_run(workspace, earlier)
        assert regrade.id != earlier.id
        assert workspace.store.results.find(regrade.id, ResultFilter(text="REPLY 13")) == ([13], 1)
