"""Whether a server can do its work."""

from turnproof.store.workers import Workers
from turnproof.workspace.workspace import Workspace


def live_workers(workspace: Workspace) -> int:
    """How many processes carry out runs. It raises if the store cannot be read."""
    return len(Workers(workspace.store.database).live())
