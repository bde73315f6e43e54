"""The store: the queries of the core, over one database."""

from sqlalchemy import URL

from turnproof.store.database import Database
from turnproof.store.judgements import Judgements
from turnproof.store.leases import Leases
from turnproof.store.results import StoredResults
from turnproof.store.runs import Runs
from turnproof.store.sends import Sends
from turnproof.store.sets import Sets
from turnproof.store.snapshots import Snapshots


class Store:
    """Safe to use from many threads, and from many processes at once."""

    def __init__(self, url: str | URL) -> None:
        self.database = Database(url)
        self.claims = Leases(self.database)
        self.judgements = Judgements(self.database)
        self.results = StoredResults(self.database)
        self.runs = Runs(self.database)
        self.sends = Sends(self.database)
        self.sets = Sets(self.database)
        self.snapshots = Snapshots(self.database)

    def close(self) -> None:
        """Closes the connections."""
        self.database.close()
