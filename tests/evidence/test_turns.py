from tests.evidence.wire import message, user
from turnproof.evidence.turns import align, cut_into_turns
from turnproof.model.conversation import Cause, Fault, Reply
from turnproof.model.testset import Event, Turn


def answers(exchanges):
    return [exchange and [each["text"] for each in exchange.answers] for exchange in exchanges]


def aligned(turns, activities, replies=None):
    return answers(align(turns, replies or [Reply() for _ in turns], cut_into_turns(activities)))


def test_a_late_answer_goes_to_the_turn_that_it_replies_to():
    first = user("one")
    recorded = [message("hi"), first, user("two"), message("late", replyToId=first["id"]), message("2")]
    assert answers(cut_into_turns(recorded)) == [["hi"], ["late"], ["2"]]


def test_direct_lines_echo_is_the_user_although_it_has_no_role():
    echo = {"type": "message", "text": "one", "from": {"id": "dl_1"}}
    typing = {"type": "typing", "text": "…", "from": {"id": "bot"}}
    assert answers(cut_into_turns([echo, typing, message("1")])) == [[], ["…", "1"]]


def test_rows_that_overlap_add_no_turn():
    recorded = [user("one"), message("1")]
    assert answers(cut_into_turns([*recorded, *map(dict, recorded), user("two")])) == [[], ["1"], []]


def test_each_yes_gets_its_own_answers():
    recorded = [user("yes"), message("1"), user("Yes "), message("2"), user("yes"), message("3")]
    assert aligned([Turn(ask="yes")] * 3, recorded) == [["1"], ["2"], ["3"]]


def test_a_consent_given_by_the_setting_continues_its_turn():
    allow = user("", value={"action": "Allow"})
    recorded = [user("files"), message("card"), allow, message("1"), user("", value={"a": 1}), message("2")]
    turns, replies = [Turn(ask="files"), Turn(submit={"a": 1})], [Reply(consents=["OneDrive"]), Reply()]
    assert aligned(turns, recorded, replies) == [["card", "1"], ["2"]]


def test_a_turn_that_was_never_delivered_is_passed_over():
    lost = Reply(fault=Fault(cause=Cause.UNREACHABLE, message="down"))
    assert aligned([Turn(ask="one"), Turn(ask="two")], [user("two"), message("2")], [lost, Reply()]) == [
        None,
        ["2"],
    ]


def test_a_record_that_lacks_a_turn_says_nothing_of_any():
    assert aligned([Turn(ask="yes")] * 2, [user("yes"), message("which one?")]) == [None, None]


def test_the_answer_to_an_event_that_was_not_logged_is_given_to_no_turn():
    turns = [Turn(ask="one"), Turn(event=Event(name="ping")), Turn(ask="two")]
    recorded = [user("one"), message("1"), message("pong"), user("two"), message("2")]
    assert aligned(turns, recorded) == [None, None, ["2"]]


def test_a_consent_during_the_greeting_is_not_taken_for_the_first_turn():
    recorded = [
        message("card"),
        user("", value={"action": "Allow"}),
        message("hi"),
        user("one"),
        message("1"),
    ]
    assert aligned([Turn(ask="one")], recorded) == [["1"]]
    assert aligned([Turn(submit={"a": 1})], recorded) == [None]
