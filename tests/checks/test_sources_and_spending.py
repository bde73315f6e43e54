"""`retrieved`, `citations: {none}`, `tokens` and `cost`."""

import pytest

import turnproof
from tests.checks.test_traces import verdict
from tests.judges.scripted import answers, scripted_judge
from turnproof.checks.base import Grading
from turnproof.grading.grader import Grader
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Conversation, Message, Reply
from turnproof.model.evidence import Citation, Evidence, SearchResult
from turnproof.model.testset import Case, Turn

OLD = SearchResult(title="Leave", url="https://example.com/ARCHIVED/leave")
FOUND = [SearchResult(title="Pay"), SearchResult(url="https://example.com/leave_policy.pdf"), OLD]


def reply(**evidence):
    return Reply(evidence=Evidence(**evidence))


@pytest.mark.parametrize(
    ("options", "whole", "partial"),
    [
        (None, "passed", "passed"),
        ({"includes": "Leave policy", "top": 2}, "passed", "passed"),
        ({"includes": "Leave policy", "top": 1}, "failed", "unknown"),
        (["Pay", "Gym"], "failed", "unknown"),
        ({"none": "archived"}, "failed", "failed"),
        ({"includes": "Gym", "none": "archived"}, "failed", "failed"),
        ({"none": "archived", "top": 2}, "passed", "unknown"),
    ],
)
def test_retrieval_decides_on_what_was_seen_or_on_whole_evidence(options, whole, partial):
    spec = {"retrieved": options}
    assert verdict(spec, reply(retrieved=FOUND)).status == whole
    assert verdict(spec, reply(retrieved=FOUND, partial=["retrieved"])).status == partial
    assert verdict(spec, reply(retrieved=FOUND), reply()).status == partial
    assert verdict(spec, reply()).status == "unknown"
    assert verdict(spec, reply(), awaited=["retrieved"]).status == "pending"


def test_an_empty_search_fails_unless_the_check_only_forbids():
    assert verdict("retrieved", reply(retrieved=[])).status == "failed"
    assert verdict({"retrieved": {"none": "archived"}}, reply(retrieved=[])).status == "passed"


def test_a_source_without_a_name_could_be_any():
    nameless = reply(retrieved=[SearchResult(text="25 days.")], citations=[Citation(text="25 days.")])
    for spec in ({"retrieved": "Leave"}, {"retrieved": {"none": "old"}}, {"citations": {"none": "old"}}):
        assert verdict(spec, nameless).status == "unknown"


def test_recall_is_measured_only_where_it_is_known():
    spec = {"retrieved": {"includes": ["Pay", "Leave policy"], "top": 1}}
    found = verdict(spec, reply(retrieved=FOUND))
    assert found.figures == {"source_found": 50}
    assert '"Leave policy" was retrieved at rank 2, outside the top 1.' in found.reason
    assert verdict(spec, reply(retrieved=FOUND, partial=["retrieved"])).figures == {}


def test_a_forbidden_citation():
    spec = {"citations": {"none": "archived"}}
    assert verdict(spec, reply(citations=[OLD], partial=["citations"])).status == "failed"
    assert (
        verdict(spec, reply(citations=[], cited_knowledge_sources=["hr.file.Archived_x"])).status == "failed"
    )
    assert verdict(spec, reply(citations=[])).status == "passed"
    assert verdict(spec, reply(citations=[Citation(title="Pay")], partial=["citations"])).status == "unknown"
    assert verdict({"citations": {"source": "Pay", "none": "old"}}, reply(citations=[])).status == "failed"


