"""Zip archives and folders behind one face. Nothing is ever unpacked to disk."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Protocol

from turnproof.formats.files import read_bytes, refusal
from turnproof.model.limits import MAX_UNPACKED_BYTES

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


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
