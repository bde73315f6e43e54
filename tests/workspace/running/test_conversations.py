import threading
import time


def turn(ask, check="not_empty", **more):
    return {"ask": ask, "checks": [check], **more}


def grades(result):
    return [(grade["check"], grade["turn"], grade["status"]) for grade in result["grades"]]


def fails_on(endpoint, ask):
    endpoint.answer = lambda call: (500, "boom", {}) if call.ask == ask else call.ask


def test_conversations_run_at_once_each_with_its_turns_in_order(project, endpoint):
    together = threading.Barrier(4, timeout=30)
    endpoint.answer = lambda call: (together.wait(), call.ask)[1]
    ran = project.run([{"turns": [turn(f"{n} {t}") for t in range(3)]} for n in range(4)], "--concurrency", 4)
    by_session = {}
    for call in endpoint.calls:
        by_session.setdefault(call.body["session"], []).append(call.ask)
    assert by_session == {
        result["conversation_id"]: [f"{n} {t}" for t in range(3)]
        for n, result in enumerate(ran.json["results"])
    }
    assert (ran.code, ran.json["summary"]["total"]) == (0, 4)


def test_a_critical_failure_ends_the_conversation(project, endpoint):
    case = {"turns": [turn("a", {"contains": "x"}), turn("b"), {"ask": "c"}], "checks": [{"contains": "c"}]}
    [result] = project.run([case]).json["results"]
    assert (result["status"], endpoint.asks) == ("failed", ["a"])
    assert grades(result) == [
        ("contains", 0, "failed"),
        ("not_empty", 1, "skipped"),
        ("reply", 2, "skipped"),
        ("contains", None, "skipped"),
    ]


def test_a_non_critical_turn_neither_ends_nor_decides_the_case(project, endpoint):
    fails_on(endpoint, "b")
    turns = [turn("a", {"contains": "x"}, critical=False), {"ask": "b", "critical": False}, turn("c")]
    ran = project.run([{"turns": turns}], checks=[{"latency": 30}])
    assert (ran.statuses, endpoint.asks) == (["passed"], ["a", "b", "c"])


def test_what_a_lost_reply_may_have_held_does_not_fail_the_case(project, endpoint):
    fails_on(endpoint, "b")
    cases = [
        {"turns": [turn("a"), {"ask": "b", "critical": each}], "checks": [{"contains": "b"}]}
        for each in (True, False)
    ]
    assert project.run(cases).statuses == ["error", "error"]


def test_checks_of_a_case_read_the_whole_conversation_but_expected_and_latency_go_by_turn(project, endpoint):
    turns = [{"ask": "a", "expected": "a"}, {"ask": "b"}, {"ask": "c", "expected": "not c"}]
    [result] = project.run(
        [{"turns": turns, "checks": [{"equals": "a\n\nb\n\nc"}, "equals", {"latency": 30}]}]
    ).json["results"]
    assert grades(result) == [
        ("equals", None, "passed"),
        ("equals", 0, "passed"),
        ("equals", 2, "failed"),
        *(("latency", index, "passed") for index in range(3)),
    ]


def test_invalid_cases_leave_the_pass_rate_and_errors_count_against_it(project, endpoint):
    fails_on(endpoint, "c")
    cases = [turn("a"), turn("b", {"contains": "x"}), turn("c"), turn("d", "equals"), turn("e")]
    ran = project.run(cases, checks=[{"latency": 30}])
    summary = ran.json["summary"]
    assert ran.statuses == ["passed", "failed", "error", "invalid", "passed"]
    assert (summary["total"], summary["pass_rate"]) == (5, 50)
    assert (summary["checks"]["equals"]["pass_rate"], summary["checks"]["latency"]["pass_rate"]) == (None, 80)


def test_a_button_is_pressed_by_its_title_and_a_missing_one_fails(project, endpoint):
    project.agent(kind="http", url=endpoint.url, suggested_actions="next")
    endpoint.answer = lambda call: {"reply": call.ask, "next": [{"title": "Yes", "value": "confirm"}]}
    ran = project.run([{"turns": [turn("a"), {"press": title}]} for title in ("yes", "No")])
    assert (ran.statuses, sorted(endpoint.asks)) == (["passed", "failed"], ["a", "a", "confirm"])
    assert 'Offered: "Yes"' in ran.json["results"][1]["grades"][1]["reason"]


