"""The files that a set attaches: finding them beside it, and carrying them in its exports."""

from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from pathlib import Path

from turnproof.formats.files import named_file, read_bytes, refusal
from turnproof.model.attachments import Attachment, check_attachment_size
from turnproof.model.base import MAX_FILE_BYTES
from turnproof.model.errors import BadInput
from turnproof.model.testset import Case, TestSet

MOST_EXPORTED_BYTES = MAX_FILE_BYTES * 6 // 10
"""Base64 adds a third, and the export must stay small enough to be imported."""


class FileFinder:
    """Turns paths into files with their content. It reads each file once, and keeps none in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._digests: dict[Path, str] = {}

    def find(self, files: Iterable[Attachment]) -> list[Attachment]:
        """The files, none of which is a path any longer. Raises `ValueError`."""
        return [file if file.path is None else self._at(file, file.path) for file in files]

    def _at(self, file: Attachment, name: str) -> Attachment:
        path = named_file(name, self._folder).resolve()
        if path not in self._digests:
            check_attachment_size(name, path.stat().st_size)
            try:
                self._digests[path] = sha256(read_bytes(path)).hexdigest()
            except BadInput as error:
                raise ValueError(str(error)) from None
        return file.read_by(partial(_read_again, path, self._digests[path]), self._digests[path])


def _read_again(path: Path, digest: str) -> bytes:
    data = read_bytes(path)
    if sha256(data).hexdigest() != digest:
        raise refusal(str(path), "the file has changed since its test set was read. Try again.")
    return data


def for_export(test_set: TestSet, read: Callable[[Attachment], bytes]) -> tuple[TestSet, list[str]]:
    """The set in which the first use of each file carries its content, and the names that did not fit."""
    seen, left_out, room = set[str | None](), list[str](), MOST_EXPORTED_BYTES

    def exported(file: Attachment) -> Attachment:
        nonlocal room
        if file.sha256 in seen:
            return file.read_by(None)
        seen.add(file.sha256)
        data = read(file)
        if len(data) > room:
            left_out.append(file.name)
            return file.read_by(None)
        room -= len(data)
        return file.read_by(lambda: data)

    def with_contents(case: Case) -> Case:
        if not any(turn.attach for turn in case.turns):
            return case
        case = case.model_copy(update={"turns": [turn.model_copy() for turn in case.turns]})
        for turn in case.turns:
            turn.attach = turn.attach and list(map(exported, turn.attach))
        return case

    return test_set.model_copy(update={"cases": list(map(with_contents, test_set.cases))}), left_out
