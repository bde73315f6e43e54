"""Copilot Studio's knowledge searches, read as retrieval."""

from tests.evidence.wire import event, message, step
from turnproof.evidence.activities import read_turn
from turnproof.evidence.merging import merged

ANSWER = message("You get 25 days.")


def search(number, *names, **more):
    identity = {"taskDialogId": "P:UniversalSearchTool", "stepId": f"s{number}"}
    found = [{"Name": name, "Url": "", "Text": f"About {name}."} for name in names]
    observation = {"search_result": {"search_results": found}}
    return [
        event("DynamicPlanStepTriggered", identity),
        event("DynamicPlanStepFinished", identity | {"observation": observation} | more),
    ]


def evidence_of(*activities):
    return read_turn([*activities, ANSWER]).evidence


def test_each_search_has_its_own_ranks():
    evidence = evidence_of(*search(1, "Pay", "Leave"), *search(2, "Gym"))
    assert [(rank, each.title) for rank, each in evidence.ranked()] == [(1, "Pay"), (2, "Leave"), (1, "Gym")]
    assert evidence.is_whole("retrieved")


def test_a_generative_answer_shows_its_results():
    results = {"searchResults": [{"url": "https://example.com/leave", "snippet": "25 days."}]}
    [found] = evidence_of(event("GenerativeAnswersSupportData", results)).retrieved
    assert (found.url, found.text) == ("https://example.com/leave", "25 days.")


def test_a_search_whose_results_are_hidden_was_not_observed():
    assert evidence_of().retrieved is None
    assert evidence_of(*search(1), event("GPTAnswer", {"gptAnswerState": "Answered"})).retrieved is None
    assert not evidence_of(*search(1, "Pay"), *search(2, observation=None)).is_whole("retrieved")
    assert not evidence_of(*search(1, "Pay"), *step("bot.topic.Leave")).is_whole("retrieved")


def test_a_search_that_says_it_found_nothing_was_observed():
    evidence = evidence_of(*search(1), event("GPTAnswer", {"gptAnswerState": "No Search Results"}))
    assert (evidence.retrieved, evidence.is_whole("retrieved")) == ([], True)


def test_the_new_runtime_lists_its_results_as_text_and_a_cut_list_was_not_observed():
    def searched(stated):
        listed = "Title: Leave.docx\r\nURL: https://example.com/HR files/Leave.docx\r\nReferenceId: turn1doc1"
        call = {"type": "toolCall", "toolName": "KnowledgeSearch", "status": "completed"}
        return {"type": "typing", "entities": [call | {"result": f"[{stated} results]\r\n\r\n{listed}"}]}

    [found] = evidence_of(searched(1)).retrieved
    assert (found.title, found.url) == ("Leave.docx", "https://example.com/HR files/Leave.docx")
    assert evidence_of(searched(2)).retrieved is None


def test_a_transcript_supplies_the_results_that_were_not_seen_live():
    late = read_turn([*search(1, "Leave"), ANSWER], origin="transcript")
    evidence = merged(read_turn([ANSWER]), late).evidence
    assert (evidence.retrieved[0].title, evidence.is_whole("retrieved")) == ("Leave", True)
