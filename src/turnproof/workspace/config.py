"""turnproof.yaml. Each entry is validated when it is used, so an unset variable blocks only that one."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turnproof.formats.files import decode_text, named_file, read_bytes, unfenced
from turnproof.formats.validation_messages import Place, explain
from turnproof.formats.yaml_json import Document
from turnproof.model.advice import advise, joined
from turnproof.model.base import as_data, listed
from turnproof.model.errors import suggest
from turnproof.model.gate_settings import GateSettings
from turnproof.net.secrets import MASK, REFERENCE, FromEnvironment, Secrets, public_settings

FILE_NAME = "turnproof.yaml"
_SECTIONS = ("agents", "profiles", "judge", "rubrics", "gate", "plugins")


@dataclass(frozen=True, slots=True)
class Entry:
    """One agent's, profile's or judge's settings, as written."""

    written: dict[str, Any]
    document: Document
    place: Place
    reads_environment: bool = True

    @property
    def public(self) -> dict[str, Any]:
        """The settings in a form that may be stored and shown."""
        return public_settings(as_data(self.written))

    def part(self, key: str) -> Entry:
        """The settings under one key."""
        return Entry(self.written[key], self.document, (*self.place, key), self.reads_environment)

    def read[M: BaseModel](self, model: type[M], secrets: Secrets, *, without: tuple[str, ...] = ()) -> M:
        """The settings, resolved and validated. Their secrets are added to `secrets`."""
        settings, unset = self.written, dict[Place, str]()
        if isinstance(settings, dict):
            settings = {key: value for key, value in settings.items() if key not in without}
        if self.reads_environment:
            settings = _resolved(settings, (), secrets, unset)
        self.refuse(unset.items())
        try:
            secrets.add_settings(settings)
            return model.model_validate(settings)
        except ValueError as error:
            self.refuse((place, secrets.scrub(message)) for place, message in explain(error, model))
            raise

    def refuse(self, problems: Iterable[tuple[Place, str]]) -> None:
        """Raises these problems, if there are any, each with its line."""
        document = copy(self.document)
        document.problems = []
        for place, message in problems:
            document.report((*self.place, *place), message)
        document.raise_problems()


def _resolved(data: Any, place: Place, secrets: Secrets, unset: dict[Place, str]) -> Any:
    if isinstance(data, dict):
        return {key: _resolved(value, (*place, key), secrets, unset) for key, value in data.items()}
    if isinstance(data, list):
        return [_resolved(item, (*place, index), secrets, unset) for index, item in enumerate(data)]
    if not isinstance(data, str) or "${" not in data:
        return data
    values = {name: os.environ.get(name, "").strip() for name in REFERENCE.findall(data)}
    for name in (name for name, value in values.items() if not value):
        unset[place] = f"the environment variable {name} is not set. Set it, then try again."
    secrets.add(*values.values())
    resolved = FromEnvironment(REFERENCE.sub(lambda found: values[found[1]], data))
    resolved.masked = REFERENCE.sub(MASK, data)
    return resolved


class Config:
    """The file's entries. Without a file there are none."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.stamp = self.stamp_of(path)
        name = str(
            path.relative_to(Path.cwd()) if path and path.is_relative_to(Path.cwd()) else path or FILE_NAME
        )
        self._document = Document(name, unfenced(decode_text(read_bytes(path), name)) if path else "")
        self._data = self._document.data or {}
        self._check_shape()

    @staticmethod
    def stamp_of(path: Path | None) -> tuple[int, int] | None:
        """What tells that the file has changed."""
        return ((found := path.stat()).st_mtime_ns, found.st_size) if path else None

    @staticmethod
    def find(start: Path) -> Path | None:
        """The file in a folder or above it."""
        return next(
            (folder / FILE_NAME for folder in (start, *start.parents) if (folder / FILE_NAME).is_file()), None
        )

    def _check_shape(self) -> None:
        report = self._document.report
        if not isinstance(self._data, dict):
            advice = advise("Start from a new file.", command="turnproof init")
            report((), joined('the file should hold settings, such as "agents:".', advice))
            self._document.raise_problems()
        for section, entries in self._data.items():
            if section not in _SECTIONS:
                report((section,), f'unknown section "{section}". {suggest(section, _SECTIONS)}')
            elif section == "judge" and isinstance(entries, str):
                if entries != "local":
                    message = (
                        f'unknown judge "{entries}". Write "local", or indent a model\'s settings under it.'
                    )
                    report((section,), message)
            elif section == "plugins":
                if not all(isinstance(name, str) and name.endswith(".py") for name in listed(entries) or ()):
                    report((section,), "plugins should list Python files, as in [checks.py].")
            elif not isinstance(entries, dict | None):
                report((section,), f"{section} should hold names with settings, indented under it.")
            elif section not in ("judge", "gate"):
                for name in (name for name, entry in (entries or {}).items() if not isinstance(entry, dict)):
                    report((section, name), f'"{name}" should be a name with its settings indented under it.')
        self._document.raise_problems()

    def load_plugins(self) -> None:
        """Runs each file under `plugins`, once in a process, so that its checks register themselves.

        That runs code, so no test set and no stored setting can name a plugin.
        """
        for index, name in enumerate(listed(self._data.get("plugins")) or ()):
            from turnproof.agents.python import module_at

            assert self.path
            try:
                module_at(named_file(name, self.path.parent).resolve())
            except (Exception, SystemExit) as error:
                cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
                Entry({}, self._document, ("plugins",)).refuse(
                    [((index,), f"could not load {name}: {cause}")]
                )

    def gate(self) -> GateSettings:
        """The gate of every set that does not state otherwise."""
        return Entry(self._data.get("gate") or {}, self._document, ("gate",)).read(GateSettings, Secrets())

    def entries(self, section: str) -> dict[str, Entry]:
        """The named entries of a section. The judge is the one entry of its own, named `judge`."""
        found = self._data.get(section) or {}
        if section == "judge":
            found = {"model": found} if isinstance(found, str) else found
            return {section: Entry(found, self._document, (section,))} if found else {}
        return {name: Entry(written, self._document, (section, name)) for name, written in found.items()}


def load_plugins(start: Path | None = None) -> None:
    """Loads the plugins of a folder's turnproof.yaml, for work that opens no workspace first."""
    Config(Config.find((start or Path.cwd()).resolve())).load_plugins()
