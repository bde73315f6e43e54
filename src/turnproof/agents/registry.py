"""The kinds of agent, by the name that `kind` gives."""

from turnproof.agents.base import Agent
from turnproof.model.plugins import Registry

AGENT_KINDS = Registry[Agent]("turnproof.agents", "kind of agent")
