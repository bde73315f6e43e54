"""A scripted agent that speaks Copilot Studio's protocols on loopback; it serves the demo and the tests."""

from turnproof.emulator.messages import Source
from turnproof.emulator.server import Emulator
from turnproof.emulator.turn import Turn

__all__ = ["Emulator", "Source", "Turn"]
