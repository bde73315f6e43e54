"""Direct Line 3.0."""

from turnproof.agents.directline.session import DirectLineAgent

__all__ = ["DirectLineAgent"]