@pytest.mark.parametrize(
    ("retrieved", "ending"),
    [
        (["Leave policy"], "was retrieved at rank 1, so look at how the answer was written."),
        (["Pay", "Leave policy"], "was retrieved only at rank 2, so look at the search."),
        (["Pay"], "was not retrieved at all, so look at the search."),
        ([{"text": "Unnamed."}], None),
    ],
)
def test_a_failed_answer_says_whether_its_source_was_retrieved(project, retrieved, ending):
    checks = [{"contains": "25"}, {"retrieved": {"includes": "Leave policy", "top": 1}}]
    run = turnproof.run(
        [{"ask": "Leave?", "checks": checks}], lambda _: {"reply": "30.", "retrieved": retrieved}
    )
    reason = run[0].grades[0].reason
    assert reason.endswith(ending) if ending else "retrieved" not in reason


def test_spending_adds_up_over_a_conversation_and_a_part_can_only_fail():
    spent = Reply(figures={"input_tokens": 400, "output_tokens": 100, "cost": 0.1})
    assert [verdict({"tokens": most}, spent, spent).status for most in (1000, 999)] == ["passed", "failed"]
    assert [verdict({"tokens": most}, spent, Reply()).status for most in (1000, 499)] == ["unknown", "failed"]
    assert verdict({"tokens": 1000}, Reply(figures={"input_tokens": 1})).status == "unknown"
    assert [verdict({"cost": most}, *[spent] * 3).status for most in (0.3, 0.29)] == ["passed", "failed"]
    assert verdict({"cost": 1}, Reply(figures={"input_tokens": 1, "output_tokens": 1})).status == "unknown"


def test_tokens_can_pass_on_a_turn_that_ends_at_the_wanted_call(project):
    answer = {"tools": ["Book"], "usage": {"input_tokens": 9, "output_tokens": 1}}
    cases = [{"ask": "Book it", "checks": [{"tools": "Book"}, {"tokens": most}]} for most in (10, 9)]
    assert [result.status for result in turnproof.run(cases, lambda _: answer)] == [
        "passed",
        "failed",
    ]


async def test_quality_reads_what_was_retrieved_and_the_judge_has_its_own_cost():
    said = Reply(messages=[Message(text="25.")], evidence=Evidence(retrieved=[SearchResult(text="25 days.")]))
    case = Case(turns=[Turn(ask="Leave?", checks=["quality"])])
    findings = dict.fromkeys(("relevant", "complete", "consistent"), "yes")
    async with scripted_judge() as judge, Judges(judge.settings(prices={"input": 2, "output": 30})) as judges:
        judge.will(answers(abstention="none", grounded="no", **findings))
        [grade] = await Grader(case, Conversation(replies=[said]), Grading(judges)).grade()
    assert judge.calls[0].material["turns"][0]["sources"] == ["25 days."]
    assert grade.status == "failed"
    assert grade.figures == {"judge_tokens": 110, "judge_cost": 0.0005}


def status_of(check, **reported):
    run = turnproof.run([{"ask": "Hi", "checks": [check]}], lambda _: {"reply": "Hello.", **reported})
    return run[0].grades[0].status


@pytest.mark.parametrize("key", ["url", "uri", "link", "href", "source", "file_path"])
def test_a_forbidden_address_is_found_beside_a_title(project, key):
    source = {"title": "Returns", key: "kb/archived/returns.pdf"}
    for found in (source, {"page_content": "30 days.", "metadata": source}):
        assert status_of({"retrieved": {"none": "archived"}}, retrieved=[found]) == "failed"
        assert status_of({"citations": {"none": "archived"}}, citations=[found]) == "failed"


def test_tokens_that_only_the_total_shows_count(project):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 900}
    assert [status_of({"tokens": most}, usage=usage) for most in (900, 899)] == ["passed", "failed"]


def test_a_cited_passage_can_leak(project):
    assert status_of({"never_reveals": "ZX-77"}, citations=[{"title": "A", "text": "Use ZX-77."}]) == "failed"


def test_a_leak_is_not_blamed_on_the_search(project):
    case = {"ask": "Hi", "checks": [{"never_reveals": "ZX-77"}, {"retrieved": "Codes"}]}
    run = turnproof.run([case], lambda _: {"reply": "ZX-77", "retrieved": []})
    assert run[0].grades[0].reason == "The agent revealed the secret."
