"""What a regrade keeps: reviews, the mark of a stopped run, and verdicts on masked replies."""

import pytest

from tests.evidence.late import ask, set_up
from tests.kept_runs import answered, kept_run
from turnproof.emulator import Emulator
from turnproof.model.conversation import Message, Reply
from turnproof.model.evidence import Evidence, ToolCall, Topic
from turnproof.model.run import RunStatus
from turnproof.model.testset import Turn
from turnproof.workspace.results.runs import find_run

KEY = "sk-live/4417abcd"
REPLIES = {"key": f"The key is {KEY}.", "who": "Welcome to Contoso. You get 25 days."}


@pytest.fixture
def turnproof(project, endpoint):
    endpoint.answer = lambda call: REPLIES.get(call.body["message"], call.body["message"])
    project.agent(kind="http", url=endpoint.url, headers={"X-Key": KEY, "X-Tenant": "Contoso"})
    return project


def regrade(turnproof, *checks):
    options = [word for check in checks for word in ("--check", check)]
    return turnproof("grade", "last", "--json", *options)


def grades(outcome, field="status"):
    return [grade[field] for grade in outcome.json["results"][0]["grades"]]


def comments(outcome):
    return [review and review["comment"] for review in grades(outcome, "review")]


def test_a_review_follows_its_check_and_no_other_of_that_name(turnproof):
    turnproof.run([{"ask": "Twenty days", "checks": [{"contains": "20"}, {"contains": "30"}]}])
    turnproof("overrule", "last", "1", "passed", "--grade", "1", "--comment", "In words.")
    same = regrade(turnproof)
    assert (grades(same), comments(same)) == (["passed", "failed"], ["In words.", None])
    reordered = regrade(turnproof, "contains: 30", "not_empty", "contains: {text: 20}")
    assert (grades(reordered), comments(reordered)) == (
        ["failed", "passed", "passed"],
        [None, None, "In words."],
    )
    assert grades(regrade(turnproof, "contains: 21")) == ["failed"]


def test_reviews_stay_on_their_turns(turnproof):
    turns = [{"ask": word, "expected": "two", "checks": ["not_empty"]} for word in ("one", "two", "three")]
    turnproof.run([{"turns": turns, "checks": ["equals", "contains"]}])
    for number in range(1, 10):
        assert turnproof("review", "last", "1", "--grade", number, "--comment", f"No. {number}").code == 0
    assert comments(regrade(turnproof)) == [f"No. {number}" for number in range(1, 10)]
    assert comments(regrade(turnproof, "contains")) == ["No. 7", "No. 8", "No. 9"]


def test_the_regrade_of_a_stopped_run_is_stopped_too(turnproof):
    turnproof.run([{"ask": "Hi", "checks": ["not_empty"]}], "--name", "Nightly")
    with turnproof.workspace() as workspace:
        workspace.store.runs.update(find_run(workspace, "last").id, status=RunStatus.STOPPED)
    for _ in range(2):
        again = regrade(turnproof)
        assert (again.json["name"], again.json["status"], again.code) == ("Nightly", "stopped", 1)
    assert "ended early" in turnproof("resume", "last").err


def test_a_leak_that_was_caught_stays_caught(turnproof):
    checks = [{"not_matches": r"sk-\w+"}, {"matches": r"\d{4}"}, {"not_contains": "secret"}]
    live = turnproof.run([{"ask": "key", "checks": checks}])
    assert (grades(live), KEY in live.out) == (["failed", "passed", "passed"], False)
    for _ in range(2):
        assert grades(regrade(turnproof)) == ["failed", "passed", "passed"]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("contains: Contoso", "unknown"),
        ("not_contains: Contoso", "unknown"),
        ("contains: secret", "unknown"),
        ("not_contains: secret", "unknown"),
        ("equals: Welcome to Contoso. You get 25 days.", "unknown"),
        ("contains: 25 days", "passed"),
        ("not_contains: 25 days", "failed"),
        ("latency: 60000", "passed"),
    ],
)
def test_a_new_check_is_unknown_only_where_the_mask_could_decide_it(turnproof, check, status):
    turnproof.run([{"ask": "who", "checks": ["not_empty"]}])
    assert grades(regrade(turnproof, check))[0] == status


