"""Changing the key under which secrets are kept."""

from turnproof.identity.token_cache import rotate_caches
from turnproof.identity.vault import Vault
from turnproof.store.connections import Connections
from turnproof.store.webhooks import Webhooks
from turnproof.workspace.team.audit import AuditEvent, record
from turnproof.workspace.workspace import Workspace


def rotate_key(workspace: Workspace) -> dict[str, int]:
    """Encrypts every secret with the first key, and says how many there are of each kind."""
    workspace.access.require_local("change the key")
    vault, database = Vault.of_user(), workspace.store.database
    counts = {
        "connection": Connections(database).reseal(vault.rotate),
        "webhook": Webhooks(database).reseal(vault.rotate),
        "sign-in": rotate_caches(vault),
    }
    record(workspace, AuditEvent.CONFIGURED, "Secrets encrypted anew")
    return counts
