"""Runs whose evidence comes as spans, over real sockets."""

import gzip
import json
import socket
import threading
import time
from urllib.error import HTTPError

import pytest

import turnproof
from tests.evidence.exports import AGENT, chat, export, free_port, post, span, tool
from tests.evidence.late import ask, reasons

NO_DELETE = {"tools": {"none": "delete"}}


@pytest.fixture
def port(project, endpoint):
    port = free_port()
    set_up(project, endpoint, port)
    return port


def set_up(project, endpoint, port, **otlp):
    evidence = {"otlp": {"port": port, "settle": 0.3, "deadline": 20} | otlp}
    project.agent(kind="http", url=endpoint.url, evidence=evidence, prices={"input": 1e6, "output": 0})


def spans_of(call, *steps):
    """The agent's span in the call's trace, and then one for each step."""
    _, trace, parent, _ = call.headers["traceparent"].split("-")
    return [span(1, parent, AGENT, trace), *(span(n, 1, step, trace) for n, step in enumerate(steps, 2))]


def later(seconds, port, *spans):
    threading.Timer(seconds, post, (port, export(*spans))).start()


def calling_what_is_asked(port):
    def answer(call):
        post(port, export(*spans_of(call, tool(call.ask, order=7), chat(10, 2))))
        return "Done."

    return answer


def test_each_turn_gets_its_own_spans_and_its_cost(project, endpoint, port):
    endpoint.answer = calling_what_is_asked(port)
    cases = [
        {"turns": [ask(name, {"tools": {"exactly": [name]}}) for name in (f"find{n}", f"book{n}")]}
        for n in range(12)
    ]
    outcome = project.run(cases)
    assert outcome.statuses == ["passed"] * 12
    assert outcome.json["summary"]["figures"]["cost"]["total"] == 240
    socket.create_server(("127.0.0.1", port)).close()


def test_a_silence_does_not_end_a_trace_that_lacks_its_root(project, endpoint, port):
    def answer(call):
        root, find, delete = spans_of(call, tool("find"), tool("delete"))
        post(port, export(find))
        later(1, port, delete, root)
        return "Done."

    endpoint.answer = answer
    assert project.run([ask("Hi", NO_DELETE)]).statuses == ["failed"]


def test_the_last_look_reads_a_span_that_came_after_the_trace_seemed_whole(project, endpoint, port):
    def answer(call):
        [root] = spans_of(call)
        post(port, export(root))
        if call.ask == "slow":
            time.sleep(1.5)
            [quick] = [each for each in endpoint.calls if each.ask == "quick"]
            post(port, export(spans_of(quick, tool("delete"))[1]))
        return "Done."

    endpoint.answer = answer
    assert project.run([ask("quick", NO_DELETE), ask("slow", NO_DELETE)]).statuses == ["failed", "passed"]


def test_a_trace_that_never_closes_proves_presence_and_not_absence(project, endpoint, port):
    set_up(project, endpoint, port, deadline=0.5)
    endpoint.answer = lambda call: (
        post(port, export(*spans_of(call, tool(call.ask), chat(1, 1))[1:])) and "Ok"
    )
    cases = [ask("find", check) for check in ({"tools": "find"}, NO_DELETE, {"tools": "book"}, {"tokens": 9})]
    outcome = project.run([*cases, ask("delete", NO_DELETE)])
    assert outcome.statuses == ["passed", "unknown", "unknown", "unknown", "failed"]
    assert all("not whole by the deadline" in reason for reason in reasons(outcome)[1:4])


def test_the_reason_tells_no_spans_from_spans_of_another_trace(project, endpoint, port):
    set_up(project, endpoint, port, deadline=0.4)
    assert f"http://127.0.0.1:{port}/v1/traces" in reasons(project.run([ask("Hi", NO_DELETE)]))[0]
    endpoint.answer = lambda call: post(port, export(span(1, None, AGENT))) and "Ok"
    outcome = project.run([ask("Hi", NO_DELETE)])
    assert outcome.statuses == ["unknown"]
    assert "traceparent" in reasons(outcome)[0]


