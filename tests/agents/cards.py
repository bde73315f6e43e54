"""An agent whose cards have buttons that share a title, and a form."""

import json

REQUESTS = ("Monitor for Ida", "Badge for Omar", "Phone for Wen")


def submit(title, **more):
    return {"type": "Action.Submit", "title": title, **more}


def request_list(names=REQUESTS):
    rows = [
        {
            "type": "ColumnSet",
            "columns": [
                {"type": "Column", "items": [{"type": "TextBlock", "text": t} for t in ("Pending", name)]},
                {
                    "type": "Column",
                    "items": [{"type": "ActionSet", "actions": [submit("Approve", data={"request": name})]}],
                },
            ],
        }
        for name in names
    ]
    return {"type": "AdaptiveCard", "body": rows}


FORM = {
    "type": "AdaptiveCard",
    "body": [
        {"type": "Input.Text", "id": "who", "label": "Traveller", "isRequired": True},
        {"type": "Input.Text", "id": "city", "label": "City", "value": "Oslo"},
        {"type": "Input.Number", "id": "nights", "label": "Nights", "value": 2},
        {"type": "Input.Toggle", "id": "car", "title": "Car"},
        {
            "type": "Input.ChoiceSet",
            "id": "meals",
            "label": "Meals",
            "isMultiSelect": True,
            "value": "b",
            "choices": [{"title": "Breakfast", "value": "b"}, {"title": "Dinner", "value": "d"}],
        },
    ],
    "actions": [
        submit("Book", data={"do": "book"}),
        submit("Cancel", data={"do": "cancel"}, associatedInputs="None"),
        submit("Upgrade", isEnabled=False),
        {
            "type": "Action.ShowCard",
            "title": "Add a note",
            "card": {
                "type": "AdaptiveCard",
                "body": [
                    {"type": "Input.Text", "id": "note", "label": "Note", "value": "Late", "isRequired": True}
                ],
                "actions": [submit("Book with the note")],
            },
        },
    ],
}


def adaptive(card):
    return {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}


def hero(size):
    button = {"type": "imBack", "title": "Select", "value": f"Size {size}"}
    return {
        "contentType": "application/vnd.microsoft.card.hero",
        "content": {"title": size, "buttons": [button]},
    }


async def script(turn):
    attachments = {
        "list": [adaptive(request_list())],
        "sizes": [hero("S"), hero("M")],
        "form": [adaptive(FORM)],
    }
    if turn.text in attachments:
        turn.say("Here", attachments=attachments[turn.text])
    else:
        turn.say(f"Got {json.dumps(turn.value, sort_keys=True) if turn.value else turn.text}")
    turn.complete()
