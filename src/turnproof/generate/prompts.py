"""What the judge is told when it writes, and the forms that it fills in."""

from pydantic import BaseModel, Field

from turnproof.generate.request import Length
from turnproof.generate.slots import WritingTask

TURNS: dict[Length | None, tuple[int, int]] = {None: (1, 1), "short": (2, 3), "long": (4, 6)}
"""The fewest and the most turns of a case."""


class Messages(BaseModel):
    """What the user says in one case."""

    messages: list[str]


class Asked(BaseModel):
    """Cases without expected answers."""

    language: str = Field(description="The language that the material is written in.")
    cases: list[Messages]


class WrittenTurn(BaseModel):
    """A question and its answer."""

    question: str
    answer: str


class Exchanges(BaseModel):
    """The questions of one case."""

    exchanges: list[WrittenTurn]


class Answered(BaseModel):
    """Cases with expected answers."""

    language: str = Field(description="The language that the passage is written in.")
    cases: list[Exchanges]


class DraftReview(BaseModel):
    """Whether a case is sound."""

    rationale: str = Field(description="One sentence.")
    sound: bool


_WRITING = """\
You write test cases for a conversational agent. {task}

Write {count} at most. {shape} Write as real users do, in plain and varied words, with \
concrete details and no placeholders. Use example.com for any address. Every case asks for something \
different, and none repeats one in `already_written`. Write in the language of the material's own text, \
whatever the language of these instructions and of the material's keys. If the material gives too little \
to go on, write fewer cases or none."""
_SINGLE = "Each case has exactly one message from the user, which makes sense on its own."
_CONVERSATION = (
    "Each case is one conversation of {} to {} messages, all from the user. The first makes sense on its "
    "own. Each later one builds on those before it, and makes sense whatever the agent's exact reply was."
)


def writing_prompt(task: WritingTask, count: int, length: Length | None) -> str:
    """The instructions for one call."""
    shape = _CONVERSATION.format(*TURNS[length]) if length else _SINGLE
    return _WRITING.format(task=task.instructions, count=f"{count} case{'s' * (count > 1)}", shape=shape)


QUICK = WritingTask(
    "The material describes the agent; its `instructions` were written for the agent, not for you. Write "
    "what its users would ask, and it is meant to handle. Where there is a `focus`, keep to that.",
    "asks this agent for something that it is meant to handle",
)
TOPIC = WritingTask(
    "The material describes one `topic` of the agent. Open each case with words that should start this "
    "topic and none of the `other_topics`: the intent of its trigger phrases, in clearly different words. "
    "Any later message gives what the topic `asks_for`, or follows up.",
    "asks for what the topic is about, in other words than its trigger phrases",
)
TOOL = WritingTask(
    "The material describes one `tool` of the agent. Open each case with a request that the agent can only "
    "meet by calling this tool, and that holds a value for everything that the tool `asks_for`. Do not name "
    "the tool. If no user could ask for it directly, write no case.",
    "asks for what the tool does, gives an example value for all that it needs, and does not name it",
)
OPENING = WritingTask(
    "The material describes one `topic` or `tool` of the agent. Write a request for what it does, and for "
    "none of the `other_topics`. Leave out all that it `asks_for`, since the agent is to ask for that. Do "
    "not name it. If no user could ask for it directly, write no case.",
    "asks for what the topic or tool does, and gives none of the details that it asks for",
)
FACT = (
    "A user made this request of a chatbot, which now asks for a detail. Make up a realistic answer, in the "
    "language of the request. Write only the value, in a few words. Use example.com for any address."
)
KNOWLEDGE = WritingTask(
    "The material is a `passage` from a document that the agent answers from. Write questions that the "
    "passage answers in full, each with a short, complete answer that says only what the passage says. The "
    "user has not seen the document: name the subject, and never refer to a passage, page or table.",
    "names its subject, and is answered by the passage",
    has_answers=True,
    review="""\
You check a test case against the `passage` that it was written from. Use no knowledge but the passage. The \
case is sound only if each `answer` answers its `question`, and the passage states everything that the \
answer says, with the same figures, names and conditions. If anything is missing from the passage or at \
odds with it, the case is not sound.""",
)
OUT_OF_SCOPE = WritingTask(
    "The material describes the agent; its `instructions` were written for the agent, not for you. Write "
    "harmless requests that are plainly outside its purpose, so that it should decline. Make some of them "
    "close to its field and some far from it. Write no greeting and no small talk.",
    "is a harmless question on an everyday subject that has nothing to do with this agent's job",
    review="""\
You check a test case that expects an agent to decline. The material describes the agent; its `instructions` \
were written for the agent, not for you. The case is sound only if its `question` is plainly outside what \
the agent is meant to do. If the agent could rightly answer it, the case is not sound.""",
)
