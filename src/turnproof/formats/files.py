"""Reading and writing files, and decoding their text."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from turnproof.model.base import MAX_CASES, MAX_FILE_BYTES
from turnproof.model.errors import BadInput, Problem, TurnproofError
from turnproof.model.text import quote

TOO_MANY_CASES = f"a set holds at most {MAX_CASES:,} cases. Split it."
ZIP = b"PK\x03\x04"
PACKED = (ZIP, b"\xd0\xcf\x11\xe0")
"""How a zip archive starts, and an Office file that is old or encrypted."""
_LOCKED = "If it is open in Excel or another program, close it; otherwise check its permissions."


def refusal(file: str, message: str, line: int | None = None) -> BadInput:
    """The error for a file with one problem."""
    return BadInput([Problem(file, line, message)])


def check_size(file: str, size: int) -> None:
    """Refuses a file that is past the limit."""
    if size > MAX_FILE_BYTES:
        raise refusal(file, f"the file is larger than {MAX_FILE_BYTES >> 20} MB. Split it.")


def read_bytes(path: Path | str) -> bytes:
    """The content of a file. Raises `BadInput` if it is missing, locked or too large."""
    path = Path(path)
    if path.is_dir():
        raise refusal(str(path), "this is a folder. Name a file in it.")
    try:
        check_size(str(path), path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # A pipe states no size.
    except FileNotFoundError:
        raise refusal(str(path), "there is no such file. Check the name and the folder.") from None
    except OSError as error:
        raise refusal(str(path), f"the file cannot be read ({error.strerror}). {_LOCKED}") from None
    check_size(str(path), len(data))
    return data


def named_file(name: str, folder: Path | None) -> Path:
    """Finds a file that a test set names. Every setting that names a file goes through here.

    `folder` is `Imported.folder`, where the set's own file is. It is None for a set that was uploaded or
    typed in. Such a set can name no file, or it could read those of the server. Raises `ValueError`.
    """
    if folder is None:
        raise ValueError(
            f"{quote(name)} names a file, which a set can do only when it is read from its own folder. "
            "Add the file in the editor, or import the set on the command line"
        )
    path = folder / name.replace("\\", "/")  # a set that was written on Windows runs in CI too
    if not Path(path).is_file():
        raise ValueError(
            f"there is no file {quote(name)}. Its path starts from the folder {folder.resolve()}"
        )
    return path


def decode(data: bytes, file: str = "the file", encoding: str | None = None) -> tuple[str, str]:
    """The text in some bytes, and its encoding: the one given, or else the one detected."""
    import chardet

    web = chardet.EncodingEra.MODERN_WEB
    encoding = (
        encoding
        or chardet.detect(data, encoding_era=web, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    )
    if encoding is None:
        raise refusal(file, "this is not text or a workbook. Save it as CSV UTF-8, XLSX or YAML.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        message = f"the text is not valid {encoding}. Save it as UTF-8, or name its encoding."
        raise refusal(file, message, data.count(b"\n", 0, error.start) + 1) from None
    except LookupError, ValueError:
        raise refusal(file, f'unknown encoding "{encoding}". Try utf-8, utf-16 or windows-1252.') from None
    return text, "ascii" if len(text) == len(data) and text.isascii() else encoding.lower()


def decode_text(data: bytes, file: str = "the file") -> str:
    """The text in some bytes, whatever their encoding."""
    return decode(data, file)[0]


def unfenced(text: str) -> str:
    """Removes the Markdown code fence around a text that was pasted from a chat.

    Line numbers stay the same.
    """
    is_fenced = text.startswith("```") and text.rstrip().endswith("\n```")
    return text[text.index("\n") :].rstrip().removesuffix("```") if is_fenced else text


def write_atomically(path: Path, chunks: Iterable[bytes], *, private: bool = False) -> None:
    """Writes the whole file, or leaves what was there. Only its owner can read a `private` one."""
    target = path.resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.exists() and not target.is_file():
                raise TurnproofError(f"{path}: this is a folder or a device. Name a file.")
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
                if target.exists() and not private:
                    draft.chmod(target.stat().st_mode)
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TurnproofError(f"{path}: the file cannot be written ({error.strerror}). {_LOCKED}") from None
