"""Direct Line 3.0."""

from turnproof.agents.directline.agent import DirectLineAgent

__all__ = ["DirectLineAgent"]
