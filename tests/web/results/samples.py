"""Results that use every part of the pages."""

from tests.kept_runs import answered
from turnproof.model.conversation import Conversation, Fault, Message, Reply, SuggestedAction
from turnproof.model.evidence import Citation, Evidence, Step, ToolCall, Topic
from turnproof.model.grades import Grade
from turnproof.model.run import Result
from turnproof.model.testset import Case, Turn

ADAPTIVE = "application/vnd.microsoft.card.adaptive"
CARD = {
    "type": "AdaptiveCard",
    "body": [
        {"type": "TextBlock", "text": "Your order", "weight": "Bolder", "size": "Medium"},
        {"type": "FactSet", "facts": [{"title": "Model", "value": "Slim 14"}]},
        {"type": "Input.Text", "id": "note", "label": "Note"},
    ],
    "actions": [{"type": "Action.Submit", "title": "Place order"}],
}


def conversation():
    """Three turns: one that is not critical, one that fails, and one that is therefore not sent."""
    evidence = Evidence(
        topics=[Topic(name="Order", id="topic-42", score=0.93)],
        tools=[ToolCall(name="FindStock", arguments={"model": "Slim 14"}, result={"left": 3})],
        citations=[Citation(title="Equipment policy", url="https://example.com/policy", text="One each.")],
        knowledge_sources=["Intranet"],
        steps=[
            Step(kind="topic", name="Order", thought="The user wants a laptop."),
            Step(kind="tool", name="FindStock", arguments={"model": "Slim 14"}, duration_ms=80),
        ],
        app_insights_result="Answered",
    )
    offer = Message(
        text="We have **3 laptops** left.\n\n| Model | Days |\n|:--|--:|\n| Slim 14 | 2 |",
        attachments=[{"contentType": ADAPTIVE, "content": CARD}],
        suggested_actions=[SuggestedAction(title="Not now")],
    )
    turns = [
        Turn(ask="Hello", critical=False),
        Turn(ask="I need a laptop", expected="We have 5 laptops left."),
        Turn(press="Place order"),
    ]
    replies = [
        Reply(messages=[Message(text="Hello!")], latency_ms=90),
        Reply(messages=[offer], evidence=evidence, latency_ms=2400, raw=[{"type": "typing"}]),
    ]
    grades = [
        Grade(check="not_empty", turn=0, status="passed", reason="The reply has text.", critical=False),
        Grade(check="meaning", turn=1, status="failed", reason="3 is not 5.", score=20, pass_score=50),
        Grade(check="reply", turn=2, status="skipped", reason="Turn 2 did not pass."),
        Grade(check="quality", status="unknown", reason="No judge is set up."),
    ]
    case = Case(name="Order a laptop", tags=["it"], turns=turns)
    return Result(position=0, case=case, conversation=Conversation(id="c-1", replies=replies), grades=grades)


def every_status():
    fault = Reply(fault=Fault(cause="timeout", message="No reply in 120 s."))
    others = ("passed", "pending", "unknown", "skipped", "invalid")
    return [
        conversation(),
        answered("Are you there?", "error", fault),
        *(answered(f"A question that is {status}", status, close_call=True) for status in others),
    ]


def hostile():
    """A case in which every text tries to run a script or to load something."""
    markup = '"><script>document.title="run"</script><img src=x onerror="document.title=`run`">'
    script, remote = "javascript:document.title='run'", "https://remote.invalid/pixel.png"
    text = f"{markup}\n\n[press]({script}) <{script}> ![pixel]({remote}) [home](/runs) [r]\n\n[r]: {script}"
    card = {
        "backgroundImage": remote,
        "body": [
            {"type": "TextBlock", "text": text, "color": markup},
            {"type": "Image", "url": remote, "altText": markup},
            {"type": "Image", "url": script},
            {"type": "Input.Text", "id": markup, "value": markup},
            {"type": markup},
        ],
        "actions": [{"type": "Action.OpenUrl", "title": markup, "url": script}],
    }
    hero = {"title": markup, "images": [{"url": remote}], "buttons": [{"type": "openUrl", "value": script}]}
    attachments = [
        {"contentType": ADAPTIVE, "content": card},
        {"contentType": "application/vnd.microsoft.card.hero", "content": hero},
        {"contentType": "image/png", "contentUrl": script, "name": markup},
    ]
    action = SuggestedAction(title=markup, type="openUrl", value=script)
    evidence = Evidence(
        citations=[Citation(title=markup, url=script, text=markup)],
        topics=[Topic(name=markup)],
        steps=[Step(kind="tool", name=markup, thought=markup, result=markup)],
    )
    message = Message(text=text, attachments=attachments, suggested_actions=[action])
    reply = Reply(messages=[message], evidence=evidence, raw=[markup])
    return answered(markup, "failed", reply, expected=markup, tags=[markup], reason=markup, label=markup)
