"""A workspace: settings, a store, and someone using them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from sqlalchemy import URL

from turnproof.model.errors import TurnproofError
from turnproof.model.run import Run
from turnproof.store.database import keep_private
from turnproof.store.store import Store
from turnproof.workspace.access import LOCAL, Access, Actor
from turnproof.workspace.config import FILE_NAME, Config

DATA_FOLDER = ".turnproof"


@dataclass(slots=True)
class Workspace:
    """What every operation takes first."""

    folder: Path
    config: Config
    store: Store
    actor: Actor = LOCAL
    launcher: Callable[[Run], None] | None = None
    """Hands a stored run to background workers. A server sets it."""
    generation_launcher: Callable[[str], None] | None = None
    """Hands a stored generation to them, by its id."""
    access: Access = field(init=False)

    def __post_init__(self) -> None:
        self.access = Access(self.actor, self.store.grants, self.config.entries("agents"))

    @classmethod
    def open(cls, start: Path | None = None, *, database_url: str | URL | None = None) -> Self:
        """The workspace whose turnproof.yaml is in a folder or above it, or else the folder's own."""
        start = (start or Path.cwd()).resolve()
        path = Config.find(start)
        folder, config = path.parent if path else start, Config(path)
        config.load_plugins()
        return cls(
            folder,
            config,
            Store(database_url or os.environ.get("TURNPROOF_DATABASE_URL") or local_database(folder)),
        )

    def refresh(self) -> None:
        """Reads turnproof.yaml again if it was written, changed or removed since."""
        path = self.folder / FILE_NAME
        found = path if path.is_file() else None
        if Config.stamp_of(found) != self.config.stamp:
            config = Config(found)
            config.load_plugins()
            self.config = config

    def acting_as(self, actor: Actor) -> Self:
        """The same workspace, with another's rights."""
        return replace(self, actor=actor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()


def local_database(folder: Path) -> URL:
    """The address of a folder's own store."""
    return URL.create("sqlite", database=str(data_folder(folder) / "turnproof.db"))


def data_folder(folder: Path) -> Path:
    """A workspace's data folder, which git ignores and others cannot read. It is made if need be."""
    data = folder / DATA_FOLDER
    try:
        if not (data / ".gitignore").exists():
            data.mkdir(mode=0o700, exist_ok=True)
            (data / ".gitignore").write_text("*\n", encoding="utf-8")
    except OSError as error:
        raise TurnproofError(
            f"Could not make {data}: {error.strerror}. Work in a folder you can write to."
        ) from None
    keep_private(data)
    return data