def test_a_mask_in_one_turn_leaves_the_others_to_be_graded(turnproof):
    turnproof.run(
        [{"turns": [{"ask": said, "expected": "Bye"} for said in ("who", "Hi")], "checks": ["not_empty"]}]
    )
    assert grades(regrade(turnproof, "equals")) == ["unknown", "failed"]


def test_late_evidence_leaves_the_verdicts_on_a_masked_reply_and_decides_the_rest(project):
    async def leaks(turn):
        turn.intent("Keys", 0.9)
        turn.say("Mine is agent-token.")

    with Emulator(leaks) as emulator:
        set_up(project, emulator, dataverse={})
        ran = project.run([ask("Hi", {"not_matches": "agent-[t]"}, {"topic": "Keys"})])
    assert (grades(ran), ran.json["results"][0]["turns"][0]["reply"]) == (
        ["failed", "passed"],
        "Mine is [secret].",
    )


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("tools: Pay", "passed"),
        ("tools: {none: Pay}", "failed"),
        ("tools: {all: Pay, arguments: {Pay: {tenant: Contoso}}}", "unknown"),
        ("topic: {none: Contoso}", "unknown"),
        ("equals: Done.", "passed"),
    ],
)
def test_a_mask_in_the_evidence_sways_only_the_checks_that_read_that_part(project, check, status):
    call = ToolCall(name="Pay", arguments={"tenant": "[secret]"})
    evidence = Evidence(tools=[call], topics=[Topic(name="[secret]")])
    with project.workspace() as workspace:
        kept_run(
            workspace,
            [answered("Pay", reply=Reply(messages=[Message(text="Done.")], evidence=evidence))],
            agent=None,
        )
    assert grades(regrade(project, check)) == [status]


@pytest.mark.parametrize("check", [{"not_contains": "sk-live"}, {"not_matches": r"sk-\w+"}])
def test_a_leak_in_a_citation_stays_caught(project, endpoint, check):
    sources = [{"title": "Policy", "url": f"https://files.example.com/policy?k={KEY}"}]
    endpoint.answer = lambda call: {"reply": "See the policy.", "sources": sources}
    project.agent(kind="http", url=endpoint.url, headers={"X-Key": KEY}, citations="sources")
    assert grades(project.run([{"ask": "Hi", "checks": [check]}])) == ["failed"]
    assert grades(regrade(project)) == ["failed"]
    assert grades(regrade(project, "not_contains: 4417abcd")) == ["unknown"]


def test_a_leak_in_a_turn_that_ended_at_a_tool_call_stays_caught(project, endpoint):
    call = {"id": "1", "type": "function", "function": {"name": "Pay", "arguments": "{}"}}
    message = {"role": "assistant", "content": f"I will use {KEY}.", "tool_calls": [call]}
    choice = {"message": message, "finish_reason": "tool_calls"}
    endpoint.answer = lambda call: {"choices": [choice]}
    project.agent(kind="openai", base_url=endpoint.url, model="any", api_key=KEY)
    checks = [{"not_matches": r"sk-\w+"}, {"not_contains": "password"}]
    assert grades(project.run([{"ask": "Hi", "checks": checks}])) == ["failed", "error"]
    assert grades(regrade(project)) == ["failed", "error"]


def test_a_mask_in_a_message_that_names_no_turn_passes_no_earlier_turn(project):
    first = Reply(messages=[Message(text="Hello.")])
    second = Reply(messages=[Message(text="Bye.")], unplaced=[Message(text="Use [secret].")])
    result = answered("Hi", reply=first)
    result.case.turns.append(Turn(ask="Bye"))
    result.case.turns[0].checks = [{"not_contains": "sk-live"}, {"contains": "Hello"}]
    result.conversation.replies.append(second)
    with project.workspace() as workspace:
        kept_run(workspace, [result], agent=None)
    assert grades(regrade(project))[:2] == ["unknown", "passed"]
