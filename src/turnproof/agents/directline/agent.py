"""An agent behind Direct Line."""

from functools import partial

from turnproof.agents.base import Context, Opener
from turnproof.agents.directline.service import Service
from turnproof.agents.directline.session import DirectLineSession
from turnproof.agents.directline.settings import DirectLineSettings
from turnproof.agents.directline.silence import Habits


class DirectLineAgent(DirectLineSettings):
    """A Copilot Studio agent, or any Bot Framework bot, behind Direct Line."""

    async def connect(self, context: Context) -> Opener:
        context.secrets.add(self.secret or "")
        return partial(DirectLineSession, self, context, Service(self, context.http), Habits())
