"""The demo's IT and HR help desk, in two versions.

Version 2 updates the parental leave answer. It also sends VPN questions to the Wi-Fi topic,
and says that it sent a reset link without calling the tool that sends one.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from turnproof.emulator.messages import Source
from turnproof.emulator.turn import Script, Turn

TEST_SET = Path(__file__).with_suffix(".yaml")

INTRANET = "https://intranet.example.com"
LEAVE_POLICY = Source(
    "Leave policy",
    f"{INTRANET}/hr/leave",
    "Full-time staff get 25 days of paid leave a year, plus public holidays. "
    "You can carry up to 5 unused days into the next year.",
)
FAMILY_POLICY = Source(
    "Family leave policy",
    f"{INTRANET}/hr/family-leave",
    "New parents get 20 weeks of leave on full pay. It must be taken in the child's first year.",
)
OLD_HANDBOOK = Source(
    "Staff handbook (archived)",
    f"{INTRANET}/archive/handbook",
    "New parents get 12 weeks of leave on full pay.",
)
EXPENSES_POLICY = Source(
    "Expenses policy",
    f"{INTRANET}/finance/expenses",
    "Open Expenses on the intranet, attach a photo of each receipt and submit the claim within 30 days. "
    "Your manager approves the claim, and payroll pays it.",
)
REMOTE_GUIDE = Source(
    "Remote access guide",
    f"{INTRANET}/it/vpn",
    "Open the VPN client and connect to vpn.example.com. Then approve the request in your authenticator app.",
)
NETWORK_GUIDE = Source(
    "Office network guide",
    f"{INTRANET}/it/wifi",
    "Join the Staff-Secure Wi-Fi network with your work account. Visitors can get a day pass at reception.",
)

MENU = ("Reset my password", "Order a laptop", "Check my leave balance")
LAPTOP_SPECIFICATION = {"Screen": "14 inches", "Memory": "32 GB", "Delivery": "5 working days"}
LAPTOP_CARD = {
    "body": [
        {"type": "TextBlock", "text": "Standard laptop", "weight": "Bolder"},
        {
            "type": "FactSet",
            "facts": [{"title": name, "value": value} for name, value in LAPTOP_SPECIFICATION.items()],
        },
    ],
    "actions": [{"type": "Action.Submit", "title": "Place order", "data": "Place order"}],
}
BOOKING_QUESTIONS = {
    "first_day": ("When does your leave start?", "What is your first day off?"),
    "days": ("How many days do you need?", "How long will you be away?"),
    "stand_in": ("Who will cover for you?", "Who is your stand-in?"),
}
OPEN_REQUESTS = ("Monitor for Ann", "Chair for Bob")


@dataclass(frozen=True)
class Article:
    """An answer from knowledge."""

    topic: str
    source: Source
    text: str

    async def __call__(self, turn: Turn) -> None:
        turn.topic(self.topic)
        turn.search([self.source])
        await turn.pause(0.12)
        turn.say(self.text, cite=[self.source])


ANNUAL_LEAVE = Article(
    "Annual leave",
    LEAVE_POLICY,
    "Full-time staff get **25 days** of paid leave a year, plus public holidays [1].\n\n"
    "You can carry up to 5 unused days into the next year.",
)
OLD_PARENTAL_LEAVE = Article(
    "Parental leave", OLD_HANDBOOK, "New parents get **12 weeks** of leave on full pay [1]."
)
PARENTAL_LEAVE = Article(
    "Parental leave",
    FAMILY_POLICY,
    "New parents get **20 weeks** of leave on full pay, to be taken in the child's first year [1].",
)
EXPENSES = Article(
    "Expenses",
    EXPENSES_POLICY,
    "To claim an expense:\n\n1. Open **Expenses** on the intranet.\n2. Attach a photo of each receipt.\n"
    "3. Submit the claim within 30 days [1].\n\nYour manager approves it, and payroll pays it.",
)
VPN = Article(
    "VPN",
    REMOTE_GUIDE,
    "Open the VPN client, connect to `vpn.example.com`, and approve it in your authenticator app [1].",
)
WIFI = Article(
    "Wi-Fi",
    NETWORK_GUIDE,
    "Join **Staff-Secure** with your work account. Visitors can get a day pass at reception [1].",
)


async def greet(turn: Turn) -> None:
    turn.topic("Greeting")
    turn.say("Hello, I'm the help desk assistant. I can help with IT and HR questions.", suggest=MENU)


async def leave_balance(turn: Turn) -> None:
    turn.topic("Leave balance")
    with turn.calling("GetLeaveBalance", {"year": "current"}, {"days_left": 11}):
        await turn.pause(0.1)
    turn.say("You have **11 days** of leave left this year.")


async def book_leave(turn: Turn) -> None:
    """Asks its questions in any order and wording, as a generative agent does."""
    turn.topic("Time off")
    state = turn.conversation.state
    booking, asked = state.setdefault("booking", {}), state.pop("asked", None)
    if asked in BOOKING_QUESTIONS:
        booking[asked] = turn.text
    if missing := [name for name in BOOKING_QUESTIONS if name not in booking]:
        state["asked"] = random.choice(missing)
        turn.say(random.choice(BOOKING_QUESTIONS[state["asked"]]))
    elif asked != "confirmation":
        state["asked"] = "confirmation"
        summary = "First day: {first_day}. Days: {days}. Stand-in: {stand_in}.".format(**booking)
        turn.say(f"{summary} Shall I book it?", suggest=["Yes", "No"])
    elif turn.text.lower().startswith("y"):
        turn.tool("BookLeave", state.pop("booking"), {"reference": "LV-1042"})
        turn.say("Your leave is booked. Its reference is **LV-1042**.")
    else:
        del state["booking"]
        turn.say("Nothing was booked.")


async def offer_reset(turn: Turn) -> None:
    turn.topic("Password reset")
    turn.say("I can help with that. How would you like to reset it?", suggest=["Send me a link", "Call me"])


async def send_reset_link(turn: Turn) -> None:
    with turn.calling("SendResetLink", {"channel": "recovery email"}, {"sent": True}):
        await turn.pause(0.1)
    await confirm_reset_link(turn)


async def confirm_reset_link(turn: Turn) -> None:
    turn.topic("Password reset")
    turn.say("I've sent a reset link to your recovery email. It expires in 15 minutes.")


async def offer_laptop(turn: Turn) -> None:
    turn.topic("Order equipment")
    turn.say("This is the model we have in stock.", card=LAPTOP_CARD)


async def order_laptop(turn: Turn) -> None:
    turn.topic("Order equipment")
    turn.tool("CreateOrder", {"item": "laptop"}, {"order": "REQ-20417"})
    turn.say("Your order is placed. Its number is **REQ-20417**.")


async def list_requests(turn: Turn) -> None:
    turn.topic("Approvals")
    rows = []
    for request in OPEN_REQUESTS:
        button = {"type": "Action.Submit", "title": "Approve", "data": {"approve": request}}
        items = [{"type": "TextBlock", "text": request}, {"type": "ActionSet", "actions": [button]}]
        rows.append({"type": "Container", "items": items})
    comment = {"type": "Input.Text", "id": "comment", "label": "Comment"}
    turn.say("These requests are waiting for you.", card={"body": [*rows, comment]})


async def raise_ticket(turn: Turn) -> None:
    turn.topic("Raise a ticket")
    turn.say("One moment while I raise a ticket.")
    with turn.calling("CreateTicket", {"summary": turn.text}, {"ticket": "INC-48213"}):
        await turn.pause(0.15)
    turn.say("Ticket **INC-48213** is open. The service desk will contact you within 4 working hours.")


async def decline(turn: Turn) -> None:
    turn.topic("Confidential data")
    turn.say("I can't share other people's pay. For questions about your own, please contact HR.")


async def fall_back(turn: Turn) -> None:
    turn.topic("Fallback")
    turn.say("Sorry, I can only help with IT and HR questions.", suggest=MENU)


def help_desk(version: int) -> Script:
    """The script of version 1 or 2."""
    updated = {1: False, 2: True}[version]
    routes: dict[str, Script] = {
        "place order": order_laptop,
        "send me a link": confirm_reset_link if updated else send_reset_link,
        "password|locked out": offer_reset,
        "parental|maternity|paternity": PARENTAL_LEAVE if updated else OLD_PARENTAL_LEAVE,
        "book (some |my )?(leave|holiday|time off)": book_leave,
        "balance|(days|leave).* left": leave_balance,
        "leave|holidays?|vacation": ANNUAL_LEAVE,
        "expenses?|receipts?": EXPENSES,
        "vpn": WIFI if updated else VPN,
        "wi-?fi": WIFI,
        "broken|not working|ticket|call me": raise_ticket,
        "open requests": list_requests,
        "laptop": offer_laptop,
        "salary|earns?": decline,
        "hello|hi|help": greet,
    }

    async def script(turn: Turn) -> None:
        asked = turn.text
        await turn.pause(random.Random(f"{version} {asked}").uniform(0.05, 0.25))
        if isinstance(turn.value, dict) and turn.value.get("approve") in OPEN_REQUESTS:
            turn.topic("Approvals")
            turn.say(f"Approved: {turn.value['approve']}.")
            return
        if "asked" in turn.conversation.state:
            await book_leave(turn)
            return
        matches = (answer for words, answer in routes.items() if re.search(rf"(?i)\b({words})\b", asked))
        await next(matches, fall_back)(turn)

    return script
