"""Copilot Studio's direct-to-engine protocol."""

from turnproof.agents.copilot_studio.session import CopilotStudioAgent

__all__ = ["CopilotStudioAgent"]
