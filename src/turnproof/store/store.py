"""The store: every group of queries, over one database."""

from collections import Counter
from collections.abc import Generator, Iterable

from sqlalchemy import URL

from turnproof.model.run import Run
from turnproof.store import backup
from turnproof.store.accounts import Accounts, Attempts
from turnproof.store.audit import Audit
from turnproof.store.causes import KeptCauses
from turnproof.store.connections import Connections
from turnproof.store.credentials import Credentials, Purpose
from turnproof.store.database import Database
from turnproof.store.files import StoredFiles
from turnproof.store.generations import Generations
from turnproof.store.grants import Grants, Hosts
from turnproof.store.judgements import Judgements
from turnproof.store.leases import Leases
from turnproof.store.results import StoredResults
from turnproof.store.retention import Retention
from turnproof.store.runs import Runs
from turnproof.store.schedules import Schedules
from turnproof.store.sends import Sends
from turnproof.store.sets import Sets
from turnproof.store.slices import Slices
from turnproof.store.snapshots import Snapshots
from turnproof.store.spans import RelayedSpans
from turnproof.store.webhooks import Webhooks
from turnproof.store.workers import Workers


class Store:
    """All queries, grouped by subject. It is safe to use from many threads and processes at once."""

    def __init__(self, url: str | URL) -> None:
        self.database = Database(url)
        self.leases = Leases(self.database)
        self.accounts = Accounts(self.database)
        self.sign_in_attempts = Attempts(self.database)
        self.audit = Audit(self.database)
        self.causes = KeptCauses(self.database)
        self.connections = Connections(self.database)
        self.files = StoredFiles(self.database)
        self.generations = Generations(self.database)
        self.grants = Grants(self.database)
        self.hosts = Hosts(self.database)
        self.retention = Retention(self.database)
        self.schedules = Schedules(self.database)
        self.webhooks = Webhooks(self.database)
        self.workers = Workers(self.database)
        self.judgements = Judgements(self.database)
        self.relayed_spans = RelayedSpans(self.database)
        self.results = StoredResults(self.database)
        self.runs = Runs(self.database)
        self.sends = Sends(self.database)
        self.sets = Sets(self.database)
        self.snapshots = Snapshots(self.database)

    def credentials(self, purpose: Purpose) -> Credentials:
        """The sessions, the API tokens or the invitations."""
        return Credentials(self.database, purpose)

    def slices(self, run: Run) -> Slices:
        """The slices in which workers share a run."""
        return Slices(self.database, run)

    @property
    def place(self) -> str:
        """Where it is, for messages: a file's path, or an address without its password."""
        return str(self.database.place)

    @property
    def description(self) -> str:
        """The kind of database and its name."""
        return f"{'SQLite' if self.database.is_sqlite else 'PostgreSQL'}, {self.database.url.database}"

    def check_writable(self) -> None:
        """Raises `StoreError` unless a write could begin now."""
        with self.database.writing():
            pass

    def is_empty(self) -> bool:
        """Whether it holds nothing that a backup would keep."""
        return backup.is_empty(self.database)

    def dump(self, counts: Counter[str], *, salvage: bool = False) -> Generator[bytes]:
        """The lines of a backup. It adds the number of rows in each table to `counts`."""
        return backup.dump(self.database, counts, salvage=salvage)

    def load(self, lines: Iterable[bytes]) -> Counter[str]:
        """Fills an empty store from the lines of a backup, and gives the number of rows in each table."""
        return backup.load(self.database, lines)

    def close(self) -> None:
        """Closes the connections."""
        self.database.close()
