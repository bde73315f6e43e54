"""Conversations that were held elsewhere and read from a file."""

from datetime import datetime

from turnproof.model.base import Model
from turnproof.model.conversation import Conversation
from turnproof.model.grades import Grade
from turnproof.model.testset import TestSet


class Recorded(Model):
    """A case and a conversation for each row or recording, in file order."""

    test_set: TestSet
    conversations: list[Conversation]
    grades: list[list[Grade]] | None = None
    """The verdicts that the file holds for each case, where it is a results export."""
    held_at: datetime | None = None
