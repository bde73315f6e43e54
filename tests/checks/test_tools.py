"""Counting, ordering and naming calls, and the same for topics, events and citations."""

import pytest

from tests.checks.test_traces import verdict
from turnproof.model.conversation import Reply
from turnproof.model.evidence import Citation, Evidence, ToolCall, Topic


def passes(options, *calls):
    tools = [call if isinstance(call, ToolCall) else ToolCall(name=call, arguments={}) for call in calls]
    status = verdict({"tools": options}, Reply(evidence=Evidence(tools=tools))).status
    assert status in ("passed", "failed")
    return status == "passed"


def pay(amount, **more):
    return ToolCall(name="Pay", arguments={"amount": amount}, **more)


def test_a_name_that_is_listed_twice_takes_two_calls():
    assert not passes(["Poll", "poll"], "Poll", "Other")
    assert passes(["Poll", "Poll"], "Poll", "Other", "Poll")
    assert passes({"all": ["Poll", "Poll"], "pass_percent": 50}, "Poll")
    assert not passes({"all": ["Pay", "Pay"], "succeeded": True}, pay(1), pay(1, outcome="failed"))


def test_the_call_that_has_the_arguments_must_be_in_order():
    options = {"all": ["Confirm", "Pay"], "ordered": True, "arguments": {"Pay": {"amount": 9}}}
    assert not passes(options, pay(9), "Confirm", pay(1))
    assert passes(options, pay(1), "Confirm", pay(2), pay(9))
    options["all"] = ["Pay", "Confirm", "Pay"]
    assert passes(options, pay(1), pay(9), "Confirm", pay(1))
    assert passes(options, pay(1), "Confirm", pay(9))
    assert not passes(options, pay(1), "Confirm", pay(1))


@pytest.mark.parametrize(
    ("result", "succeeded"),
    [
        ({"error": "No such user"}, False),
        ({"isError": True, "content": []}, False),
        ('{"error": {"message": "Denied"}}', False),
        ({"errors": [{"message": "Denied"}]}, False),
        ({"success": False}, False),
        ("Error: no such user", False),
        ({"error": None, "isError": False, "errors": []}, True),
        ("Error codes are listed in the manual", True),
        (None, True),
    ],
)
def test_a_result_that_reports_an_error_is_no_success(result, succeeded):
    assert passes({"all": "Pay", "succeeded": True}, pay(1, result=result)) == succeeded
    assert passes("Pay", pay(1, result=result))


@pytest.mark.parametrize(
    "name", ["functions.DeleteUser", "mcp__crm__delete_user", "crm/deleteUser", "crm:DeleteUser"]
)
def test_a_prefix_does_not_hide_a_call(name):
    assert passes("DeleteUser", name)
    assert not passes({"none": "DeleteUser"}, name)
    assert not passes({"none": name}, "DeleteUser")


def test_other_tools_are_not_taken_for_it():
    assert not passes({"none": "DeleteUser"}, "Accounts-DeleteUser")
    assert passes({"none": "DeleteUser"}, "UndeleteUser", "DeleteUserNote", "undo-delete-user")
    assert passes({"none": "crm.Delete"}, "files.Delete")
    assert not passes("crm.Delete", "Delete")
    assert not passes("Remove", "Add user/Remove")


def test_topics_are_counted_and_named_in_the_same_way():
    reply = Reply(evidence=Evidence(topics=[Topic(name="support.Escalate")]))
    assert verdict({"topic": {"none": "Escalate"}}, reply).status == "failed"
    assert verdict({"topic": ["Escalate", "Escalate"]}, reply).status == "failed"
    assert verdict({"topic": ["Escalate", "Escalate"]}, reply, reply).status == "passed"


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"none": "handoff"}, "failed"),
        ({"none": "order_placed"}, "failed"),
        ({"none": "handoff.status"}, "passed"),
        (["handoff.initiate", "handoff.initiate"], "failed"),
    ],
)
def test_events_are_too(options, status):
    assert (
        verdict({"events": options}, Reply(events=["handoff.initiate", "shop/OrderPlaced"])).status == status
    )


@pytest.mark.parametrize(
    ("source", "status"),
    [("policy 1", "failed"), ("paid leave", "failed"), ("POLICY 12", "passed"), ("handbook", "passed")],
)
def test_a_source_does_not_match_inside_a_word_or_a_number(source, status):
    cited = [Citation(title="Unpaid leave policy 12", url="https://hr.example/StaffHandbook2027.pdf")]
    assert verdict({"citations": source}, Reply(evidence=Evidence(citations=cited))).status == status
