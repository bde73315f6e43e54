from tests.evidence.exports import free_port
from tests.evidence.late import ask
from tests.workspace.running.test_tracing import calling_what_is_asked, set_up
from turnproof.model.testset import TestSet as Cases


def test_two_runs_on_two_workers_share_one_port(cluster, endpoint):
    set_up(cluster.project, endpoint, port := free_port(), settle=1)
    endpoint.answer = calling_what_is_asked(port)
    cluster.workspace.refresh()
    cluster.workers(2)

    def launch(name):
        turns = [ask(f"{name}{n}", {"tools": {"exactly": [f"{name}{n}"]}}) for n in range(8)]
        return cluster.launch(Cases.model_validate({"name": name, "cases": [{"turns": [t]} for t in turns]}))

    for run in [launch("find"), launch("book")]:
        status, summary = cluster.figures(run)
        assert (status, summary.passed) == ("completed", 8)
