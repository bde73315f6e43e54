"""An emulated agent that real users have talked to, and a judge that reads its replies."""

import json
import time

from tests.evidence.late import set_up
from turnproof.emulator.conversation import EmulatedConversation, LoggedActivity

EMAIL, PHONE, CARD = "ana.silva@contoso.com", "+44 20 7946 0958", "4111 1111 1111 1111"
ANSWER, NO_ANSWER = "You get 25 days of leave a year.", "I'm sorry, I don't have any information about that."
ERROR = (
    "An error has occurred.\nError code: SystemError\nConversation Id: 1\nTime (UTC): 2027-01-01T00:00:00Z"
)
HOUR, DAY = 3600, 86400


def talked(emulator, *said, ago=60, agent=None):
    """Logs a conversation in which the user and the agent speak in turn."""
    conversation = EmulatedConversation("directline", schema_name=agent)
    for index, text in enumerate(said):
        activity = {"type": "message", "id": f"{conversation.id}|{index}", "text": text}
        conversation.log.append(LoggedActivity(time.time() - ago + index, index % 2 == 0, activity))
    emulator.conversations[conversation.id] = conversation
    return conversation


def logged(*said, **more):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[i % 2], "content": text} for i, text in enumerate(said)], **more}


def as_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def set_up_with_judge(project, emulator, endpoint, **agent):
    def judge(call):
        answered = "don't have any" not in call.body["messages"][-1]["content"].rpartition('"turns"')[2]
        content = json.dumps({"rationale": "So it reads.", "answered": answered})
        return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}

    endpoint.answer = judge
    set_up(project, emulator, dataverse={"keep_transcript": True}, **agent)
    settings = json.loads((project.folder / "turnproof.yaml").read_text(encoding="utf-8"))
    project.write("turnproof.yaml", settings | {"judge": {"base_url": endpoint.url, "model": "m"}})
