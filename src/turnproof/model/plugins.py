"""Checks and agent kinds as plugins: how they are found, and how they describe their forms.

Built-in classes register through entry points exactly as those of other packages do. Each loads only when
it is first used.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import EntryPoints, distribution, entry_points

from turnproof.model.errors import suggest


@dataclass(frozen=True, slots=True, kw_only=True)
class FormHints:
    """How the browser's form shows a class's settings, where their names and descriptions are not enough."""

    common: tuple[str, ...] = ()
    """The settings that most people fill in, in order. The rest are folded away, unless they are required."""
    labels: Mapping[str, str] = field(default_factory=dict)
    advice: Mapping[str, str] = field(default_factory=dict)
    """The text under a setting, in place of its description."""
    offers: Mapping[str, str] = field(default_factory=dict)
    """The list from which a setting is chosen: `profiles` or `rubrics`."""


class Registry[T]:
    """The classes of one entry-point group, by name."""

    def __init__(self, group: str, noun: str) -> None:
        self._group = group
        self._noun = noun
        self._loaded: dict[str, type[T]] = {}

    @cached_property
    def _installed(self) -> EntryPoints:
        return entry_points(group=self._group)

    @cached_property
    def _built_in(self) -> EntryPoints:
        # Reading one distribution is far quicker than reading them all.
        return distribution("turnproof").entry_points.select(group=self._group)

    @cached_property
    def _built_in_names(self) -> set[str]:
        return self._built_in.names

    @cached_property
    def _installed_names(self) -> set[str]:
        return self._installed.names

    def names(self) -> list[str]:
        """Every name that can be used."""
        return sorted(self._installed_names.union(self._loaded))

    def register(self, name: str, plugin: type[T]) -> None:
        """Adds a class for this process only."""
        self._loaded[name] = plugin

    def get(self, name: str) -> type[T] | None:
        """The class, or None if it is not installed here. Stored data can name such a class."""
        if name in self._loaded or name in self._built_in_names or name in self._installed_names:
            return self[name]
        return None

    def __getitem__(self, name: str) -> type[T]:
        if name not in self._loaded:
            found = self._built_in.select(name=name) or self._installed.select(name=name)
            if not found:
                raise ValueError(f'unknown {self._noun} "{name}". {suggest(name, self.names())}')
            self._loaded[name] = found[name].load()
        return self._loaded[name]
