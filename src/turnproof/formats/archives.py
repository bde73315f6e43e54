"""Zip archives, folders and groups of uploaded files, all read through one interface, `Files`.

Nothing is unpacked to disk. An archive and a bundle count the bytes that they unpack, so that a small zip
cannot fill the memory.
"""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Protocol

from turnproof.formats.files import check_size, read_bytes, refusal
from turnproof.model.base import MAX_UNPACKED_BYTES

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
File = tuple[str, bytes]
"""A file's name, or its path within a folder, and its content."""

DOCUMENT_ENDINGS = frozenset(
    (".txt", ".md", ".markdown", ".docx", ".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".pdf")
)
RECORDING_ENDINGS = frozenset((".json", ".jsonl", ".ndjson"))


class Files(Protocol):
    """Files by their relative paths, which are written with `/`."""

    file: str
    names: list[str]

    def read(self, name: str) -> bytes:
        """The content of one of them. Raises `BadInput` if it cannot be read."""


class Archive:
    """A zip archive in memory. One that would unpack past the limit is refused at once."""

    def __init__(self, file: str, data: bytes) -> None:
        self.file = file
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise refusal(file, "the file is damaged or cut short. Save or download it again.") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise refusal(file, f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
        self._members = {member.filename.replace("\\", "/"): member for member in members}
        self.names = sorted(self._members)

    def read(self, name: str) -> bytes:
        """The content of one member, never more than the archive declared."""
        member = self._members[name]
        # Python bounds the output of no other method.
        is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not is_bounded:
            raise refusal(
                self.file, f"{name} has a password or an unusual compression. Pack it as a plain zip."
            )
        try:
            with self._zip.open(member) as content:
                return content.read(member.file_size + 1)
        except _DAMAGE:
            raise refusal(self.file, f"{name} is damaged. Save or download the file again.") from None


class Folder:
    """The files under a folder."""

    def __init__(self, path: Path) -> None:
        self.file = str(path)
        self._path = path
        self.names = sorted(item.relative_to(path).as_posix() for item in path.rglob("*") if item.is_file())

    def read(self, name: str) -> bytes:
        """The content of one file."""
        return read_bytes(self._path / name)


def ending(name: str) -> str:
    """The last part of a file's name, such as `.pdf`."""
    return PurePosixPath(name).suffix.lower()


def _is_clutter(name: str) -> bool:
    """What git, editors, macOS and an open Office document leave in a folder."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in name.split("/") if part.strip("."))


class Bundle:
    """Files by their relative paths. Reading more of them than may be unpacked is refused."""

    file = "."

    def __init__(self, files: Sequence[File]) -> None:
        self._readers: dict[str, Callable[[], bytes]] = {}
        self._unpacked = 0
        for given, data in files:
            name = self._free(given.replace("\\", "/"))
            check_size(name, len(data))
            if ending(name) == ".zip":
                archive = Archive(name, data)
                for member in (member for member in archive.names if not _is_clutter(member)):
                    self._readers[f"{name}/{member}"] = partial(archive.read, member)
            elif "/" not in name or not _is_clutter(name):
                self._readers[name] = partial(bytes, data)
        self.names = list(self._readers)

    def _free(self, name: str) -> str:
        path, number = PurePosixPath(name), 1
        while name in self._readers:
            number += 1
            name = str(path.parent / f"{path.stem} ({number}){path.suffix}")
        return name

    def read(self, name: str) -> bytes:
        """The content of one of them."""
        data = self._readers[name]()
        check_size(name, len(data))
        self.spend(name, len(data))
        return data

    @property
    def is_overdrawn(self) -> bool:
        """Whether more was unpacked than may be."""
        return self._unpacked > MAX_UNPACKED_BYTES

    def spend(self, name: str, size: int) -> None:
        """Adds what a file unpacks to, so that the size limit covers all files together."""
        self._unpacked += size
        if self.is_overdrawn:
            raise refusal(name, f"the files unpack to more than {MAX_UNPACKED_BYTES >> 20} MB. Give fewer.")


def files_at(paths: Sequence[Path]) -> list[File]:
    """These files, and those under these folders.

    A file in a folder that is no source is listed but not read.
    """
    files, size = [], 0
    for path in paths:
        found = _under(path) if path.is_dir() else [(path.name, read_bytes(path))]
        for name, data in found:
            size += len(data)
            if size > MAX_UNPACKED_BYTES:
                raise refusal(
                    str(path), f"the files hold more than {MAX_UNPACKED_BYTES >> 20} MB. Give fewer."
                )
            files.append((name, data))
    return files


def _under(path: Path) -> Iterator[File]:
    folder, title = Folder(path), path.resolve().name.lstrip(".") or "folder"
    endings = DOCUMENT_ENDINGS | RECORDING_ENDINGS | {".yml", ".yaml", ".xml"}
    names = [name for name in folder.names if not _is_clutter(name)]
    if not (usable := {name for name in names if ending(name) in endings or name.endswith("/data")}):
        raise refusal(str(path), "the folder holds no agent, document or transcript. Check its name.")
    return ((f"{title}/{name}", folder.read(name) if name in usable else b"") for name in names)
