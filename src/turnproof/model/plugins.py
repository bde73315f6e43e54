"""Classes that register through entry points, and load only when they are used."""

from functools import cached_property
from importlib.metadata import EntryPoints, distribution, entry_points

from turnproof.model.errors import suggest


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

    def names(self) -> list[str]:
        """Every name that can be used."""
        return sorted(self._installed.names.union(self._loaded))

    def register(self, name: str, plugin: type[T]) -> None:
        """Adds a class for this process only."""
        self._loaded[name] = plugin

    def __getitem__(self, name: str) -> type[T]:
        if name not in self._loaded:
            found = self._built_in.select(name=name) or self._installed.select(name=name)
            if not found:
                raise ValueError(f'unknown {self._noun} "{name}". {suggest(name, self.names())}')
            self._loaded[name] = found[name].load()
        return self._loaded[name]
