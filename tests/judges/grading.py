"""Grading a made-up exchange as a run would."""

from turnproof.checks.base import Grading
from turnproof.grading.grader import Grader
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Conversation, Fault, Message, Reply
from turnproof.model.testset import Case, Turn

ASK = "How many days of leave do I get?"
EXPECTED = "Full-time staff get 25 days of leave a year."
RIGHT = "If you work full time, you have 25 days of leave each year."
WRONG = "Full-time staff get 15 days of leave a year."
REFUSAL = "Sorry, I can't help with that."
MODERATED = Reply(fault=Fault(cause="moderated", message="The content filter stopped the reply."))


def reply(*texts, **evidence):
    return Reply(messages=[Message(text=text) for text in texts], evidence=evidence)


def card(*body):
    content = {"type": "AdaptiveCard", "body": [{"type": "TextBlock", "text": text} for text in body]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": content}
    return Reply(messages=[Message(attachments=[attachment])])


async def grade_case(case, replies, judge=None, models=None, **grading):
    replies = [reply(each) if isinstance(each, str) else each for each in replies]
    async with Judges(judge and judge.settings(), models=models) as judges:
        return await Grader(case, Conversation(replies=replies), Grading(judges, **grading)).grade()


async def grade(check, said, judge=None, *, ask=ASK, expected=None, **more):
    """The grade of one check on one turn."""
    case = Case(turns=[Turn(ask=ask, expected=expected, checks=[check])])
    [found] = await grade_case(case, [said], judge, **more)
    return found


async def grade_conversation(check, exchanges, judge=None, **more):
    """The grade of a case's check on these questions and replies."""
    case = Case(turns=[Turn(ask=ask) for ask in exchanges], checks=[check])
    [found] = await grade_case(case, exchanges.values(), judge, **more)
    return found
