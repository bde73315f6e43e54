"""The way in for every file. Its content decides which reader loads."""

import re
from pathlib import Path, PureWindowsPath

from turnproof.formats.files import PACKED, ZIP, check_size, decode, read_bytes, refusal, unfenced
from turnproof.formats.imported import Detected, Imported, ReadOptions
from turnproof.model.advice import advise, joined

__all__ = ["Detected", "Imported", "ReadOptions", "read_file", "read_path"]

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_YAML = re.compile(r"^cases:[ \t]*(\[|#|\r?$)", re.M)


def read_path(path: Path | str, options: ReadOptions | None = None) -> Imported:
    """Reads a file, or the folder of an unpacked solution."""
    path = Path(path)
    if not (path / "botcomponents").is_dir():
        return read_file(str(path), read_bytes(path), options)
    from turnproof.formats.archives import Folder
    from turnproof.formats.studio.solution import read_solution

    imported = Imported()
    read_solution(Folder(path), imported)
    return _finished(str(path), imported)


def read_file(name: str, data: bytes, options: ReadOptions | None = None) -> Imported:
    """The sets and recorded conversations in a file. Raises `BadInput` with every problem at once."""
    check_size(name, len(data))
    imported = Imported()
    read = _read_packed if data.startswith(PACKED) else _read_text
    read(name, data, options or ReadOptions(), imported)
    return _finished(name, imported)


def _finished(name: str, imported: Imported) -> Imported:
    imported.raise_problems()
    if not (imported.sets or imported.recorded):
        raise refusal(name, "there are no cases in it. Add a question.")
    return imported


def _read_packed(name: str, data: bytes, options: ReadOptions, imported: Imported) -> None:
    from turnproof.formats.archives import Archive

    archive = Archive(name, data) if data.startswith(ZIP) else None
    if archive and not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.intersection(archive.names):
        from turnproof.formats.studio.solution import read_solution

        read_solution(archive, imported)
    else:
        from turnproof.formats.tables.workbooks import read_workbook

        read_workbook(name, data, archive, options, imported)


def _read_text(name: str, data: bytes, options: ReadOptions, imported: Imported) -> None:
    text, encoding = decode(data, name, options.encoding)
    text = unfenced(text)
    if not text or text.isspace():
        advice = advise("Start from a blank one.", command="turnproof template")
        raise refusal(name, joined("the file is empty.", advice))
    ending = PureWindowsPath(name).suffix.lower()
    is_yaml = ending in (".yaml", ".yml") or (ending not in (".csv", ".tsv") and _YAML.search(text))
    if is_yaml:
        from turnproof.formats.sets.reading import import_set
        from turnproof.formats.yaml_json import Document

        import_set(Document(name, text), imported)
        imported.detected.append(Detected("yaml", encoding))
    elif ending in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        from turnproof.formats.json_files import read_json

        read_json(name, text, encoding, options, imported)
    else:
        from turnproof.formats.tables.delimited import read_delimited

        read_delimited(name, text, encoding, options, imported)
