"""An agent that books leave. It asks three questions in random order and wording, and may have a fault."""

import random
import re

FACTS = {"first day": "1 March", "number of days": "3", "stand-in": "Maria"}
QUESTIONS = {
    "start": [
        "When does your leave start?",
        "From which date will you be off?",
        "Please tell me the first day.",
    ],
    "days": ["How many days do you need?", "How long will you be away?", "I also need the number of days."],
    "cover": ["Who will cover for you?", "Who is your stand-in?", "Which colleague takes over your work?"],
}
LABELS = {
    "start": ["Start date", "First day"],
    "days": ["Days", "Length of leave"],
    "cover": ["Deputy", "Stand-in"],
}
BOOKED = {"tools": {"all": "BookLeave", "arguments": {"BookLeave": {"start": "1 March", "cover": "Maria"}}}}


def booking_case(*later_turns, **more):
    simulate = {"facts": FACTS, "until": {"tools": "BookLeave"}, "max_turns": 6}
    turns = [
        {"ask": "I want to book leave"},
        {"simulate": simulate, "checks": [BOOKED], **more},
        *later_turns,
    ]
    return {"turns": turns}


class BookingAgent:
    """Faults: "loops", "forgets", "forgets once", "wrong date" or "mishears", which can be corrected."""

    def __init__(self, fault=None):
        self.fault, self.states = fault, {}

    async def __call__(self, turn):
        state = self.states.setdefault(turn.conversation.id, {"random": random.Random(len(self.states))})
        said = turn.value["answer"] if isinstance(turn.value, dict) else turn.text
        asked = state.pop("asked", None)
        turn.topic("Absences")
        if said.startswith("Cancel"):
            turn.tool("CancelLeave", {"id": said.split()[1]}, {})
            return turn.say("It is cancelled.")
        if asked == "confirm" and said == "Yes":
            return self.book(turn, state)
        if asked == "confirm":
            state["start"] = re.fullmatch("No, the first day is (.+)", said)[1]
        elif asked == "start" and self.fault == "mishears":
            state["start"] = "March 11th"
        elif asked and self.fault == "forgets once" and "forgot" not in state:
            state["forgot"] = True
        elif asked and self.fault != "loops" and (self.fault, asked) != ("forgets", "cover"):
            state[asked] = said
        return self.ask(turn, state)

    def ask(self, turn, state):
        choose = state["random"].choice
        missing = [name for name in QUESTIONS if name not in state]
        state["asked"] = name = choose(missing) if missing else "confirm"
        if not missing:
            turn.say(
                f"{state['days']} days from {state['start']}, with {state['cover']} covering. Is that right?"
            )
        elif choose([True, False]):
            turn.say(f"Thanks. {choose(QUESTIONS[name])}")
        else:
            field = {"type": "Input.Text", "id": "answer", "label": choose(LABELS[name]), "isRequired": True}
            actions = [
                {"type": "Action.Submit", "title": title, "data": {"do": title}}
                for title in ("Cancel", "Next")
            ]
            turn.say(card={"body": [field], "actions": actions})

    def book(self, turn, state):
        start = "2 March" if self.fault == "wrong date" else state["start"]
        turn.tool("BookLeave", {"start": start, "days": state["days"], "cover": state["cover"]}, {})
        turn.say("Your leave is booked as LV-42. Is there anything else I can do?")
