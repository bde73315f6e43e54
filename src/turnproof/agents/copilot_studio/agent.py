"""A Copilot Studio agent that is reached direct to engine."""

from functools import partial

from turnproof.agents.base import Context, Opener
from turnproof.agents.copilot_studio.engine import Engine
from turnproof.agents.copilot_studio.session import EngineSession
from turnproof.agents.copilot_studio.settings import CopilotStudioSettings
from turnproof.model.conversation import CallError, Cause


class CopilotStudioAgent(CopilotStudioSettings):
    """A published Copilot Studio agent that authenticates with Microsoft."""

    async def connect(self, context: Context) -> Opener:
        if not (context.token or self.token):
            advice = "Give it tenant_id and client_id, or a token, or choose a profile (--profile)."
            raise CallError(Cause.FATAL, f"nobody can sign in. {advice}")
        context.secrets.add(self.token or "")
        return partial(EngineSession, self, context, Engine(self, context))