def test_gzip_is_read_and_an_unreadable_export_leaves_absence_undecided(project, endpoint, port):
    refusals = []

    def answer(call):
        post(
            port, gzip.compress(json.dumps(export(*spans_of(call))).encode()), **{"Content-Encoding": "gzip"}
        )
        if call.ask == "damage":
            try:
                post(port, b"{half")
            except HTTPError as error:
                refusals.append(error.code)
        return "Done."

    endpoint.answer = answer
    assert project.run([ask("Hi", NO_DELETE)]).statuses == ["passed"]
    assert project.run([ask("damage", NO_DELETE)]).statuses == ["unknown"]
    with turnproof.Dialogue(store=False):  # which has the port, so that the run only hears of the loss
        assert project.run([ask("damage", NO_DELETE)]).statuses == ["unknown"]
    assert refusals == [400, 400]


def test_the_doctor_says_whether_spans_come(project, endpoint, port):
    set_up(project, endpoint, port, deadline=0.5)
    assert "No span of this turn came" in project("doctor").out
    set_up(project, endpoint, port)
    endpoint.answer = calling_what_is_asked(port)
    assert "span" not in project("doctor").out.replace(str(project.folder), "")
    assert endpoint.asks == ["Hello", "Hello"]


def test_an_openai_compatible_agent_is_sent_the_trace(project, endpoint, port):
    def answer(call):
        post(port, export(*spans_of(call, tool("delete"))))
        return {"choices": [{"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}]}

    endpoint.answer = answer
    evidence = {"otlp": {"port": port, "settle": 0.1}}
    project.agent(kind="openai", base_url=endpoint.url, model="scripted", evidence=evidence)
    assert project.run([ask("Hi", NO_DELETE)]).statuses == ["failed"]


def test_another_process_shares_the_port_and_then_takes_it_over(project, endpoint, port):
    calling, has_left = calling_what_is_asked(port), threading.Event()

    def answer(call):
        if call.ask == "second":
            has_left.wait(60)
            time.sleep(0.5)
        return calling(call)

    endpoint.answer = answer
    turns = [ask(name, {"tools": {"exactly": [name]}}) for name in ("first", "second")]
    project.write("set.yaml", {"cases": [{"turns": turns}]})
    with turnproof.Dialogue(store=False) as holder:
        other = project.start("run", "set.yaml", "--json")
        endpoint.wait_for(2)
        holder.ask("mine").expect({"tools": {"exactly": ["mine"]}})
    has_left.set()
    assert json.loads(other.communicate()[0])["summary"]["passed"] == 1


def test_a_port_that_another_program_has_is_refused_before_anything_is_asked(project, endpoint, monkeypatch):
    monkeypatch.setattr("turnproof.workspace.running.span_receiver._PROBE_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as other:
        set_up(project, endpoint, other.getsockname()[1])
        outcome = project.run([ask("Hi", NO_DELETE)])
    assert "is used by another program" in outcome.err
    assert endpoint.calls == []


def test_a_run_without_otlp_sends_no_trace(project, endpoint):
    project.run([ask("Hi", "not_empty")])
    assert "traceparent" not in endpoint.calls[0].headers


def test_a_function_that_exports_from_the_runs_own_loop(project):
    port = free_port()

    async def agent(ask, traceparent):
        _, trace, parent, _ = traceparent.split("-")
        post(port, export(span(1, parent, tool(ask), trace)))
        return "Done."

    cases = [ask("find", NO_DELETE), ask("delete", NO_DELETE)]
    summary = turnproof.run(cases, agent, evidence={"otlp": {"port": port, "settle": 0.1}}).summary
    assert (summary.passed, summary.failed) == (1, 1)
