import asyncio

from dbos import DBOS, EnqueueOptions

from tests.jobs.cluster import echoes, ended, until
from turnproof.jobs.background import background
from turnproof.workspace.running.driver import carry_out, launch, store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run


async def test_a_workflow_that_was_left_over_calls_for_no_other_once_a_command_has_the_run(project, endpoint):
    with project.workspace() as workspace:
        async with background(workspace, work=False):
            run = await launch(workspace, plan_run(workspace, echoes(5), RunOptions()))
        workspace.store.leases.reopen(run, background=False)
        async with background(workspace):
            await asyncio.to_thread(until, lambda: DBOS.list_workflows(name="work_on_run", status="SUCCESS"))
            assert len(await DBOS.list_workflows_async(name="work_on_run")) == 1


async def test_what_the_first_release_left_in_its_queues_is_taken_over(project, endpoint):
    with project.workspace() as workspace:
        completed = await carry_out(workspace, plan_run(workspace, echoes(1), RunOptions()))
        plan = plan_run(workspace, echoes(5), RunOptions())
        await store_for_workers(workspace, plan)
        async with background(workspace, work=False):
            for name, run, more in (
                ("shift", plan.run, {"queue_name": "shifts", "queue_partition_key": plan.run.id}),
                ("evidence", completed, {"queue_name": "errands", "delay_seconds": 600}),
            ):
                options = EnqueueOptions(workflow_name=name, workflow_id=f"{name}-{run.id}-ab12-0", **more)
                await DBOS.enqueue_workflow_with_options_async(options, run.id, "ab12", 0)

        def looked_for_evidence():
            flows = DBOS.list_workflows(name="evidence", status="SUCCESS")
            return any(completed.id in flow.workflow_id for flow in flows)

        async with background(workspace):
            assert (await asyncio.to_thread(ended, workspace, plan.run)).status == "completed"
            await asyncio.to_thread(until, looked_for_evidence)
            assert await DBOS.list_workflows_async(queue_name=["shifts", "errands"]) == []
        assert len(endpoint.calls) == 1 + 5
