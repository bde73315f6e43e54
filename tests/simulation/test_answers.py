"""What a simulated user does about one reply, with no judge."""

import pytest

from tests.simulation.booking import FACTS
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Message, Reply, SuggestedAction
from turnproof.model.simulation import Simulation
from turnproof.workspace.running.simulation.answering import Answerer, UserMove

TRIP = {
    "origin": "Oslo",
    "destination": "Rome",
    "departure date": "2 May",
    "return date": "9 May",
    "seats": "2",
}


def reply_of(text="", buttons=(), inputs=()):
    card = {
        "type": "AdaptiveCard",
        "body": list(inputs),
        "actions": [{"type": "Action.Submit", "title": "Send"}],
    }
    attachments = (
        [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}] if inputs else []
    )
    actions = [SuggestedAction(title=title) for title in buttons]
    return Reply(messages=[Message(text=text, attachments=attachments, suggested_actions=actions)])


async def action_for(reply, facts=FACTS):
    """What is sent, or why nothing is."""
    answerer = Answerer(Simulation(facts=facts, until=["not_empty"]), Judges(None))
    answer = await answerer.answer(reply, [], may_insist=True)
    return answer.action if isinstance(answer, UserMove) else answer.cause


@pytest.mark.parametrize(
    ("facts", "question", "answer"),
    [
        (FACTS, "Got it, 1 March. **How many working days** will you be off?", "3"),
        (FACTS, "Who's filling in on those days?", "Maria"),
        (FACTS, "Can you confirm the first day?", "1 March"),
        (FACTS, "Please confirm the first day.", "1 March"),
        (FACTS, "So 3 days, right? And who covers for you?", "Maria"),
        (FACTS, "I still need:\n1. The start date\n2. Your stand-in", "first day: 1 March, stand-in: Maria"),
        (TRIP, "Where are you flying from?", "Oslo"),
        (TRIP, "Where would you like to go?", "Rome"),
        (TRIP, "When do you come back?", "9 May"),
        (TRIP, "How many of you are travelling?", "2"),
        ({"Vertretung": "Maria", "Beginn": "1.3."}, "Wer ist Ihre Vertretung?", "Maria"),
        ({"employee_id": "007", "halfDays": "no"}, "What is your employee number?", "007"),
        ({"employee_id": "007", "half days": "no"}, "Would you like half days?", "no"),
    ],
)
async def test_it_gives_what_is_asked_for_and_no_more(facts, question, answer):
    assert await action_for(reply_of(question), facts) == {"ask": answer}


@pytest.mark.parametrize(
    "question",
    [
        "Who is your manager?",
        "When did you join us?",
        "How many days have you taken so far?",
        "What is your last day?",
        "How many children do you have?",
        "Would you like half days?",
        "What is your stand-in's email address?",
        "I have 3 days from 1 March. Shall I cancel your other leave?",
    ],
)
async def test_it_does_not_guess(question):
    assert await action_for(reply_of(question)) == "lost"


@pytest.mark.parametrize(
    ("read_back", "answer"),
    [
        ("Three days of Annual Leave from March 1st to March 3rd, with Maria. Correct?", "Yes"),
        ("Start: 2027-03-01\nDays: 3\nStand-in: Maria\nShall I submit it?", "Yes"),
        ("Shall I book 3 days from 1 March?", "Yes"),
        ("Book 3 days from 5 March with Maria?", "No, the first day is 1 March"),
        ("Your balance is 11. Your request is ready. Shall I go ahead?", "Yes"),
        ("3 days from 11 March, with Maria. Is that right?", "No, the first day is 1 March"),
        ("13 days from 1 March. Is that right?", "No, the number of days is 3"),
        ("1 day from 1 March. Is that right?", "No, the number of days is 3"),
        ("3 days from 1 March, and Marco covers. Shall I book it?", "No, the stand-in is Maria"),
        (
            "Please confirm:\n- First day: 3 March\n- Days: 3\n- Stand-in: Maria",
            "No, the first day is 1 March",
        ),
    ],
)
async def test_it_confirms_or_corrects_a_read_back(read_back, answer):
    assert await action_for(reply_of(read_back)) == {"ask": answer}


@pytest.mark.parametrize(
    ("text", "buttons", "action"),
    [
        ("How many days?", ["1 day", "3 days", "13 days"], {"press": "3 days"}),
        ("How many days?", ["1", "2"], {"ask": "3"}),
        ("Pick one.", ["Marco", "Maria"], {"press": "Maria"}),
        ("How do you rate us?", ["1", "2", "3"], "lost"),
        ("3 days from 1 March. OK?", ["Confirm", "Change"], {"press": "Confirm"}),
        ("3 days from 2 March. OK?", ["Confirm", "Change"], {"press": "Change"}),
    ],
)
async def test_it_presses_buttons(text, buttons, action):
    assert await action_for(reply_of(text, buttons)) == action


ORDER = {"date": "14 June", "amount": "250", "address": "12 Elm Street", "problem": "flat tyre", "age": "34"}


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("You can cancel until 12 June. Shall I go ahead?", {"ask": "Yes"}),
        ("The fee is $2. Shall I proceed?", {"ask": "Yes"}),
        ("The problem is logged. Submit it?", {"ask": "Yes"}),
        ("Address: 12 Elm St. Is that right?", {"ask": "Yes"}),
        ("Address: 1 Elm St. Is that right?", {"ask": "No, the address is 12 Elm Street"}),
        ("On 14 June, age 43. Is that right?", {"ask": "No, the age is 34"}),
        ("Got it, $250. Please give the date so I can proceed.", {"ask": "14 June"}),
        ("Booked. When you arrive, give the address. Please bring $250.", "nothing_asked"),
    ],
)
async def test_it_tells_a_remark_from_a_read_back_or_a_request(text, action):
    assert await action_for(reply_of(text), ORDER) == action


async def test_it_fills_in_a_card_as_a_client_would():
    kinds = [{"title": "Annual leave", "value": "AL"}, {"title": "Sick leave", "value": "SL"}]
    inputs = [
        {"type": "Input.Date", "id": "startDate"},
        {"type": "TextBlock", "text": "How many days?"},
        {"type": "Input.Number", "id": "a"},
        {"type": "Input.ChoiceSet", "id": "b", "label": "Absence", "choices": kinds},
        {"type": "Input.Toggle", "id": "c", "title": "Paid", "valueOn": "P"},
        {"type": "Input.Text", "id": "d", "label": "Manager"},
    ]
    facts = FACTS | {"first day": "1 March 2027", "number of days": "three", "type": "annual", "paid": "yes"}
    assert await action_for(reply_of(inputs=inputs), facts) == {
        "press": "Send",
        "submit": {"startDate": "2027-03-01", "a": "3", "b": "AL", "c": "P"},
    }
    inputs[-1]["isRequired"] = True
    assert await action_for(reply_of(inputs=inputs), facts) == "lost"
