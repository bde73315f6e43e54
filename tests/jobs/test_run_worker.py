import asyncio

from dbos import DBOS

from tests.jobs.cluster import echoes, until
from turnproof.jobs.background import background
from turnproof.workspace.running.driver import launch
from turnproof.workspace.running.planning import RunOptions, plan_run


async def test_a_shift_that_was_left_over_calls_for_no_other_once_a_command_has_the_run(project, endpoint):
    with project.workspace() as workspace:
        async with background(workspace, work=False):
            run = await launch(workspace, plan_run(workspace, echoes(5), RunOptions()))
        workspace.store.leases.reopen(run, background=False)
        async with background(workspace):
            await asyncio.to_thread(until, lambda: DBOS.list_workflows(name="shift", status="SUCCESS"))
            assert len(await DBOS.list_workflows_async(name="shift")) == 1
