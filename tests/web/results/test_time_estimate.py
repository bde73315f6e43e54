import asyncio

from tests.jobs.cluster import echoes
from tests.web.browsing import in_thread
from tests.web.results.test_pages import words
from turnproof.workspace.running.driver import store_for_workers
from turnproof.workspace.running.planning import RunOptions, plan_run


def test_a_running_runs_page_says_how_long_its_rate_makes_it_and_where_to_raise_that(project, serve):
    project.agent(kind="demo", rate=["25/minute", "500/hour"])
    site = serve()
    plan = plan_run(site.workspace, echoes(100), RunOptions())
    in_thread(asyncio.run, store_for_workers(site.workspace, plan))
    page = site.client.get(f"/runs/{plan.run.id}")
    assert "At the agent's rate of 25/minute and 500/hour, this run takes at least 3 min." in words(page)
    assert '<a href="/agents/bot/settings">the agent' in page.text