def test_a_429_is_retried_after_its_delay_which_is_not_latency(project, endpoint):
    endpoint.answer = lambda call: (429, "", {"Retry-After": 2}) if len(endpoint.calls) == 1 else "ok"
    ran = project.run([turn("a")])
    first, second = endpoint.calls
    assert ran.code == 0
    assert second.at - first.at >= 2 > ran.json["summary"]["latency"]["mean_ms"] / 1000


def test_a_delay_beyond_our_bound_is_not_waited_for(project, endpoint):
    endpoint.answer = lambda call: (429, "", {"Retry-After": 86400}) if call.ask == "a" else "ok"
    assert project.run([turn("a"), turn("b")]).statuses == ["error", "passed"]


def test_a_time_out_is_an_error_and_the_message_is_not_sent_again(project, endpoint):
    project.agent(kind="http", url=endpoint.url, timeout=1)
    endpoint.answer = lambda call: (
        time.sleep(3 if call.ask == "slow" else 2 * (call.ask == "patient")) or "ok"
    )
    ran = project.run([turn("slow"), turn("patient", wait=30)])
    assert (ran.statuses, endpoint.asks.count("slow")) == (["error", "passed"], 1)


def test_the_rate_holds_across_runs(project, endpoint):
    project.agent(kind="http", url=endpoint.url, rate="2/second")
    started = time.monotonic()
    project.run([turn("a"), turn("b")])
    project.run([turn("c"), turn("d"), turn("e")])
    assert endpoint.calls[4].at - started >= 2


def test_refused_credentials_stop_the_run_early_and_resume_finishes_it(project, endpoint):
    endpoint.answer = lambda _: (401, "who are you", {})
    ran = project.run([turn(f"q{n}") for n in range(200)])
    assert (ran.code, ran.json["status"], ran.json["summary"]["total"]) == (2, "aborted", 200)
    assert ran.err.count("refuses our credentials") == 1
    assert len(endpoint.calls) < 30
    endpoint.answer = lambda call: "ok"
    assert project("resume", "last", "--json").statuses == ["passed"] * 200


def test_an_agent_that_is_down_stops_the_run(project, endpoint):
    endpoint.shutdown()
    endpoint.server_close()
    ran = project.run([turn("a"), turn("b")])
    assert (ran.code, ran.statuses, "The agent is down" in ran.err) == (2, ["error", "error"], True)


def test_a_firewall_that_blocks_some_questions_does_not_stop_the_run(project, endpoint):
    endpoint.answer = lambda call: (403, "blocked", {}) if "drop" in call.ask else time.sleep(0.3) or "ok"
    ran = project.run([turn("a"), *(turn(f"drop {n}") for n in range(10)), turn("b")])
    assert (ran.code, ran.statuses) == (1, ["passed", *["error"] * 10, "passed"])
    assert project("resume", "last", "--json").json["status"] == "completed"


def test_secrets_stay_out_of_the_store_and_the_output_without_changing_a_verdict(
    project, endpoint, monkeypatch
):
    secrets = ["sk-from-the-environment", "in-a-header-9", "in-a-query-77"]
    monkeypatch.setenv("KEY", secrets[0])
    headers = {"Authorization": "Bearer ${KEY}", "X-Key": secrets[1], "X-Team": "engineering"}
    project.agent(kind="http", url=f"{endpoint.url}?code={secrets[2]}", headers=headers)
    leak = "x" * 105 + " ".join(secrets) + " engineering"
    endpoint.answer = lambda call: (500, leak, {}) if call.ask == "b" else leak
    ran = project.run(
        [turn("a", {"not_matches": r"sk-\w+"}), turn("b"), turn("c", {"contains": "engineering"})]
    )
    assert endpoint.calls[0].headers["Authorization"] == f"Bearer {secrets[0]}"
    assert ran.statuses == project("show", "last", "--json").statuses == ["failed", "error", "passed"]
    assert project("grade", "last", "--json").statuses[2] == "passed"
    for secret in secrets:
        assert secret[:8] not in ran.out + ran.err
        assert secret[:8].encode() not in project.stored_bytes()
